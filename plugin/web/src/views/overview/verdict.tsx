import type { ComponentChildren } from "preact";
import type { RowOf } from "../../api/types";
import { formatMicros, formatValue, plural } from "../../lib/format";
import { kindColor, kindOf } from "../../lib/kinds";
import { toSpan, toTimeline } from "../../state/links";
import { Figure } from "../../widgets/figure";
import { Link } from "../../widgets/link";
import { type StepRow, spanOfStep } from "./step-bars";

/** The one row of the `summary` table. */
export type Summary = RowOf<
  "summary",
  "verdict" | "warm_up" | "event_count",
  | "bottleneck"
  | "bottleneck_percent"
  | "step_count"
  | "inferred"
  | "step_us"
  | "step_median_us"
  | "gap_us"
  | "device_busy_percent"
  | "peak_bytes"
  | "duration_us"
  | "request_count"
>;

function StepRange({ steps }: { steps: StepRow[] }) {
  if (steps.length < 2) return null;
  const link = (step: StepRow) => (
    <Link to={toSpan(spanOfStep(step))} title={`Step ${step.step}`}>
      {formatMicros(step.duration_us)}
    </Link>
  );
  const fastest = steps.reduce((a, b) => (b.duration_us < a.duration_us ? b : a));
  const slowest = steps.reduce((a, b) => (b.duration_us > a.duration_us ? b : a));
  return (
    <>
      {link(fastest)} to {link(slowest)}
    </>
  );
}

/** Its children come between the verdict and the figures. */
export function Verdict({
  summary,
  steps,
  children,
}: {
  summary: Summary;
  steps: StepRow[];
  children: ComponentChildren;
}) {
  const text = (column: keyof Summary) => formatValue(column, summary[column]);
  const cause = summary.bottleneck ?? "other";
  const verdict = (
    <p class="verdict" style={{ borderLeftColor: kindColor(cause === "queue" ? "sync" : cause) }}>
      {summary.verdict}
    </p>
  );
  if (summary.request_count !== null) return verdict;
  return (
    <>
      {verdict}
      {children}
      <dl class="figures">
        <Figure title="Mean step time" value={text("step_us")}>
          <StepRange steps={steps} />
          {summary.warm_up && ", with warm-up"}
        </Figure>
        <Figure title={summary.inferred ? "Inferred steps" : "Steps"} value={text("step_count")}>
          {summary.gap_us ? `${text("gap_us")} between steps` : null}
        </Figure>
        <Figure title={`Bound by: ${kindOf(cause).title.toLowerCase()}`} value={text("bottleneck_percent")}>
          of step time{summary.warm_up && ", after warm-up"}
        </Figure>
        <Figure title="Device busy" value={text("device_busy_percent")} to={toTimeline()}>
          of step time
        </Figure>
        <Figure title="Peak memory" value={text("peak_bytes")} to={{ view: "memory" }} />
        <Figure title="Capture" value={text("duration_us")}>
          <Link to={toTimeline()}>{plural(summary.event_count, "event")}</Link>
        </Figure>
      </dl>
    </>
  );
}

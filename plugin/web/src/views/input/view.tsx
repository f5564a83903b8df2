import { useTable } from "../../api/hooks";
import { formatMicros, formatPercent } from "../../lib/format";
import { kindColor } from "../../lib/kinds";
import { sum } from "../../lib/numbers";
import { Card } from "../../widgets/card";
import { Figure } from "../../widgets/figure";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { explainedSteps, type StepRow } from "../overview/step-bars";
import { StepChart } from "../overview/step-chart";
import { type StageRow, Stages, toLongest } from "./stages";
import "./input.css";

function headline(percent: number, waited: number, slowest?: StageRow): string {
  if (waited === 0) return "No wait for data was recorded in these steps.";
  const level = percent >= 20 ? "Input-bound" : percent >= 5 ? "Partly input-bound" : "The input keeps up";
  const cause = slowest
    ? ` The stage ${slowest.stage} causes ${slowest.wait_percent?.toFixed(0)}% of the waiting.`
    : "";
  return `${level}: ${formatPercent(percent)} of step time is spent waiting for data.${cause}`;
}

function InputVerdict({ steps, stages }: { steps: StepRow[]; stages: StageRow[] }) {
  const between = sum(stages, (stage) => stage.between_steps_us ?? 0);
  const waited = between + sum(steps, (step) => step.input_us ?? 0);
  const elapsed = between + sum(steps, (step) => step.duration_us);
  const percent = (100 * waited) / elapsed || 0;
  const [slowest] = stages.filter((stage) => stage.bottleneck).sort((a, b) => b.wait_us - a.wait_us);
  return (
    <>
      <div class="verdict" style={{ borderLeftColor: kindColor(percent >= 5 ? "input" : "other") }}>
        {headline(percent, waited, slowest)}
        {slowest && <Note text={slowest.remedy} />}
      </div>
      {waited > 0 && (
        <dl class="figures">
          <Figure title="Waiting for data" value={formatPercent(percent)}>
            of step time{between > 0 && ", with the waits between steps"}
          </Figure>
          <Figure title="Mean wait" value={formatMicros(waited / steps.length)}>
            in a step of {formatMicros(elapsed / steps.length)}
          </Figure>
          {slowest && (
            <Figure title="Slowest stage" value={formatPercent(slowest.wait_percent ?? 0)} to={toLongest(slowest)}>
              of the waiting is in {slowest.stage}
            </Figure>
          )}
        </dl>
      )}
    </>
  );
}

export function InputView() {
  const steps = useTable<StepRow>("steps");
  const stages = useTable<StageRow>("input_stages");
  return (
    <div class="sheet input-view">
      <Loaded reply={steps}>
        {({ rows }) => (
          <>
            {stages.data && <InputVerdict steps={explainedSteps(rows)} stages={stages.data.rows} />}
            <Card title="Pipeline" hint="Each stage draws on those below it">
              <Loaded reply={stages}>{(table) => <Stages table={table} />}</Loaded>
            </Card>
            {rows.length > 0 && (
              <Card title="Waiting in each step" hint="Click a step to see it on the timeline">
                <StepChart rows={rows} />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

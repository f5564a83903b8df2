import { useLayoutEffect, useMemo } from "preact/hooks";
import { apiUrl } from "../../api/client";
import { useJson, useRun } from "../../api/hooks";
import type { Outline, Run, Step } from "../../api/types";
import { formatDuration } from "../../lib/format";
import { toRun, toTimeline } from "../../state/links";
import { param, update } from "../../state/url";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { GUTTER } from "../timeline/stage";
import { Timeline } from "../timeline/timeline";
import { Tracks } from "../timeline/tracks";
import { pairedState, shifted, stepsToOffer, typicalStep } from "./pair";
import "../timeline/timeline.css";

interface Half {
  /** What its keys in the URL start with. */
  key: "base" | "new";
  title: string;
  run: Run;
  outline: Outline;
}

function stepOf({ key, run }: Half): Step | undefined {
  const steps = stepsToOffer(run.steps);
  return steps.find(({ step }) => String(step) === param(`pair.${key}.step`)) ?? typicalStep(steps);
}

function Pane({ half, timeline }: { half: Half; timeline: Timeline }) {
  const { key, title, run } = half;
  const event = timeline.selected.value;
  const pick = (step: string) => update({ [`pair.${key}.step`]: step, "pair.from": null, "pair.to": null });
  const onItsOwn = { ...(key === "base" && toRun(run.name)), ...toTimeline() };
  const { start, end } = timeline.settled.value;
  return (
    <section class="timeline" aria-label={title} style={{ "--gutter": `${GUTTER}px` }}>
      <header class="toolbar">
        <h2>{title}</h2>
        {run.steps.length > 0 && (
          <select
            aria-label="Step"
            value={stepOf(half)?.step}
            onChange={({ currentTarget }) => pick(currentTarget.value)}
          >
            {stepsToOffer(run.steps).map(({ step, start_ps, end_ps }) => (
              <option key={step} value={step}>
                Step {step} ({formatDuration(end_ps - start_ps)})
              </option>
            ))}
          </select>
        )}
        <span class="clip hint">
          {timeline.failure.value || (event && `${formatDuration(event.duration_ps)}: ${event.label}`)}
        </span>
        <Link
          to={{
            ...onItsOwn,
            from: Math.round(start),
            to: Math.round(end),
            event: event && `${event.row}.${event.event}`,
          }}
        >
          Open on the timeline
        </Link>
      </header>
      <Tracks timeline={timeline} label={`Rows of ${title.toLowerCase()}`} takesKeys={key === "new"} />
    </section>
  );
}

function Pair({ halves }: { halves: [Half, Half] }) {
  const steps = halves.map(stepOf);
  const panes = useMemo(() => {
    const length = Math.max(
      ...halves.map(({ run }, i) => (steps[i]?.end_ps ?? run.duration_ps) - (steps[i]?.start_ps ?? 0)),
    );
    const origins = steps.map((step) => step?.start_ps ?? 0);
    const after = Math.max(...halves.map(({ run }, i) => run.duration_ps - (origins[i] ?? 0)));
    // Both may go wherever either has events, or one would stop at its end and the scales would part.
    const bounds = { start: -Math.max(...origins) - 0.02 * length, end: after + 0.02 * length + 1000 };
    return halves.map((half, i) => {
      const origin = origins[i] ?? 0;
      const state = pairedState({ param, update }, half.key, origin, length);
      return { half, origin, timeline: new Timeline(half.run, half.outline, state, shifted(bounds, origin)) };
    });
  }, [halves[0].outline, halves[1].outline, ...steps]);

  // The URL hears of a gesture only when it ends, so until then each moves the other.
  useLayoutEffect(() => {
    const stops = panes.flatMap(({ timeline, origin }) => [
      timeline.connect(),
      timeline.viewport.subscribe((view) => {
        for (const other of panes) {
          const wanted = shifted(view, other.origin - origin);
          const { start, end } = other.timeline.viewport.peek();
          if (Math.abs(wanted.start - start) + Math.abs(wanted.end - end) > 1) other.timeline.viewport.value = wanted;
        }
      }),
    ]);
    return () => {
      for (const stop of stops) stop();
    };
  }, [panes]);

  return (
    <div class="pair">
      {panes.map(({ half, timeline }) => (
        <Pane key={half.key} half={half} timeline={timeline} />
      ))}
    </div>
  );
}

/** Both runs' timelines on one scale, lined up at the start of a step of each. */
export function Timelines({ base }: { base: string }) {
  const run = useRun();
  const baseRun = useJson<Run>(apiUrl("run", { run: base }));
  const baseRows = useJson<Outline>(apiUrl("timeline", { run: base }));
  const rows = useJson<Outline>(apiUrl("timeline", { run: run.name, hosts: param("hosts") }));
  const replies = [baseRun, baseRows, rows];
  const halves: [Half, Half] | undefined =
    baseRun.data && baseRows.data && rows.data && !replies.some(({ loading }) => loading)
      ? [
          { key: "base", title: "Baseline", run: baseRun.data, outline: baseRows.data },
          { key: "new", title: "This run", run, outline: rows.data },
        ]
      : undefined;
  const reply = { data: halves, error: replies.find(({ error }) => error)?.error, loading: !halves };
  return <Loaded reply={reply}>{(both) => <Pair halves={both} />}</Loaded>;
}

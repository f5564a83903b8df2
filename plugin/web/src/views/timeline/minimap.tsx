import { useMemo, useRef } from "preact/hooks";
import { formatDuration } from "../../lib/format";
import { clamp, largest } from "../../lib/numbers";
import { lengthOf, type Span } from "../../lib/span";
import type { Timeline } from "./timeline";
import { around } from "./viewport";

const MAX_STEP_LINES = 200;
const DRAG_AFTER = 3;

function Window({ timeline }: { timeline: Timeline }) {
  const { bounds } = timeline;
  const view = timeline.viewport.value;
  const percent = (length: number) => `${(100 * length) / lengthOf(bounds)}%`;
  return <div class="window" style={{ left: percent(view.start - bounds.start), width: percent(lengthOf(view)) }} />;
}

/** The whole run, by how many events start when. A drag picks what to see, or moves the window that shows it. */
export function Minimap({ timeline }: { timeline: Timeline }) {
  const { bounds, run, outline } = timeline;
  const drag = useRef<{ x: number; time: number; window: Span | null } | null>(null);

  // The picture's x is the fraction of `bounds`, and its y runs from 0 at the top to 1.
  const [density, stepLines] = useMemo(() => {
    const x = (time: number) => ((time - bounds.start) / lengthOf(bounds)).toFixed(5);
    const most = largest(outline.density, Number) || 1;
    const partEnd = (i: number) => x(((i + 1) * run.duration_ps) / outline.density.length);
    // The square root keeps quiet stretches visible beside bursts.
    const columns = outline.density.map(
      (count, i) => `V${(1 - 0.9 * Math.sqrt(count / most)).toFixed(3)}H${partEnd(i)}`,
    );
    const steps = run.steps.length > MAX_STEP_LINES ? [] : run.steps;
    return [`M${x(0)} 1${columns.join("")}V1z`, steps.map((step) => `M${x(step.start_ps)} 0V1`).join("")];
  }, [timeline]);

  const timeAt = ({ clientX, currentTarget }: PointerEvent) => {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    return bounds.start + clamp((clientX - left) / width, 0, 1) * lengthOf(bounds);
  };

  function press(event: PointerEvent) {
    const view = timeline.viewport.value;
    const onWindow = (event.target as Element).matches(".window") && lengthOf(view) < 0.95 * lengthOf(bounds);
    drag.current = { x: event.clientX, time: timeAt(event), window: onWindow ? view : null };
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
  }

  function follow(event: PointerEvent) {
    if (!drag.current) return;
    const { x, time: from, window } = drag.current;
    const to = timeAt(event);
    const done = event.type === "pointerup";
    if (window) timeline.show({ start: window.start + to - from, end: window.end + to - from });
    else if (Math.abs(event.clientX - x) >= DRAG_AFTER)
      timeline.show({ start: Math.min(from, to), end: Math.max(from, to) });
    else if (done) timeline.show(around({ start: to, end: to }, lengthOf(timeline.viewport.value)));
    if (done) drag.current = null;
  }

  return (
    <div class="whole-run">
      <span class="hint">{formatDuration(run.duration_ps)} in all</span>
      <div class="minimap" onPointerDown={press} onPointerMove={follow} onPointerUp={follow}>
        <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label="Events over the whole run">
          <path class="step-lines" d={stepLines} />
          <path class="density" d={density} />
        </svg>
        <Window timeline={timeline} />
      </div>
    </div>
  );
}

import { useLayoutEffect, useRef } from "preact/hooks";
import { formatDuration } from "../../lib/format";
import { lengthOf } from "../../lib/span";
import { followKeys } from "./keys";
import { Labels } from "./labels";
import { followPointer } from "./pointer";
import { RULER_HEIGHT } from "./scene";
import { Stage } from "./stage";
import type { Timeline } from "./timeline";

function Scale({ timeline }: { timeline: Timeline }) {
  return (
    <div class="ruler hint" style={{ height: RULER_HEIGHT }}>
      {formatDuration(lengthOf(timeline.viewport.value))} in view
    </div>
  );
}

interface Props {
  timeline: Timeline;
  label?: string;
  takesKeys?: boolean;
}

/** The ruler, the pinned rows and the other rows, under one canvas so that arrows can cross between them. */
export function Tracks({ timeline, label = "Rows", takesKeys = true }: Props) {
  const root = useRef<HTMLElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const pinned = useRef<HTMLDivElement>(null);
  const main = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!root.current || !canvas.current || !pinned.current || !main.current) return;
    const elements = { root: root.current, canvas: canvas.current, pinned: pinned.current, main: main.current };
    const stage = new Stage(timeline, elements);
    const controller = new AbortController();
    stage.start(controller.signal);
    followPointer(stage, controller.signal);
    if (takesKeys) followKeys(stage, controller.signal);
    return () => controller.abort();
  }, [timeline]);
  return (
    <section class="tracks" ref={root} tabIndex={-1} aria-label={label}>
      <Scale timeline={timeline} />
      <Labels timeline={timeline} name="pinned" element={pinned} />
      <Labels timeline={timeline} name="main" element={main} />
      <canvas ref={canvas} />
    </section>
  );
}

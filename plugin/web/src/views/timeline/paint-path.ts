import { clamp } from "../../lib/numbers";
import { LANE_HEIGHT } from "./layout";
import type { Painter } from "./painter";
import { RULER_HEIGHT, type Scene } from "./scene";

/** A piece of the critical path. Its row is -1 where nothing was recorded. */
export type Stroke = [row: number, lane: number, start: number, end: number];

/** Fades all that is off the path, and runs a line along it. */
export function paintPath(painter: Painter, scene: Scene): void {
  const strokes = scene.timeline.path.value;
  if (strokes.length === 0) return;
  const xOf = (time: number) => clamp(scene.x(time), -4, scene.width + 4);
  const veil = new Path2D();
  const line = new Path2D();
  veil.rect(0, RULER_HEIGHT, scene.width, scene.height);
  let last = { end: Number.NaN, y: RULER_HEIGHT };
  for (const [row, lane, start, end] of strokes) {
    const middle = scene.laneMiddle(row, lane);
    const y = middle === null ? last.y : middle + LANE_HEIGHT / 2 - 1;
    if (middle !== null) veil.rect(xOf(end), middle - LANE_HEIGHT / 2, xOf(start) - xOf(end), LANE_HEIGHT);
    if (start === last.end) line.lineTo(xOf(start), y);
    else line.moveTo(xOf(start), y);
    line.lineTo(xOf(end), y);
    last = { end, y };
  }
  painter.fill(painter.colors.veil);
  painter.ctx.fill(veil);
  Object.assign(painter.ctx, { strokeStyle: painter.colors.accent, lineWidth: 1.5 });
  painter.ctx.stroke(line);
}

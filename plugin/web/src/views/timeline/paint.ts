import type { Place } from "../../api/types";
import { formatDuration, formatMoment } from "../../lib/format";
import { clamp } from "../../lib/numbers";
import { lengthOf, type Span, spanOf } from "../../lib/span";
import { LANE_HEIGHT } from "./layout";
import { paintFlows } from "./paint-flows";
import { paintPath } from "./paint-path";
import { paintCounter, paintLane } from "./paint-rows";
import type { Painter } from "./painter";
import { type Port, RULER_HEIGHT, type Scene } from "./scene";
import type { Range } from "./timeline";
import { ticks } from "./viewport";

const TICK_SPACING = 110;

/** The left and right of a span, in whole pixels and no further than just off the canvas. */
function edges(scene: Scene, { start, end }: Span): [number, number] {
  const pixel = (time: number) => clamp(Math.round(scene.x(time)), -4, scene.width + 4);
  return [pixel(start), pixel(end)];
}

function paintRuler(painter: Painter, scene: Scene): void {
  const { step, times } = ticks(scene.view, scene.width / TICK_SPACING);
  for (const time of times) {
    const x = Math.round(scene.x(time));
    painter.rect(painter.colors["line-faint"], x, RULER_HEIGHT, 1, scene.height);
    painter.rect(painter.colors.line, x, 6, 1, RULER_HEIGHT - 6);
    painter.text(painter.colors.muted, formatMoment(time, step, scene.view.end), x + 5, RULER_HEIGHT / 2);
  }
}

function paintOutline(painter: Painter, scene: Scene, port: Port, place: Place | null, lineWidth: number): void {
  const lane = scene.lanes.find((it) => it.port === port && it.row.id === place?.row && it.lane === place.lane);
  if (!place || !lane) return;
  const [left, right] = edges(scene, spanOf(place));
  const margin = right - left < 3 ? 2 : 0;
  Object.assign(painter.ctx, { strokeStyle: painter.colors.text, lineWidth });
  painter.ctx.strokeRect(left - margin, lane.y, right - left + 2 * margin - 1, LANE_HEIGHT - 1);
}

function paintPort(painter: Painter, scene: Scene, port: Port, range: Range | null): void {
  const items = scene.items.filter((it) => it.port === port);
  for (const { item, y } of items) painter.rect(painter.colors["line-faint"], 0, y + item.height - 1, scene.width, 1);
  for (const lane of scene.lanes) if (lane.port === port) paintLane(painter, scene, lane);
  for (const counter of scene.counters) if (counter.port === port) paintCounter(painter, scene, counter);
  paintOutline(painter, scene, port, scene.timeline.hovered.value, 1);
  paintOutline(painter, scene, port, scene.timeline.selected.value, 2);
  if (!range) return;
  const [left, right] = edges(scene, range);
  for (const { item, y } of items)
    if (range.tracks.length === 0 || (item.type === "strip" && range.tracks.includes(item.row.track ?? -1)))
      painter.rect(painter.colors["accent-wash"], left, y, right - left, item.height);
}

/** Lines down from both ends of `span`, and a caption on the ruler. */
function paintMarker(painter: Painter, scene: Scene, span: Span, caption: string): void {
  const [left, right] = edges(scene, span);
  if (right < 0 || left > scene.width) return;
  for (const x of [left, right]) painter.rect(painter.colors.accent, x, RULER_HEIGHT - 4, 1, scene.height);
  painter.rect(painter.colors.accent, left, RULER_HEIGHT - 4, right - left, 2);
  const width = painter.ctx.measureText(caption).width + 12;
  const x = clamp((left + right - width) / 2, 0, scene.width - width);
  painter.rect(painter.colors.accent, x, 3, width, RULER_HEIGHT - 6);
  painter.text(painter.colors.surface, caption, x + 6, RULER_HEIGHT / 2);
}

export function paint(painter: Painter, scene: Scene): void {
  const { timeline, width, height } = scene;
  const range = timeline.draft.value ?? timeline.range.value;
  painter.begin(width, height);
  paintRuler(painter, scene);
  for (const port of scene.ports) painter.between(port.top, port.bottom, () => paintPort(painter, scene, port, range));
  painter.between(RULER_HEIGHT, height, () => {
    paintPath(painter, scene);
    paintFlows(painter, scene);
    if (!timeline.steps.value) return;
    const [left, right] = edges(scene, timeline.steps.value);
    painter.rect(painter.colors.veil, 0, 0, left, height);
    painter.rect(painter.colors.veil, right, 0, width - right, height);
  });
  const at = timeline.moment.value;
  if (at >= 0) paintMarker(painter, scene, { start: at, end: at }, formatMoment(at, lengthOf(scene.view) / width));
  if (range) paintMarker(painter, scene, range, formatDuration(lengthOf(range)));
}

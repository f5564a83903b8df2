import type { Flow, Place } from "../../api/types";
import { clamp } from "../../lib/numbers";
import type { Painter } from "./painter";
import type { Scene } from "./scene";

const HEAD = 6;

function flowBetween(from: Place, to: Place): Flow {
  return [from.row, from.lane, from.start_ps, to.row, to.lane, to.start_ps];
}

function paintArrows(painter: Painter, scene: Scene, flows: Flow[], color: string, lineWidth: number): void {
  // Canvases lose precision on curves that end millions of pixels away.
  const xOf = (time: number) => clamp(scene.x(time), -4 * scene.width, 5 * scene.width);
  const lines = new Path2D();
  const heads = new Path2D();
  for (const [fromRow, fromLane, fromTime, toRow, toLane, toTime] of flows) {
    const [x0, y0] = [xOf(fromTime), scene.laneMiddle(fromRow, fromLane)];
    const [x1, y1] = [xOf(toTime), scene.laneMiddle(toRow, toLane)];
    if (y0 === null || y1 === null) continue;
    const bend = Math.min(Math.abs(x1 - x0) / 2 + Math.min(Math.abs(y1 - y0) / 6, 24), 120);
    lines.moveTo(x0, y0);
    lines.bezierCurveTo(x0 + bend, y0, x1 - bend, y1, x1 - HEAD, y1);
    heads.moveTo(x1, y1);
    heads.lineTo(x1 - HEAD, y1 - HEAD / 2);
    heads.lineTo(x1 - HEAD, y1 + HEAD / 2);
  }
  Object.assign(painter.ctx, { strokeStyle: color, lineWidth });
  painter.ctx.stroke(lines);
  painter.fill(color);
  painter.ctx.fill(heads);
}

export function paintFlows(painter: Painter, scene: Scene): void {
  painter.ctx.globalAlpha = 0.55;
  paintArrows(painter, scene, scene.timeline.flows.value, painter.colors.muted, 0.75);
  painter.ctx.globalAlpha = 1;
  const event = scene.timeline.selected.value;
  if (!event || !("links" in event)) return;
  const own = event.links.map((link) =>
    link.direction === "in" ? flowBetween(link, event) : flowBetween(event, link),
  );
  paintArrows(painter, scene, own, painter.colors.text, 1.25);
}

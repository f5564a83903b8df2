import { kindColor } from "../../lib/kinds";
import { inkOn } from "../../lib/palette";
import { LANE_HEIGHT, ROW_PADDING } from "./layout";
import type { Painter } from "./painter";
import type { Counter, Lane, Scene } from "./scene";
import type { Mark } from "./tile";

const MARK_HEIGHT = LANE_HEIGHT - 1;
const NARROWEST_NAMED = 24;
const INSTANT_ROOM = 8;
const DIMMED = 0.2;

function paintInstant(painter: Painter, color: string, x: number, y: number): void {
  const { ctx } = painter;
  painter.fill(color);
  ctx.beginPath();
  ctx.moveTo(x, y + 3);
  ctx.lineTo(x + 3.5, y + MARK_HEIGHT - 3);
  ctx.lineTo(x - 3.5, y + MARK_HEIGHT - 3);
  ctx.fill();
}

/** An instant's triangle would cover close neighbours, so among them it is a line like any short event. */
function hasRoom(scene: Scene, marks: Mark[], i: number, x: number): boolean {
  const before = scene.x(marks[i - 1]?.end ?? -Infinity);
  const after = scene.x(marks[i + 1]?.start ?? Infinity);
  return Math.min(x - before, after - x) >= INSTANT_ROOM;
}

export function paintLane(painter: Painter, scene: Scene, { marks, y }: Lane): void {
  const highlight = scene.timeline.highlight.value;
  // A crowded lane has a mark for each pixel, so neighbours of one colour are filled at once.
  const held = { color: "", left: 0, right: 0 };
  const flush = () => {
    if (held.color) painter.rect(held.color, held.left, y, held.right - held.left, MARK_HEIGHT);
    held.color = "";
  };
  for (let i = 0; i < marks.length; i++) {
    const mark = marks[i] as Mark;
    const lit = !highlight || highlight(mark.label);
    const color = painter.colorOf(mark);
    const left = Math.max(Math.round(scene.x(mark.start)), 0);
    const width = Math.max(Math.min(Math.round(scene.x(mark.end)), scene.width + 1) - left, highlight && lit ? 2 : 1);
    const right = left + (width > 3 ? width - 1 : width);
    const isTriangle = mark.start === mark.end && hasRoom(scene, marks, i, left);
    const isNamed = width >= NARROWEST_NAMED && mark.count === 1;
    if (isTriangle || color !== held.color || left > held.right) flush();
    if (highlight) painter.ctx.globalAlpha = lit ? 1 : DIMMED;
    if (isTriangle) paintInstant(painter, color, left, y);
    else if (held.color) held.right = Math.max(held.right, right);
    else [held.color, held.left, held.right] = [color, left, right];
    if (highlight || isNamed) flush();
    if (!isNamed) continue;
    painter.ctx.globalAlpha = 1;
    painter.text(lit ? inkOn(color) : painter.colors.muted, mark.label, left + 4, y + LANE_HEIGHT / 2, width - 8);
  }
  flush();
  painter.ctx.globalAlpha = 1;
}

export function paintCounter(painter: Painter, scene: Scene, { row, y, height, samples }: Counter): void {
  const { ctx } = painter;
  const low = Math.min(row.min ?? 0, 0);
  const high = Math.max(row.max ?? 0, low + Number.EPSILON);
  const floor = y + height - 1.5;
  const yOf = (value: number) => floor - ((value - low) / (high - low)) * (height - ROW_PADDING - 2);
  const xOf = (time: number) => Math.max(Math.min(scene.x(time), scene.width + 2), -2);
  const end = xOf(scene.timeline.run.duration_ps);

  ctx.beginPath();
  for (const [i, [time, min, max, last]] of samples.entries()) {
    const next = samples[i + 1];
    for (const value of [min, max, last]) ctx.lineTo(xOf(time), yOf(value));
    ctx.lineTo(next ? xOf(next[0]) : end, yOf(last));
  }
  ctx.strokeStyle = kindColor("compute");
  ctx.lineWidth = 1;
  ctx.stroke();
  ctx.lineTo(end, floor);
  ctx.lineTo(xOf(samples[0]?.[0] ?? Infinity), floor);
  painter.fill(kindColor("compute", "", 0.2));
  ctx.fill();
}

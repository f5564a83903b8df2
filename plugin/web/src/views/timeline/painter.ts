import { kindColor } from "../../lib/kinds";
import { palette } from "../../state/listing";
import { themeColor } from "../../state/theme";

const COLORS = ["surface", "page", "text", "muted", "line", "line-faint", "accent", "accent-wash", "veil"] as const;
const MAX_FILLS = 20_000;

/** A canvas in CSS pixels, with the theme's colours and the caches that keep a frame quick. */
export class Painter {
  readonly ctx: CanvasRenderingContext2D;
  readonly colors = Object.fromEntries(COLORS.map((name) => [name, themeColor(name)])) as Record<
    (typeof COLORS)[number],
    string
  >;
  private readonly font = `11px ${themeColor("font")}`;
  private readonly charWidths = new Map<string, number>();
  private readonly fills = new Map<string, { kind: string; color: string }>();
  private readonly chosenColor = palette.peek();
  private lastFill = "";

  constructor(private readonly canvas: HTMLCanvasElement) {
    const ctx = canvas.getContext("2d");
    if (!ctx) throw new Error("This browser cannot draw on a canvas.");
    this.ctx = ctx;
  }

  /** Starts a blank frame. */
  begin(width: number, height: number): void {
    const { canvas, ctx } = this;
    const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
    if (canvas.width !== across || canvas.height !== down) {
      Object.assign(canvas, { width: across, height: down });
      Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    }
    ctx.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    ctx.clearRect(0, 0, width, height);
    ctx.font = this.font;
    ctx.textBaseline = "middle";
    this.lastFill = "";
  }

  /** Parsing a colour costs more than filling a mark, so it is skipped when it can be. */
  fill(color: string): void {
    if (color !== this.lastFill) this.ctx.fillStyle = color;
    this.lastFill = color;
  }

  rect(color: string, x: number, y: number, width: number, height: number): void {
    this.fill(color);
    this.ctx.fillRect(x, y, width, height);
  }

  /** Draws `text`, cut short with an ellipsis if it is wider than `room`. */
  text(color: string, text: string, x: number, y: number, room = Infinity): void {
    let width = 0;
    let fitting = 0;
    let whole = true;
    for (const char of text) {
      width += this.widthOf(char);
      if (width + this.widthOf("…") <= room) fitting += char.length;
      whole = width <= room;
      if (!whole) break;
    }
    if (!whole && fitting < 2) return;
    this.fill(color);
    this.ctx.fillText(whole ? text : `${text.slice(0, fitting)}…`, x, y);
  }

  /** Runs `draw` with everything outside two heights left untouched. */
  between(top: number, bottom: number, draw: () => void): void {
    this.ctx.save();
    this.ctx.beginPath();
    this.ctx.rect(0, top, this.canvas.width / devicePixelRatio, bottom - top);
    this.ctx.clip();
    draw();
    this.ctx.restore();
    this.lastFill = "";
  }

  colorOf({ kind, label }: { kind: string; label: string }): string {
    const known = this.fills.get(label);
    if (known?.kind === kind) return known.color;
    if (this.fills.size > MAX_FILLS) this.fills.clear();
    const color = this.chosenColor(kind, label) ?? kindColor(kind, label);
    this.fills.set(label, { kind, color });
    return color;
  }

  private widthOf(char: string): number {
    const width = this.charWidths.get(char) ?? this.ctx.measureText(char).width;
    this.charWidths.set(char, width);
    return width;
  }
}

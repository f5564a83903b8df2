import type { Place } from "../../api/types";
import { clamp } from "../../lib/numbers";
import { palette } from "../../state/listing";
import { dark } from "../../state/theme";
import { LANE_HEIGHT, laneTop, type Pane } from "./layout";
import { paint } from "./paint";
import { Painter } from "./painter";
import { type Port, Scene } from "./scene";
import type { Timeline } from "./timeline";

/** The width of the row labels, left of the canvas. */
export const GUTTER = 232;

export interface Elements {
  root: HTMLElement;
  canvas: HTMLCanvasElement;
  pinned: HTMLElement;
  main: HTMLElement;
}

/** Keeps the canvas, which lies over both panes, in step with their scrolling and with the timeline's state. */
export class Stage {
  scene: Scene;
  private painter: Painter;
  private frame = 0;

  constructor(
    readonly timeline: Timeline,
    readonly elements: Elements,
  ) {
    this.painter = new Painter(elements.canvas);
    this.scene = this.survey();
  }

  /** Draws until `signal` aborts. */
  start(signal: AbortSignal): void {
    const { timeline, elements } = this;
    const { viewport, layout, selected, hovered, sought, draft, range, steps, moment, flows, highlight } = timeline;
    const drawn = [viewport, layout, selected, hovered, sought, draft, range, steps, moment, flows, highlight];
    const stops = [
      ...[...drawn, timeline.path, timeline.arrivals].map((input) => input.subscribe(() => this.invalidate())),
      ...[dark, palette].map((colors) =>
        colors.subscribe(() => {
          this.painter = new Painter(elements.canvas);
          this.invalidate();
        }),
      ),
    ];
    const observer = new ResizeObserver(() => this.invalidate());
    observer.observe(elements.main);
    elements.root.addEventListener("scroll", () => this.invalidate(), { capture: true, signal });
    signal.addEventListener("abort", () => {
      for (const stop of stops) stop();
      observer.disconnect();
      cancelAnimationFrame(this.frame);
    });
  }

  /** A pointer event's place on the canvas. */
  pointOf({ clientX, clientY }: MouseEvent): { x: number; y: number } {
    const { left, top } = this.elements.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  private invalidate(): void {
    this.elements.root.ariaBusy = "true";
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  private draw(): void {
    const { timeline } = this;
    if (timeline.sought.value) this.scrollTo(timeline.sought.value);
    timeline.sought.value = null;
    this.frame = 0;
    this.scene = this.survey();
    this.scene.request();
    paint(this.painter, this.scene);
    this.elements.root.ariaBusy = String(timeline.bands.busy || timeline.samples.busy);
  }

  private survey(): Scene {
    const { root, pinned, main } = this.elements;
    const layout = this.timeline.layout.value;
    const portOf = ({ offsetTop, clientHeight, scrollTop }: HTMLElement, pane: Pane): Port => ({
      pane,
      top: offsetTop,
      bottom: offsetTop + clientHeight,
      shift: offsetTop - Math.round(scrollTop),
    });
    const ports: [Port, Port] = [portOf(pinned, layout.pinned), portOf(main, layout.main)];
    return new Scene(this.timeline, Math.max(main.clientWidth - GUTTER, 1), root.clientHeight, ports);
  }

  /** A lane near the edge moves just into sight; one further off comes to the middle. */
  private scrollTo({ row, lane }: Place): void {
    const home = this.timeline.layout.value.homes.get(row);
    if (!home) return;
    const pane = home.type === "strip" && home.pinned ? this.elements.pinned : this.elements.main;
    const top = laneTop(home, lane);
    const nearest = clamp(pane.scrollTop, top + 3 * LANE_HEIGHT - pane.clientHeight, top - 2 * LANE_HEIGHT);
    pane.scrollTop = Math.abs(nearest - pane.scrollTop) > pane.clientHeight / 2 ? top - pane.clientHeight / 2 : nearest;
  }
}

import { batch, computed, signal } from "@preact/signals";
import { messageOf } from "../../api/client";
import type { EventDetails, Flow, Outline, Place, Row, Run, Samples } from "../../api/types";
import { lengthOf, type Span, spanOf } from "../../lib/span";
import { spanOfSteps } from "../../lib/steps";
import { param, type UrlState, update } from "../../state/url";
import { type Fold, RowTree } from "./layout";
import type { Stroke } from "./paint-path";
import { bandSource, sampleSource } from "./sources";
import type { Band } from "./tile";
import { TileCache } from "./tile-cache";
import { around, boundsOf, confine, pan, reveal, zoom } from "./viewport";

const SAVE_AFTER_MS = 200;

/** A selected stretch of time, on some tracks or (if none is listed) on all. */
export interface Range extends Span {
  tracks: number[];
}

function spanFrom(start = "", end = ""): Span | null {
  const span = { start: Number.parseFloat(start), end: Number.parseFloat(end) };
  return Number.isFinite(lengthOf(span)) && span.start < span.end ? span : null;
}

/** The timeline's state, and everything the user can do to it. It knows nothing of pixels. */
export class Timeline {
  readonly rows: Map<number, Row>;
  readonly bands: TileCache<Band>;
  readonly samples: TileCache<Samples>;
  private readonly tree: RowTree;
  private saveTimer = 0;

  /** Changes with every frame of a gesture, so it reaches the URL, and `settled`, only when it comes to rest. */
  readonly viewport = signal<Span>({ start: 0, end: 1 });
  readonly settled = computed(() =>
    confine(spanFrom(this.url.param("from"), this.url.param("to")) ?? this.home(), this.bounds),
  );
  readonly layout = computed(() => this.tree.layOut(new Set(this.listParam("folds")), new Set(this.listParam("pins"))));
  readonly selected = signal<Place | EventDetails | null>(null);
  readonly hovered = signal<Place | null>(null);
  /** A place that the rows should scroll to. */
  readonly sought = signal<Place | null>(null);
  /** The range being dragged out. */
  readonly draft = signal<Range | null>(null);
  readonly range = computed((): Range | null => {
    const span = spanFrom(...this.url.param("range").split("-"));
    return span && { ...span, tracks: this.listParam("tracks").map(Number) };
  });
  readonly steps = computed(() => spanOfSteps(this.run.steps, this.url.param("steps")));
  /** The moment that a link pointed at, or NaN. */
  readonly moment = computed(() => Number.parseFloat(this.url.param("at")));
  readonly flows = signal<Flow[]>([]);
  readonly path = signal<Stroke[]>([]);
  /** Which labels the search picks out, if there is one. */
  readonly highlight = signal<((label: string) => boolean) | null>(null);
  /** Counts tile replies, so that each brings a new frame. */
  readonly arrivals = signal(0);
  readonly failure = signal("");

  constructor(
    readonly run: Run,
    readonly outline: Outline,
    readonly url: UrlState = { param, update },
    readonly bounds: Span = boundsOf(run.duration_ps),
  ) {
    this.rows = new Map(outline.rows.map((row) => [row.id, row]));
    this.tree = new RowTree(outline.rows);
    const onSettled = (error?: unknown) =>
      batch(() => {
        this.failure.value = error ? messageOf(error) : "";
        this.arrivals.value++;
      });
    this.bands = new TileCache(bandSource(run.name, outline.kinds), onSettled);
    this.samples = new TileCache(sampleSource(run.name), onSettled);
    this.viewport.value = this.settled.peek();
  }

  /** Follows the URL until the returned function is called. */
  connect(): () => void {
    const stop = this.settled.subscribe((view) => {
      clearTimeout(this.saveTimer);
      this.viewport.value = view;
    });
    return () => {
      stop();
      clearTimeout(this.saveTimer);
      this.bands.want([], []);
      this.samples.want([], []);
    };
  }

  /** The selected steps, else the whole run. */
  home(): Span {
    const steps = this.steps.value;
    return steps ? around(steps, lengthOf(steps) * 1.04) : this.bounds;
  }

  show(span: Span): void {
    const view = confine(span, this.bounds);
    this.viewport.value = view;
    clearTimeout(this.saveTimer);
    const save = () => this.url.update({ from: Math.round(view.start), to: Math.round(view.end) });
    this.saveTimer = window.setTimeout(save, SAVE_AFTER_MS);
  }

  zoom(factor: number, anchor = 0.5): void {
    this.show(zoom(this.viewport.value, factor, anchor, this.bounds));
  }

  pan(fraction: number): void {
    this.show(pan(this.viewport.value, fraction));
  }

  /** Fills the view with the selected range or event. */
  frameSelection(): void {
    const span = this.range.value ?? (this.selected.value && spanOf(this.selected.value));
    if (span) this.show(around(span, lengthOf(span) * 1.2 || lengthOf(this.viewport.value) / 4));
  }

  select(place: Place | null): void {
    batch(() => {
      this.selected.value = place;
      this.sought.value = place;
      this.url.update({ event: place && `${place.row}.${place.event}`, range: null, tracks: null });
    });
  }

  /** Takes the selected event's details. One that the URL selected, not the user, is brought into sight. */
  adopt(details: EventDetails): void {
    const known = this.selected.value?.row === details.row && this.selected.value.event === details.event;
    if (!known) this.seek(details);
    this.selected.value = details;
  }

  /** Selects an event that may be anywhere, and brings it into sight. */
  goTo(place: Place): void {
    batch(() => {
      this.select(place);
      this.seek(place);
      this.show(reveal(this.viewport.value, spanOf(place)));
    });
  }

  selectRange({ start, end, tracks }: Range): void {
    const range = `${Math.max(Math.floor(start), 0)}-${Math.ceil(end)}`;
    this.selected.value = null;
    this.url.update({ range, tracks: tracks.join(","), event: null });
  }

  toggleFold(fold: Fold): void {
    this.url.update({ folds: this.toggled("folds", fold) });
  }

  togglePin(row: Row): void {
    this.url.update({ pins: this.toggled("pins", String(row.id)) });
  }

  private listParam(key: string): string[] {
    return this.url.param(key).split(",").filter(Boolean);
  }

  private toggled(key: string, item: string): string {
    const items = new Set(this.listParam(key));
    if (!items.delete(item)) items.add(item);
    return [...items].join(",");
  }

  private seek(place: Place): void {
    this.url.update({
      folds: [...this.tree.unfold(new Set(this.listParam("folds")), place.row, place.lane)].join(","),
    });
    this.sought.value = place;
  }
}

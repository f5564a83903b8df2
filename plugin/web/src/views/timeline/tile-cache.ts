import type { Span } from "../../lib/span";
import { spanOfTile, type Tile } from "./tile";

/** Where tiles come from. A tile is fetched and kept in parts (bands or counters), since few are in sight at once. */
export interface TileSource<T> {
  partsPerRequest: number;
  load(tile: Tile, parts: string[], signal: AbortSignal): Promise<T[]>;
  /** Roughly how many objects `data` holds. */
  weigh(data: T): number;
}

/** Data that is good for `span`. */
export interface Piece<T> {
  span: Span;
  data: T;
}

const MAX_REQUESTS = 4;
const COARSEST_LEVEL = 54;
const PAUSE_AFTER_FAILURE_MS = 2000;

function keyOf({ level, index }: Tile, part: string): string {
  return `${level}/${index}/${part}`;
}

export class TileCache<T> {
  /** Least recently wanted first. */
  private readonly held = new Map<string, T>();
  private readonly requests = new Map<AbortController, string[]>();
  private weight = 0;
  private pausedUntil = 0;

  /** `onSettled` hears of each reply or failure, after which the caller should `want` again. */
  constructor(
    private readonly source: TileSource<T>,
    private readonly onSettled: (error?: unknown) => void,
    private readonly capacity = 500_000,
  ) {}

  get busy(): boolean {
    return this.requests.size > 0;
  }

  /** Fetches what is missing of `parts` in `tiles`, and cancels the requests that serve none of them. */
  want(tiles: Tile[], parts: string[]): void {
    const wanted = new Set(tiles.flatMap((tile) => parts.map((part) => keyOf(tile, part))));
    for (const key of wanted) this.touch(key);
    for (const [controller, keys] of this.requests) {
      if (keys.some((key) => wanted.has(key))) continue;
      controller.abort();
      this.requests.delete(controller);
    }
    if (Date.now() < this.pausedUntil) return;
    const coming = new Set([...this.requests.values()].flat());
    for (const tile of tiles) {
      const missing = parts.filter((part) => !this.held.has(keyOf(tile, part)) && !coming.has(keyOf(tile, part)));
      while (missing.length > 0 && this.requests.size < MAX_REQUESTS)
        this.fetch(tile, missing.splice(0, this.source.partsPerRequest));
    }
  }

  /** The best at hand for a tile: itself, else finer tiles if they fill it, else a coarser one, else any finer. */
  cover(tile: Tile, part: string): Piece<T>[] {
    const finer = this.within(tile, part, 2);
    const span = spanOfTile(tile);
    const filled = finer.reduce((length, piece) => length + (piece.span.end - piece.span.start), 0);
    if (filled >= span.end - span.start) return finer;
    for (let level = tile.level + 1; level <= COARSEST_LEVEL; level++) {
      const data = this.held.get(keyOf({ level, index: Math.floor(tile.index / 2 ** (level - tile.level)) }, part));
      if (data) return [{ span, data }];
    }
    return finer;
  }

  private within(tile: Tile, part: string, depth: number): Piece<T>[] {
    const data = this.held.get(keyOf(tile, part));
    if (data) return [{ span: spanOfTile(tile), data }];
    if (depth === 0) return [];
    return [0, 1].flatMap((half) =>
      this.within({ level: tile.level - 1, index: 2 * tile.index + half }, part, depth - 1),
    );
  }

  private async fetch(tile: Tile, parts: string[]): Promise<void> {
    const controller = new AbortController();
    const keys = parts.map((part) => keyOf(tile, part));
    this.requests.set(controller, keys);
    try {
      const loaded = await this.source.load(tile, parts, controller.signal);
      if (!this.requests.delete(controller)) return;
      for (const [i, key] of keys.entries()) this.keep(key, loaded[i] as T);
      this.onSettled();
    } catch (error) {
      if (!this.requests.delete(controller)) return;
      this.pausedUntil = Date.now() + PAUSE_AFTER_FAILURE_MS;
      this.onSettled(error);
    }
  }

  private touch(key: string): void {
    const data = this.held.get(key);
    if (!data) return;
    this.held.delete(key);
    this.held.set(key, data);
  }

  private keep(key: string, data: T): void {
    this.held.set(key, data);
    this.weight += this.source.weigh(data);
    for (const [oldKey, old] of this.held) {
      if (this.weight <= this.capacity) break;
      this.held.delete(oldKey);
      this.weight -= this.source.weigh(old);
    }
  }
}

// The tile grid and the binary tile of docs/page-api.md.
import type { Span } from "../../lib/span";

export const TILE_BUCKETS = 512;
export const BAND_LANES = 16;
export const MAX_BANDS = 256;
const HEADER_BYTES = 8;
const MARK_BYTES = 32;

export interface Tile {
  level: number;
  index: number;
}

/** One event, or `count` short ones of which `event` is the longest. */
export interface Mark extends Span {
  event: number;
  count: number;
  label: string;
  kind: string;
}

/** Marks in time order, by lane within the band. A lane without any is a hole. */
export type Band = (Mark[] | undefined)[];

/** The finest level whose buckets are at least `ps` long. */
export function levelFor(ps: number): number {
  return Math.max(Math.ceil(Math.log2(ps)), 0);
}

export function spanOfTile({ level, index }: Tile): Span {
  const length = TILE_BUCKETS * 2 ** level;
  return { start: index * length, end: (index + 1) * length };
}

export function tilesOver(span: Span, level: number): Tile[] {
  const length = TILE_BUCKETS * 2 ** level;
  const first = Math.max(Math.floor(span.start / length), 0);
  const count = Math.max(Math.floor(span.end / length) - first + 1, 0);
  return Array.from({ length: count }, (_, i) => ({ level, index: first + i }));
}

export function bandName(row: number, lane: number): string {
  return `${row}.${Math.floor(lane / BAND_LANES)}`;
}

/** The bands of a reply, in the order they were asked for, with times counted from the run's start. */
export function decodeTile(buffer: ArrayBuffer, tile: Tile, bandCount: number, kinds: string[]): Band[] {
  const data = new DataView(buffer);
  const labelsAt = HEADER_BYTES + data.getUint32(0, true) * MARK_BYTES;
  const labels: string[] = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, labelsAt)));
  const origin = spanOfTile(tile).start;
  const bands = Array.from({ length: bandCount }, (): Band => []);
  for (let at = HEADER_BYTES; at < labelsAt; at += MARK_BYTES) {
    const band = bands[data.getUint16(at + 28, true)] ?? [];
    const lane = data.getUint8(at + 30);
    band[lane] ??= [];
    band[lane].push({
      start: origin + data.getFloat64(at, true),
      end: origin + data.getFloat64(at + 8, true),
      event: data.getUint32(at + 16, true),
      count: data.getUint32(at + 20, true),
      label: labels[data.getUint32(at + 24, true)] ?? "",
      kind: kinds[data.getUint8(at + 31)] ?? "other",
    });
  }
  return bands;
}

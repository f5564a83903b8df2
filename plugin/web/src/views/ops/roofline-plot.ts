import type { RowOf } from "../../api/types";
// The geometry of a roofline, in powers of ten.

/** A row of the `roofline` table. */
export type RoofRow = RowOf<
  "roofline",
  "name" | "kind" | "total_us",
  | "program"
  | "op"
  | "precision"
  | "intensity"
  | "achieved_flops"
  | "achieved_bytes_per_second"
  | "bound_by"
  | "roof_percent"
>;

/** A row of the `ceilings` table. */
export type Ceiling = RowOf<"ceilings", "device" | "name", "peak_flops" | "peak_bytes_per_second" | "source">;

export type Point = [x: number, y: number];
type Range = [low: number, high: number];

export interface Roof {
  label: string;
  peak: number;
  isMemory: boolean;
  from: Point;
  to: Point;
}

export interface RooflinePlot {
  x: Range;
  y: Range;
  roofs: Roof[];
  dots: { row: RoofRow; at: Point }[];
}

/** Ceilings that are equally high share a line. */
function merged(ceilings: readonly Ceiling[], peakOf: (ceiling: Ceiling) => number | null) {
  const names = new Map<number, string[]>();
  for (const ceiling of ceilings) {
    const peak = peakOf(ceiling);
    if (peak) names.set(peak, [...(names.get(peak) ?? []), ceiling.name]);
  }
  return [...names].map(([peak, all]) => ({ label: all.join(", "), peak, power: Math.log10(peak) }));
}

function around(powers: number[]): Range {
  if (powers.length === 0) return [0, 1];
  const low = powers.reduce((a, b) => Math.min(a, b));
  const high = powers.reduce((a, b) => Math.max(a, b));
  return [Math.floor(low - 0.1), Math.ceil(high + 0.1)];
}

/** Ops with no FLOPs or no bytes have no place on logarithmic axes. */
export function plotRoofline(rows: readonly RoofRow[], ceilings: readonly Ceiling[]): RooflinePlot {
  const dots = rows.flatMap((row) =>
    row.intensity && row.achieved_flops
      ? [{ row, at: [Math.log10(row.intensity), Math.log10(row.achieved_flops)] as Point }]
      : [],
  );
  const flats = merged(ceilings, (ceiling) => ceiling.peak_flops);
  const slopes = merged(ceilings, (ceiling) => ceiling.peak_bytes_per_second);
  const ridges = flats.flatMap((flat) => slopes.map((slope) => flat.power - slope.power));
  // The room beside the ridges is for the lines' labels.
  const x = around([...dots.map(({ at }) => at[0]), ...ridges.flatMap((ridge) => [ridge - 1, ridge + 0.2])]);
  const y = around([
    ...dots.map(({ at }) => at[1]),
    ...flats.map(({ power }) => power),
    ...slopes.map(({ power }) => power + x[0]),
  ]);
  const top = flats.length > 0 ? Math.max(...flats.map(({ power }) => power)) : y[1];
  const fastest = Math.max(...slopes.map(({ power }) => power));
  const roofs: Roof[] = [
    ...flats.map(({ label, peak, power }): Roof => {
      const start = slopes.length > 0 ? power - fastest : x[0];
      return { label, peak, isMemory: false, from: [start, power], to: [x[1], power] };
    }),
    ...slopes.map(({ label, peak, power }): Roof => {
      const end = Math.min(top - power, x[1]);
      return { label, peak, isMemory: true, from: [x[0], power + x[0]], to: [end, power + end] };
    }),
  ];
  return { x, y, roofs, dots };
}

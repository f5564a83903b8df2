import type { RowOf } from "../../api/types";
import { PS_PER_US } from "../../lib/format";
import { largest, sum } from "../../lib/numbers";
import type { Span } from "../../lib/span";

export const CAUSES = ["compute", "collective", "copy", "input", "launch", "compile", "host", "other"] as const;
export type Cause = (typeof CAUSES)[number];

/** A row of the `steps` table. */
export type StepRow = Record<`${Cause}_us`, number | null> &
  RowOf<"steps", "host" | "step" | "inferred" | "start_ps" | "duration_us", "rank"> & { outside_window?: boolean };

/** The mean of steps `first` to `last` over their hosts, in microseconds. */
export interface Bar {
  first: number;
  last: number;
  span: Span;
  duration: number;
  slowest: number;
  parts: [cause: Cause, duration: number][];
}

export function spanOfStep(row: StepRow): Span {
  return { start: row.start_ps, end: row.start_ps + row.duration_us * PS_PER_US };
}

export function meanBar(rows: StepRow[]): Bar {
  const least = (value: (row: StepRow) => number) => rows.reduce((low, row) => Math.min(low, value(row)), Infinity);
  const mean = (value: (row: StepRow) => number) => sum(rows, value) / rows.length;
  const parts = CAUSES.map((cause): [Cause, number] => [cause, mean((row) => row[`${cause}_us`] ?? 0)]);
  return {
    first: least((row) => row.step),
    last: largest(rows, (row) => row.step),
    span: { start: least((row) => row.start_ps), end: largest(rows, (row) => spanOfStep(row).end) },
    duration: mean((row) => row.duration_us),
    slowest: largest(rows, (row) => row.duration_us),
    parts: parts.filter(([, duration]) => duration > 0),
  };
}

/** The steps whose ops were recorded, since the others' causes are unknown; or all, if there are none. */
export function explainedSteps(rows: StepRow[]): StepRow[] {
  const inside = rows.filter((row) => !row.outside_window);
  return inside.length > 0 ? inside : rows;
}

/** The same step of every host, in order. A host that uses a number twice ran two steps. */
function acrossHosts(rows: StepRow[]): StepRow[][] {
  const repeats = new Map<string, number>();
  const steps = new Map<string, [StepRow, ...StepRow[]]>();
  for (const row of rows) {
    const own = `${row.step} ${row.rank} ${row.host}`;
    const repeat = repeats.get(own) ?? 0;
    repeats.set(own, repeat + 1);
    const key = `${row.step} ${repeat}`;
    const same = steps.get(key);
    if (same) same.push(row);
    else steps.set(key, [row]);
  }
  return [...steps.values()].sort(([a], [b]) => a.step - b.step);
}

/** A bar for each step, or for each few of them if there are more than `most`. */
export function stepBars(rows: StepRow[], most: number): Bar[] {
  const steps = acrossHosts(rows);
  const size = Math.ceil(steps.length / most);
  return Array.from({ length: Math.ceil(steps.length / size) }, (_, i) =>
    meanBar(steps.slice(i * size, (i + 1) * size).flat()),
  );
}

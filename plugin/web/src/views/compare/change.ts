import { plainRow } from "../ops/rows";
import { growTree, type OpNode } from "../ops/tree";

/** What each of a comparison's tables of times has. */
export interface Change {
  base_us: number;
  new_us: number;
  change_us: number;
  change_percent: number | null;
  noise_us: number | null;
  significant: boolean | null;
}

export interface ItemChange extends Change {
  what: "op" | "kernel" | "event";
  side: "host" | "device";
  name: string;
}

export interface ChangeTree {
  /** A node's time is both runs' together, so that what has gone still has a width. */
  root: OpNode;
  timesOf: (node: OpNode) => { base: number; new: number };
}

/** Groups by name scope. */
export function changeTree(items: readonly ItemChange[]): ChangeTree {
  const grow = (time: (item: ItemChange) => number) => {
    const rows = items.map((item) => plainRow(item.name, "other", 0, time(item)));
    return growTree(rows, "A mean step", ({ name }) => [name.split("/").slice(0, -1), name.split("/").at(-1) ?? ""]);
  };
  const base = grow((item) => item.base_us).nodes;
  const timesOf = (node: OpNode) => {
    const before = base.get(node.key)?.time_us ?? 0;
    return { base: before, new: Math.max(node.time_us - before, 0) };
  };
  return { root: grow((item) => item.base_us + item.new_us).root, timesOf };
}

/** Orange for slower and blue for faster, at full strength for twice or half. */
export function changeColor(before: number, after: number): string {
  const strength = Math.min(Math.abs(Math.log2(after / before)) || 0, 1);
  return `color-mix(in oklab, ${after > before ? "#ee8544" : "#5b9fe3"} ${Math.round(100 * strength)}%, #d5d9e0)`;
}

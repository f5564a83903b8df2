import type { RowOf } from "../../api/types";
import type { Side } from "../ops/rows";
import type { OpNode } from "../ops/tree";

/** A row of the `hierarchy` table. */
export type LayerRow = RowOf<
  "hierarchy",
  | "id"
  | "level"
  | "name"
  | "path"
  | "time_us"
  | "time_percent"
  | "forward_us"
  | "backward_us"
  | "update_us"
  | "other_us"
  | "count",
  | "parent_id"
  | "flops"
  | "moved_bytes"
  | "allocated_bytes"
  | "at_peak_bytes"
  | "kind"
  | "event"
  | "longest_start_ps"
  | "source"
> & { side: Side };

export type LayerNode = OpNode & LayerRow;

const TIMES = ["time_us", "time_percent", "forward_us", "backward_us", "update_us", "other_us", "count"] as const;

/** `rows` are of one side, each after its parent. Only those in `wanted` get a node, and those that lead to them. */
export function layerTree(rows: readonly LayerRow[], wanted: readonly LayerRow[]): OpNode {
  const kept = new Set<number | null>(wanted.map(({ id }) => id));
  for (const row of [...rows].reverse()) if (kept.has(row.id)) kept.add(row.parent_id);
  const sums = Object.fromEntries(TIMES.map((name) => [name, 0]));
  const root = { ...sums, key: "", name: "All layers", parent: null, depth: 0, children: [] } as unknown as LayerNode;
  const nodes = new Map<number | null, LayerNode>([[null, root]]);
  for (const row of rows) {
    const parent = nodes.get(row.parent_id);
    if (parent === root) for (const name of TIMES) root[name] += row[name];
    if (!parent || !kept.has(row.id)) continue;
    const node = { ...row, key: String(row.id), parent, depth: parent.depth + 1, children: [], op: null };
    nodes.set(row.id, node);
    parent.children.push(node);
  }
  return root;
}

/** An op's name after its layers, unless it has scopes of its own. */
export function inLayer(layer: string | null, op: string): string {
  return layer && !op.includes("/") && !layer.endsWith(op) ? `${layer}/${op}` : op;
}

import type { RowOf } from "../../api/types";
import { plainRow } from "../ops/rows";
import { growTree, type OpNode, type OpTree, pathTo } from "../ops/tree";

export type Language = "python" | "native";

/** A row of the `stacks` table. */
export type StackRow = RowOf<"stacks", "thread" | "count" | "estimated_us" | "stack"> & { language: Language };

/** Threads that do the same work, as a pool's do, fall together unless `byThread` puts each under a frame of its own. */
export function stackTree(rows: readonly StackRow[], byThread: boolean): OpTree {
  const samples = rows.map(({ thread, stack, language, count, estimated_us }) =>
    plainRow(
      byThread ? `${thread}\n${stack}` : stack,
      language === "python" ? "python" : "compute",
      count,
      estimated_us,
    ),
  );
  return growTree(samples, "All samples", (sample) => [sample.name.split("\n"), null]);
}

/** A deep stack's names would not fit in a URL, so a frame is named by its place among its siblings at each level. */
export function shortKey(node: OpNode): string {
  return pathTo(node)
    .flatMap((step) => step.parent?.children.indexOf(step) ?? [])
    .join(".");
}

/** Goes as far as the key still leads. */
export function nodeAt(root: OpNode, key: string): OpNode {
  let node = root;
  for (const place of key ? key.split(".") : []) {
    const child = node.children[Number(place)];
    if (!child) break;
    node = child;
  }
  return node;
}

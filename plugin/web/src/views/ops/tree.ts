import { type Order, sortRows } from "../../lib/table";
import type { ProfileRow } from "./rows";

export type Grouping = "program" | "category" | "scope";

/** An op, or a group with the sums of its ops. The fields with units are the tree's columns. */
export interface OpNode {
  /** Names the node by its path, so it holds across filters and reloads. */
  key: string;
  name: string;
  parent: OpNode | null;
  depth: number;
  children: OpNode[];
  /** The op itself, or for a group its costliest op. */
  op: ProfileRow | null;
  count: number;
  time_us: number;
  time_percent: number;
  flops: number | null;
  moved_bytes: number | null;
}

/** The names of an op's groups, outermost first, and then its own. */
function namesOf(row: ProfileRow, grouping: Grouping): string[] {
  if (grouping === "scope") {
    const scopes = `${row.scope ?? ""}/${row.op ?? ""}`.split("/").filter(Boolean);
    return row.op === row.name ? scopes : [...scopes, row.name];
  }
  const category = row.category ?? row.type ?? "uncategorized";
  return grouping === "program" && row.program ? [row.program, category, row.name] : [category, row.name];
}

function addKnown(a: number | null, b: number | null): number | null {
  return a === null ? b : a + (b ?? 0);
}

function newNode(key: string, name: string, parent: OpNode | null): OpNode {
  const depth = parent ? parent.depth + 1 : 0;
  const sums = { count: 0, time_us: 0, time_percent: 0, flops: null, moved_bytes: null };
  const node = { key, name, parent, depth, children: [], op: null, ...sums };
  parent?.children.push(node);
  return node;
}

export interface OpTree {
  root: OpNode;
  nodes: Map<string, OpNode>;
}

/** The groups that a row is in, outermost first, and its own name if it has a node apart from them. */
type Place = [groups: string[], own: string | null];

/** Groups ops by self time, so that nothing counts twice. */
export function buildTree(rows: readonly ProfileRow[], grouping: Grouping): OpTree {
  return growTree(rows, "All ops", (row) => {
    const names = namesOf(row, grouping);
    return [names.slice(0, -1), names.at(-1) ?? row.name];
  });
}

/** Children come largest first. */
export function growTree(rows: readonly ProfileRow[], title: string, placeOf: (row: ProfileRow) => Place): OpTree {
  const root = newNode("", title, null);
  const nodes = new Map([["", root]]);
  const childOf = (parent: OpNode, name: string, separator: string) => {
    const key = parent.key + separator + name;
    const child = nodes.get(key) ?? newNode(key, name, parent);
    nodes.set(key, child);
    return child;
  };
  for (const row of rows) {
    const [names, own] = placeOf(row);
    const group = names.reduce((parent, name) => childOf(parent, name, "\n"), root);
    // Another separator keeps an op apart from a group of the same name.
    for (let node: OpNode | null = own === null ? group : childOf(group, own, "\t"); node; node = node.parent) {
      if (!node.op || row.self_us > node.op.self_us) node.op = row;
      node.count += row.count;
      node.time_us += row.self_us;
      node.flops = addKnown(node.flops, row.flops);
      node.moved_bytes = addKnown(node.moved_bytes, row.moved_bytes);
    }
  }
  for (const node of nodes.values()) {
    node.time_percent = root.time_us > 0 ? (100 * node.time_us) / root.time_us : 0;
    node.children.sort((a, b) => b.time_us - a.time_us);
  }
  return { root, nodes };
}

/** From the root down to `node`. */
export function pathTo(node: OpNode): OpNode[] {
  return node.parent ? [...pathTo(node.parent), node] : [node];
}

/** The nodes below `top` that are in sight, in reading order. */
export function flatten(top: OpNode, isOpen: (node: OpNode) => boolean, order: Order | null): OpNode[] {
  return sortRows(top.children, order).flatMap((node) =>
    isOpen(node) ? [node, ...flatten(node, isOpen, order)] : node,
  );
}

export interface Frame {
  node: OpNode;
  /** As fractions of the graph's width. */
  left: number;
  width: number;
}

/** A flame graph of `top` under its ancestors, without the frames narrower than `least`. */
export function flameFrames(top: OpNode, least: number): Frame[] {
  const frames = pathTo(top).map((node) => ({ node, left: 0, width: 1 }));
  const addChildren = (parent: OpNode, start: number) => {
    let left = start;
    for (const node of parent.children) {
      const width = node.time_us / top.time_us;
      if (!(width >= least)) break;
      frames.push({ node, left, width });
      addChildren(node, left);
      left += width;
    }
  };
  addChildren(top, 0);
  return frames;
}

// Places a part of a program's graph, with dagre.
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel } from "@dagrejs/dagre";

/** An instruction, as `api/graph` gives it. */
export interface GraphNode {
  name: string;
  opcode: string;
  category: string;
  shape: string;
  text: string;
  op: string | null;
  source: string | null;
  flops: number | null;
  moved_bytes: number | null;
  count: number;
  self_us: number | null;
  fuses: boolean;
  is_root: boolean;
  parameter: number | null;
  /** The open fusion that it is part of. */
  inside: string | null;
  /** Its operands and users that are not drawn. */
  hidden: number;
  operands: string[];
  calls: string[];
}

export interface Box {
  node: GraphNode;
  /** An open fusion, whose parts lie within it. */
  isOpen: boolean;
  left: number;
  top: number;
  width: number;
  height: number;
}

export interface Drawing {
  boxes: Box[];
  /** As SVG paths. */
  edges: string[];
  width: number;
  height: number;
}

const SIZE = { width: 200, height: 54 };
const PART_SIZE = { width: 160, height: 40 };
/** An open fusion's name stands above its parts. */
const TITLE = 12;

/** Pairs of names. Those of an open fusion lead to its parameters, and from its root. */
export function edgesOf(nodes: readonly GraphNode[]): [from: string, to: string][] {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const open = new Set(nodes.map((node) => node.inside));
  const roots = new Map(nodes.filter((node) => node.inside && node.is_root).map((node) => [node.inside, node.name]));
  const sourcesOf = ({ name, inside, parameter, operands }: GraphNode) => {
    if (open.has(name)) return [];
    if (inside === null || parameter === null) return operands;
    return byName.get(inside)?.operands.slice(parameter, parameter + 1) ?? [];
  };
  return nodes.flatMap((node) =>
    [...new Set(sourcesOf(node))]
      .map((source) => roots.get(source) ?? source)
      .filter((source) => byName.has(source) && !open.has(source))
      .map((source): [string, string] => [source, node.name]),
  );
}

/** Rounds the corners of a line. */
function smooth(points: { x: number; y: number }[]): string {
  return points
    .map(({ x, y }, i) => {
      const next = points[i + 1];
      if (i === 0 || !next) return `${i ? "L" : "M"}${x} ${y}`;
      return `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
    })
    .join("");
}

export function layOut(given: readonly GraphNode[]): Drawing {
  const nodes = [...new Map(given.map((node) => [node.name, node])).values()];
  // dagre keeps nodes in plain objects, so it gets our own ids rather than a trace's names.
  const ids = new Map(nodes.map((node, i) => [node.name, `n${i}`]));
  const idOf = (name: string) => ids.get(name) ?? "";
  const open = new Set(nodes.map((node) => node.inside));
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ compound: true });
  graph.setGraph({ nodesep: 20, edgesep: 14, ranksep: 34, marginx: 16, marginy: 16 + TITLE });
  for (const node of nodes) graph.setNode(idOf(node.name), { ...(node.inside ? PART_SIZE : SIZE) });
  for (const { name, inside } of nodes) if (inside && !open.has(name)) graph.setParent(idOf(name), idOf(inside));
  for (const [from, to] of edgesOf(nodes)) graph.setEdge(idOf(from), idOf(to), {});
  layout(graph);
  const boxes = nodes.map((node) => {
    const { x = 0, y = 0, width, height } = graph.node(idOf(node.name));
    const isOpen = open.has(node.name);
    const title = isOpen ? TITLE : 0;
    return { node, isOpen, left: x - width / 2, top: y - height / 2 - title, width, height: height + title };
  });
  const { width = 0, height = 0 } = graph.graph();
  return { boxes, edges: graph.edges().map((edge) => smooth(graph.edge(edge).points ?? [])), width, height };
}

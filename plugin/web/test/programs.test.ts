import assert from "node:assert/strict";
import { test } from "node:test";
import { edgesOf, type GraphNode, layOut } from "../src/views/ops/graph-layout";
import { type Ceiling, plotRoofline, type RoofRow } from "../src/views/ops/roofline-plot";

function node(name: string, operands: string[], more: Partial<GraphNode> = {}): GraphNode {
  return { name, operands, inside: null, parameter: null, is_root: false, ...more } as GraphNode;
}

const NODES = [
  node("constructor", []),
  node("fusion", ["unseen", "constructor"]),
  node("p0", [], { inside: "fusion", parameter: 0 }),
  node("p1", [], { inside: "fusion", parameter: 1 }),
  node("add", ["p0", "p1", "p1"], { inside: "fusion", is_root: true }),
  node("user", ["fusion"]),
];

test("edges enter an open fusion at its parameters and leave it at its root", () => {
  assert.deepEqual(edgesOf(NODES).map(String), ["constructor,p1", "p0,add", "p1,add", "add,user"]);
});

test("a fusion's parts lie inside it, and values flow down", () => {
  const [source, fusion, , , add, user] = layOut(NODES).boxes;
  assert(source && fusion && add && user);
  assert(fusion.left < add.left && add.left + add.width < fusion.left + fusion.width);
  assert(source.top + source.height < fusion.top && fusion.top < add.top && fusion.top + fusion.height < user.top);
});

test("a cycle is laid out too", () => {
  assert.equal(layOut([node("a", ["b", "a"]), node("b", ["a"])]).edges.length, 3);
});

test("slopes meet the highest flat line at their ridge, and equal peaks share a line", () => {
  const ceilings = [
    { name: "fp16", peak_flops: 1e14 },
    { name: "bf16", peak_flops: 1e14 },
    { name: "fp32", peak_flops: 1e13 },
    { name: "main memory", peak_bytes_per_second: 1e12 },
  ].map(
    (ceiling): Ceiling => ({ device: "", source: null, peak_flops: null, peak_bytes_per_second: null, ...ceiling }),
  );
  const rows = [
    { intensity: 10, achieved_flops: 1e12 },
    { intensity: 0, achieved_flops: 0 },
  ] as RoofRow[];
  const { roofs, dots } = plotRoofline(rows, ceilings);
  const corners = roofs.map(({ label, isMemory, from, to }) => [label, isMemory ? to : from]);
  assert.deepEqual(corners, [
    ["fp16, bf16", [2, 14]],
    ["fp32", [1, 13]],
    ["main memory", [2, 14]],
  ]);
  assert.deepEqual(
    dots.map(({ at }) => at),
    [[1, 12]],
  );
});

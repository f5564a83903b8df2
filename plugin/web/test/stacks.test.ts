import assert from "node:assert/strict";
import { test } from "node:test";
import { nodeAt, type StackRow, shortKey, stackTree } from "../src/views/stacks/tree";

const row = (thread: string, stack: string, estimated_us: number): StackRow => ({
  language: "native",
  thread,
  count: 1,
  estimated_us,
  stack,
});
const rows = [
  row("a", "main\nload", 10),
  row("a", "main\ntrain", 30),
  row("b", "main\ntrain", 40),
  row("b", "main", 20),
];

test("a frame has its own samples and its callees'", () => {
  const main = nodeAt(stackTree(rows, false).root, "0");
  assert.deepEqual(
    [main.time_us, ...main.children.map((node) => [node.name, node.time_us])],
    [100, ["train", 70], ["load", 10]],
  );
});

test("a short key leads back to its frame, or as near as it can", () => {
  const { root, nodes } = stackTree(rows, true);
  for (const node of nodes.values()) assert.equal(nodeAt(root, shortKey(node)), node);
  assert.equal(nodeAt(root, "1.7.0").name, "a");
});

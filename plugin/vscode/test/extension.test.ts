import assert from "node:assert/strict";
import { test } from "node:test";
import { failureHtml, pageHtml } from "../src/html";
import { readMessage } from "../src/messages";
import { movedLines } from "../src/moved-lines";

test("lines follow edits, and a changed one is nowhere", () => {
  const moved = movedLines("a\nb\nc\nd", "new\r\na\r\nB\r\nif x:\r\n  c\r\nd");
  assert.deepEqual(Object.fromEntries(moved), { 1: 2, 3: 5, 4: 6 });
});

test("a rewritten file has none of its lines", () => {
  const file = (word: string) => Array.from({ length: 5000 }, (_, i) => word + i).join("\n");
  assert.equal(movedLines(`same\n${file("a")}`, `same\n${file("b")}`).size, 0);
  assert.equal(movedLines(file("a"), `new\n${file("a")}`).get(5000), 5001);
});

test("only known messages are read, and only their text", () => {
  for (const data of [null, "source", { type: "open", at: "a.py:1" }, { type: "source", at: ["a.py:1"] }]) {
    assert.equal(readMessage(data), undefined);
  }
  assert.deepEqual(readMessage({ type: "choice", run: "a", steps: {}, name: "events" }), {
    type: "choice",
    choice: { run: "a", hosts: "", steps: "" },
    version: "",
  });
});

test("paths, runs and errors stay text", () => {
  const hostile = '"></script><img src=x>';
  const saved = { path: hostile, choice: { run: hostile, hosts: "", steps: "" } };
  for (const html of [failureHtml(hostile, saved), pageHtml(new URL("http://127.0.0.1:1/a/"), saved)]) {
    assert.doesNotMatch(html, /<img|"><\/script>/);
  }
});

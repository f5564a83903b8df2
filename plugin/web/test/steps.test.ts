import assert from "node:assert/strict";
import { test } from "node:test";
import { spanOfSteps } from "../src/lib/steps";
import { explainedSteps, type StepRow, stepBars } from "../src/views/overview/step-bars";

function step(number: number, host: string, compute: number, input: number): StepRow {
  const rest = { collective_us: 0, copy_us: 0, launch_us: null, compile_us: 0, host_us: 0, other_us: 0 };
  const times = { start_ps: number * 1e8, duration_us: compute + input, compute_us: compute, input_us: input };
  return { host, rank: null, step: number, inferred: false, ...times, ...rest };
}

test("a step's bar is the mean of its hosts", () => {
  const parts = [
    ["compute", 20],
    ["input", 5],
  ];
  assert.deepEqual(stepBars([step(4, "a", 10, 0), step(4, "b", 30, 10)], 100), [
    { first: 4, last: 4, span: { start: 4e8, end: 4.4e8 }, duration: 25, slowest: 40, parts },
  ]);
});

test("a number that one host uses twice gets two bars", () => {
  assert.deepEqual(
    stepBars([step(0, "a", 10, 0), step(0, "a", 30, 0)], 100).map((bar) => bar.duration),
    [10, 30],
  );
});

test("a hundred thousand steps share bars, and the one slow step still shows", () => {
  const rows = Array.from({ length: 100_000 }, (_, i) => step(i, "a", i === 54_321 ? 90 : 1, 0));
  const bars = stepBars(rows, 100);
  assert.equal(bars.length, 100);
  assert.deepEqual(
    bars.filter((bar) => bar.slowest === 90).map((bar) => [bar.first, bar.last]),
    [[54_000, 54_999]],
  );
});

test("a list of steps spans those it names", () => {
  const steps = [3, 4, 5, 6].map((n) => ({
    host: "a",
    step: n,
    name: "",
    inferred: false,
    start_ps: n,
    end_ps: n + 1,
  }));
  assert.deepEqual(spanOfSteps(steps, "0-3,5"), { start: 3, end: 6 });
  for (const text of ["", "7", "4-", "x", "5-4"]) assert.equal(spanOfSteps(steps, text), null);
});

test("steps outside the framework's windows are left out of the mean, unless there are no others", () => {
  const [inside, outside] = [step(0, "a", 10, 0), { ...step(1, "a", 0, 0), outside_window: true }];
  assert.deepEqual(explainedSteps([inside, outside]), [inside]);
  assert.deepEqual(explainedSteps([outside]), [outside]);
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { fits, inkOn, toPalette } from "../src/lib/palette";

function* words(letters: string, longest: number): Generator<string> {
  yield "";
  if (longest > 0) for (const rest of words(letters, longest - 1)) for (const letter of letters) yield letter + rest;
}

test("a pattern fits what the same regular expression matches", () => {
  for (const pattern of words("ab*", 5)) {
    const expression = new RegExp(`^${pattern.replaceAll("*", ".*")}$`);
    for (const text of words("ab", 5)) assert.equal(fits(pattern, text), expression.test(text), `${pattern} ${text}`);
  }
});

test("a name comes before the longest pattern, and that before the kind", () => {
  const palette = toPalette({
    kind_colours: [["compute", "kind"]],
    name_colours: [["sgemm_nn", "name"]],
    pattern_colours: [
      ["*gemm*", "short"],
      ["*SGEMM*", "long"],
    ],
  });
  const colors = ["sgemm_nn", "sgemm_nt", "hGemm", "relu"].map((label) => palette("compute", label));
  assert.deepEqual(colors, ["name", "long", "short", "kind"]);
  assert.equal(palette("copy", "memcpy"), undefined);
});

test("text is light on a dark colour only", () => {
  assert.deepEqual(["#000080", "#ffff00"].map(inkOn), ["#ffffff", "#14181f"]);
});

// Where links lead, as patches to the URL.
import type { Span } from "../lib/span";
import type { Patch } from "./url";

const NO_FOCUS = {
  from: null,
  to: null,
  event: null,
  range: null,
  tracks: null,
  at: null,
  find: null,
  exact: null,
  seek: null,
};
const NO_NODE = { node: null, space: null, "graph.open": null, "graph.picked": null };

/** Row ids and step numbers mean nothing in another run. */
export function toRun(run: string): Patch {
  const ofOneRun = [
    "hosts",
    "steps",
    "band",
    "pins",
    "folds",
    "allocator",
    "focus",
    "stacks.focus",
    "op",
    "program",
    "faster",
    "base",
    "compare.focus",
    "compare.slow",
  ];
  return {
    ...NO_FOCUS,
    ...NO_NODE,
    list: null,
    request: null,
    source: null,
    "layers.focus": null,
    ...Object.fromEntries(ofOneRun.map((key) => [key, null])),
    run,
  };
}

export function toSlowSteps(): Patch {
  return { view: "compare", "compare.slow": "1", "compare.focus": null, steps: null };
}

export function toSteps(steps: string): Patch {
  return { steps, from: null, to: null };
}

export function toTimeline(): Patch {
  return { ...NO_FOCUS, view: "timeline" };
}

/** The events of this name, op or op type. */
export function toEvents(name: string): Patch {
  return { ...toTimeline(), find: name, exact: 1 };
}

/** The first event of this name from the time `start` on. */
export function toEventAt(name: string, start: number): Patch {
  return { ...toEvents(name), seek: start };
}

/** A line of the user's code, spelt as the trace does. */
export function toSource(place: string): Patch {
  return { view: "ops", "ops.as": "source", source: place };
}

export function toProgram(program: string): Patch {
  return { ...NO_NODE, program };
}

/** An instruction in its program's graph. */
export function toInstruction(program: string, node: string): Patch {
  return { ...toProgram(program), view: "ops", "ops.as": "graph", node };
}

export function toSpan({ start, end }: Span): Patch {
  const margin = (end - start) * 0.03;
  return { ...toTimeline(), from: Math.floor(start - margin), to: Math.ceil(end + margin) };
}

/** A marked moment, with `reach` of context on each side. */
export function toMoment(time: number, reach: number): Patch {
  return { ...toSpan({ start: time - reach, end: time + reach }), at: Math.round(time) };
}

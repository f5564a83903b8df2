// Two timelines that share one window, which counts from a moment of each.
import type { Step } from "../../api/types";
import type { Span } from "../../lib/span";
import type { UrlState } from "../../state/url";

export function shifted({ start, end }: Span, by: number): Span {
  return { start: start + by, end: end + by };
}

/** Those of the first host that has any. */
export function stepsToOffer(steps: Step[]): Step[] {
  return steps.filter(({ host }) => host === steps[0]?.host);
}

/** The one of median length, which is neither a warm-up nor a hiccup. */
export function typicalStep(steps: Step[]): Step | undefined {
  const byLength = [...steps].sort((a, b) => a.end_ps - a.start_ps - (b.end_ps - b.start_ps));
  return byLength[Math.floor((steps.length - 1) / 2)];
}

/** One timeline's view of the URL: the shared window, at first `length` from `origin`, and other keys of its own. */
export function pairedState(url: UrlState, half: string, origin: number, length: number): UrlState {
  const home: Record<string, number> = { from: -0.02 * length, to: 1.02 * length };
  const keyOf = (key: string) => (key in home ? `pair.${key}` : `pair.${half}.${key}`);
  return {
    param: (key) => (key in home ? String(origin + Number(url.param(keyOf(key)) || home[key])) : url.param(keyOf(key))),
    update: (patch) =>
      url.update(
        Object.fromEntries(
          Object.entries(patch).map(([key, value]) => [keyOf(key), key in home ? Number(value) - origin : value]),
        ),
      ),
  };
}

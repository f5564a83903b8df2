// All state that outlives a glance is in the query string, one signal a key.
import { batch, type Signal, signal } from "@preact/signals";
import { outer } from "./frame";

/** New values by key; null, undefined or "" removes the key. */
export type Patch = Record<string, string | number | null | undefined>;

/** For a part of the page that may be shown twice, each with keys of its own. */
export interface UrlState {
  param(key: string): string;
  update(patch: Patch): void;
}

const signals = new Map<string, Signal<string>>();

function signalOf(key: string): Signal<string> {
  let found = signals.get(key);
  if (!found) {
    found = signal(new URLSearchParams(outer.location.search).get(key) ?? "");
    signals.set(key, found);
  }
  return found;
}

/** The value of `key`, or "". A component or effect that reads it runs again when it changes. */
export function param(key: string): string {
  return signalOf(key).value;
}

/** All of the page's own state. */
export function held(): Patch {
  return Object.fromEntries([...signals].map(([key, value]) => [key, value.peek()]));
}

/** The address of the present state with `patch` applied. TensorBoard's own parameters and its hash stay. */
export function href(patch: Patch = {}): string {
  const url = new URL(outer.location.href);
  for (const [key, value] of Object.entries({ ...held(), ...patch })) {
    if (value == null || value === "") url.searchParams.delete(key);
    else url.searchParams.set(key, String(value));
  }
  return url.href;
}

function commit(method: "pushState" | "replaceState", patch: Patch): void {
  // TensorBoard's router keeps its own data in the history entry.
  outer.history[method](outer.history.state, "", href(patch));
  batch(() => {
    for (const [key, value] of Object.entries(patch)) signalOf(key).value = String(value ?? "");
  });
}

/** Changes the state in place. */
export function update(patch: Patch): void {
  commit("replaceState", patch);
}

/** Changes the state so that the browser's Back undoes it. */
export function navigate(patch: Patch): void {
  commit("pushState", patch);
}

outer.addEventListener("popstate", () => {
  const query = new URLSearchParams(outer.location.search);
  batch(() => {
    for (const [key, value] of signals) value.value = query.get(key) ?? "";
  });
});

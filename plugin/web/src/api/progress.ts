import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { apiUrl, getJson } from "./client";

const POLL_MS = 500;

const line = signal("");
let watchers = 0;
let isPolling = false;

async function poll(): Promise<void> {
  isPolling = true;
  for (;;) {
    await new Promise((resume) => setTimeout(resume, POLL_MS));
    if (!watchers) break;
    line.value = await getJson<string>(apiUrl("progress")).catch(() => "");
  }
  line.value = "";
  isPolling = false;
}

/** How far the server has come with slow work, such as fetching from a store. Empty if there is none. */
export function useProgress(): string {
  useEffect(() => {
    watchers++;
    if (!isPolling) poll();
    return () => watchers--;
  }, []);
  return line.value;
}

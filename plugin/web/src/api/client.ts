import { signal } from "@preact/signals";
import { param } from "../state/url";

export type Params = Record<string, string | number | null | undefined>;

/** The address of a route, relative to the page. Empty parameters are left out. */
export function apiUrl(route: string, params: Params = {}): string {
  const query = new URLSearchParams();
  // Of a run that was read as summaries, the server loads the chosen hosts. Only `run` is always about them all.
  const all = params.run && route !== "run" ? { load: param("hosts"), ...params } : params;
  for (const [key, value] of Object.entries(all)) if (value != null && value !== "") query.set(key, String(value));
  return `api/${route}?${query}`;
}

const NOT_YET = 202;

/** One for each request that waits for its run to be read. */
export const readings = signal<{ run: string; progress: string; id: symbol }[]>([]);

async function fetchWhenRead(url: string, init: RequestInit): Promise<Response> {
  const id = Symbol();
  const others = () => readings.peek().filter((reading) => reading.id !== id);
  try {
    for (;;) {
      const response = await fetch(url, { ...init, headers: { Prefer: "respond-async" } });
      if (response.status !== NOT_YET) return response;
      const { run, progress } = await response.json();
      readings.value = [...others(), { run, progress, id }];
    }
  } finally {
    if (others().length < readings.peek().length) readings.value = others();
  }
}

/** Fetches `url`, and throws the server's own message if it refuses. */
export async function request(url: string, signal?: AbortSignal, init?: RequestInit): Promise<Response> {
  const response = await fetchWhenRead(url, { ...init, signal }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Error(body?.error ?? `The server answered ${response.status} ${response.statusText}.`);
}

// Integers past 2^53 arrive as strings. As times they lose a few picoseconds in a double, which no view shows.
const LONG_INTEGER = /"-?\d{16,}"/;

function reviveTime(key: string, value: unknown): unknown {
  return typeof value === "string" && key.endsWith("_ps") ? Number(value) : value;
}

export async function getJson<T>(url: string, signal?: AbortSignal): Promise<T> {
  const text = await (await request(url, signal)).text();
  return JSON.parse(text, LONG_INTEGER.test(text) ? reviveTime : undefined);
}

/** For a route that writes. */
export async function post<T = unknown>(route: string, params: Params, body?: BodyInit): Promise<T> {
  return (await request(apiUrl(route, params), undefined, { method: "POST", body })).json();
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

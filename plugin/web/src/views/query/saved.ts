// Saved queries live in this browser, as {"version": 1, "queries": [{"name", "sql"}]}.
import { signal } from "@preact/signals";

export interface NamedQuery {
  name: string;
  sql: string;
}

const KEY = "xplainer.queries";

function stored(): NamedQuery[] {
  try {
    const { queries } = JSON.parse(localStorage.getItem(KEY) ?? "{}");
    return queries.filter((query: NamedQuery) => typeof query.name === "string" && typeof query.sql === "string");
  } catch {
    return [];
  }
}

export const savedQueries = signal(stored());

/** Replaces the query of this name, or with no `sql` removes it. Throws if the browser keeps nothing. */
export function saveQuery(name: string, sql?: string): void {
  // Read again, since another tab may have saved one.
  const queries = [...stored().filter((query) => query.name !== name), ...(sql ? [{ name, sql }] : [])];
  localStorage.setItem(KEY, JSON.stringify({ version: 1, queries }));
  savedQueries.value = queries;
}

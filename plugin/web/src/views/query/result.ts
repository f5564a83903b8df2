import type { Cell, Column } from "../../api/types";
import { PS_PER_US } from "../../lib/format";
import type { Span } from "../../lib/span";
import type { Table } from "../../lib/table";

export interface QueryReply {
  columns: string[];
  rows: Cell[][];
  is_cut: boolean;
}

export type Row = Record<string, Cell>;

/** A join may give two columns one name. */
function distinct(names: string[]): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    let own = name;
    for (let number = 2; taken.has(own); number++) own = `${number}:${name}`;
    taken.add(own);
    return own;
  });
}

/** Long times arrive as strings. */
function asCell(cell: Cell | undefined, name: string): Cell {
  return typeof cell === "string" && name.endsWith("_ps") && /^-?\d+$/.test(cell) ? Number(cell) : (cell ?? null);
}

/** SQL's columns have no types, so one is numeric if all of its cells are. */
export function toResult(reply: QueryReply): Table<Row> {
  const names = distinct(reply.columns);
  const rows = reply.rows.map(
    (cells): Row => Object.fromEntries(names.map((name, i) => [name, asCell(cells[i], name)])),
  );
  const typeOf = (name: string) =>
    rows.every((row) => row[name] === null || typeof row[name] === "number") ? "real" : "text";
  const columns = names.map((name): Column => ({ name, type: typeOf(name), help: name }));
  return { name: "query", columns, rows, note: "The query gave no rows." };
}

/** The time that a row is about, if its columns say. */
export function spanOf(row: Row): Span | null {
  const number = (name: string) => (typeof row[name] === "number" ? row[name] : null);
  const start = number("start_ps") ?? number("time_ps");
  if (start === null) return null;
  return { start, end: start + (number("duration_ps") ?? (number("duration_us") ?? 0) * PS_PER_US) };
}

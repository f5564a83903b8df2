import type { Cell, Column } from "../api/types";
import { cellOf } from "./table";

function field(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  // Names come from other people's traces, and a spreadsheet would run one that looks like a formula.
  // The server's base/csv_writer.c has the same rule.
  const text = /^\s*[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function toCsv(columns: Column[], rows: readonly unknown[]): string {
  const names = columns.map((column) => column.name);
  const lines = [names, ...rows.map((row) => names.map((name) => cellOf(row, name)))];
  return lines.map((cells) => `${cells.map(field).join(",")}\r\n`).join("");
}

import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Column } from "../api/types";
import { toCsv } from "../lib/csv";
import { formatNumber, plural } from "../lib/format";
import { cellOf, filterRows, sortRows, type Table } from "../lib/table";
import { param, update } from "../state/url";
import { Grid, orderOf, type Renderers } from "./grid";
import { Icon } from "./icon";
import { Note } from "./note";

function download(name: string, text: string): void {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.click();
  URL.revokeObjectURL(link.href);
}

/** The rows of `table` that pass its filter box. */
export function useFiltered<R>(table: Table<R>): readonly R[] {
  const filter = param(`${table.name}.filter`);
  return useMemo(() => filterRows(table.rows, table.columns, filter), [table, filter]);
}

/** The filter box, the row count and the export of `rows`, which are those of `table` now shown. */
export function TableTools<R>(props: { table: Table<R>; rows: readonly R[]; children?: ComponentChildren }) {
  const { table, rows, children } = props;
  const key = `${table.name}.filter`;
  return (
    <div class="table-tools">
      <input
        type="search"
        placeholder="Filter"
        aria-label={`Filter ${table.name}`}
        value={param(key)}
        onInput={(event) => update({ [key]: event.currentTarget.value })}
      />
      <span class="hint">
        {rows.length < table.rows.length && `${formatNumber(rows.length)} of `}
        {plural(table.rows.length, "row")}
      </span>
      {children}
      <button type="button" onClick={() => download(`${table.name}.csv`, toCsv(table.columns, rows))}>
        <Icon name="download" /> CSV
      </button>
    </div>
  );
}

/** The columns worth their width: not those that are unknown throughout. */
export function knownColumns(columns: Column[], rows: readonly unknown[]): Column[] {
  return columns.filter(({ name }) => rows.some((row) => cellOf(row, name) !== null));
}

interface Props<R> {
  table: Table<R>;
  /** Columns that only the export holds. */
  hide?: string[];
  wide?: string;
  roomy?: string[];
  narrow?: string[];
  render?: Renderers<R>;
}

export function DataTable<R>({ table, hide = [], wide = "name", narrow, roomy, render }: Props<R>) {
  const filtered = useFiltered(table);
  const order = orderOf(table.name);
  const rows = useMemo(() => sortRows(filtered, order), [filtered, order?.column, order?.descending]);
  const known = useMemo(() => knownColumns(table.columns, table.rows), [table]);
  if (table.rows.length === 0) return <Note text={table.note} />;
  const columns = table.columns.filter(
    (column) => column.name === wide || (known.includes(column) && !hide.includes(column.name)),
  );
  return (
    <div class="data-table">
      <TableTools table={table} rows={rows} />
      <Grid id={table.name} columns={columns} rows={rows} render={render} wide={wide} narrow={narrow} roomy={roomy} />
    </div>
  );
}

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Column } from "../api/types";
import { columnTitle, formatValue } from "../lib/format";
import { largest, sum } from "../lib/numbers";
import { scrollWindow } from "../lib/scroll-window";
import { cellOf, isNumeric, type Order, parseOrder } from "../lib/table";
import { param, update } from "../state/url";
import { KindLabel } from "./swatch";
import { useSize } from "./use-size";
import "./grid.css";

const ROW_HEIGHT = 28;
const NARROWEST_WIDE = 220;
const NARROW = 68;
const ROOMY = 210;

const SAMPLED_ROWS = 200;

// Of cells that a renderer fills, as with a bar beside the number.
const WIDTHS: Partial<Record<string, number>> = {
  time_percent: 160,
  wait_percent: 150,
  allocated_bytes: 150,
  what: 72,
  pass: 80,
};

/** By column name, what to show in place of a cell's plain text. */
export type Renderers<R> = Partial<Record<string, (row: R, text: string) => ComponentChildren>>;

interface Props<R> {
  id: string;
  columns: Column[];
  rows: readonly R[];
  render?: Renderers<R>;
  /** The column that takes the spare width. */
  wide: string;
  /** Columns of short numbers, too many to be as wide as their headings. */
  narrow?: string[];
  /** Columns of text that is of no use when cut. */
  roomy?: string[];
}

export function orderOf(id: string): Order | null {
  return parseOrder(param(`${id}.sort`));
}

function sampleOf<R>(rows: readonly R[]): readonly R[] {
  if (rows.length <= SAMPLED_ROWS) return rows;
  return Array.from(
    { length: SAMPLED_ROWS },
    (_, i) => rows[Math.round((i * (rows.length - 1)) / (SAMPLED_ROWS - 1))] as R,
  );
}

/** An estimate, in pixels, that errs on the wide side. */
function textWidth(text: string): number {
  return (
    7.3 * text.length + 3 * (text.match(/[A-Zmw%]/g)?.length ?? 0) + 7 * (text.match(/[\u1100-\uffff]/g)?.length ?? 0)
  );
}

const SIGN_WIDTH = 10;

/** A number that is cut would mislead, so it gets what it needs. Text gets no more than it needs. */
function widthOf(column: Column, sample: readonly unknown[], isRendered: boolean): number {
  if (column.name === "kind") return 104;
  const heading = Math.max(columnTitle(column.name).length * 7 + 34, textWidth(columnTitle(column.name)) + 24);
  const needed = largest(sample, (row) => textWidth(formatValue(column.name, cellOf(row, column.name)))) + 18;
  const isWhole = sample.length < SAMPLED_ROWS && !isRendered;
  const usual =
    column.type === "text"
      ? Math.min(isWhole ? needed : 140, 140)
      : Math.max(needed + (isRendered ? SIGN_WIDTH : 0), 76);
  return (isRendered && WIDTHS[column.name]) || Math.max(usual, heading);
}

function Heading({ id, column, isNarrow }: { id: string; column: Column; isNarrow: boolean }) {
  const order = orderOf(id);
  const sorted = order?.column === column.name ? order : null;
  const descending = sorted ? !sorted.descending : isNumeric(column);
  return (
    <th
      class={isNumeric(column) ? "number" : undefined}
      aria-sort={sorted ? (sorted.descending ? "descending" : "ascending") : undefined}
    >
      <button
        type="button"
        class={isNarrow ? "narrow" : undefined}
        title={column.help}
        onClick={() => update({ [`${id}.sort`]: (descending ? "-" : "") + column.name })}
      >
        {columnTitle(column.name)}
      </button>
    </th>
  );
}

function GridCell<R>({ row, column, render }: { row: R; column: Column; render?: Renderers<R> }) {
  const text = formatValue(column.name, cellOf(row, column.name));
  const plain = column.name === "kind" && text ? <KindLabel kind={text} /> : text;
  return (
    <td class={isNumeric(column) ? "number" : undefined} title={String(cellOf(row, column.name) ?? "")}>
      {render?.[column.name]?.(row, text) ?? plain}
    </td>
  );
}

/** Rows under headings that set their order. Only those in sight are in the document. */
export function Grid<R>({ id, columns, rows, render, wide, narrow = [], roomy = [] }: Props<R>) {
  const scroller = useRef<HTMLDivElement>(null);
  const [scrollTop, setScrollTop] = useState(0);
  // A new order or filter is read from its first row.
  useLayoutEffect(() => {
    scroller.current?.scrollTo({ top: 0 });
  }, [param(`${id}.sort`), param(`${id}.filter`)]);
  const height = useSize(scroller).height - ROW_HEIGHT;
  const { first, last, above, below } = scrollWindow(rows.length, ROW_HEIGHT, height, scrollTop);
  const widths = useMemo(() => {
    const sample = sampleOf(rows);
    return new Map(columns.map((column) => [column, widthOf(column, sample, Boolean(render?.[column.name]))]));
  }, [rows, columns, render]);
  const width = (column: Column) => {
    if (narrow.includes(column.name)) return NARROW;
    return roomy.includes(column.name) ? ROOMY : (widths.get(column) ?? 0);
  };
  const minWidth = sum(columns, (column) => (column.name === wide ? NARROWEST_WIDE : width(column)));
  return (
    <div class="grid" ref={scroller} onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}>
      <table aria-rowcount={rows.length + 1} style={{ minWidth, marginBottom: below }}>
        <colgroup>
          {columns.map((column) => (
            <col key={column.name} style={{ width: column.name === wide ? undefined : width(column) }} />
          ))}
        </colgroup>
        <thead>
          <tr>
            {columns.map((column) => (
              <Heading key={column.name} id={id} column={column} isNarrow={narrow.includes(column.name)} />
            ))}
          </tr>
        </thead>
        <tbody style={{ "--above": `${above}px` }}>
          {rows.slice(first, last).map((row, i) => (
            <tr key={first + i} aria-rowindex={first + i + 2}>
              {columns.map((column) => (
                <GridCell key={column.name} row={row} column={column} render={render} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

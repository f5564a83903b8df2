import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { RowOf } from "../../api/types";
import { formatBytes, formatMicros } from "../../lib/format";
import { largest } from "../../lib/numbers";
import { scrollWindow } from "../../lib/scroll-window";
import { useSize } from "../../widgets/use-size";
import { tokenLines } from "./highlight";

const LINE_HEIGHT = 20;

/** A row of the `lines` table. */
export type LineRow = RowOf<
  "lines",
  never,
  "file" | "line" | "function" | "time_us" | "allocated_bytes" | "path" | "code"
>;

interface Props {
  path: string;
  text: string;
  /** Those of this file, largest first. */
  rows: LineRow[];
  current: number;
  onPick: (row: LineRow) => void;
}

/** A file, with time and memory beside its lines. Only those in sight are in the document. */
export function Listing({ path, text, rows, current, onPick }: Props) {
  const lines = useMemo(() => tokenLines(path, text), [path, text]);
  // Two tracers may spell one file in two ways. What they measure overlaps, so the larger stands.
  const byLine = useMemo(() => new Map([...rows].reverse().map((row) => [row.line, row])), [rows]);
  const most = largest(rows, (row) => row.time_us ?? 0);
  const hasMemory = rows.some((row) => row.allocated_bytes);

  const scroller = useRef<HTMLDivElement>(null);
  const [scrollTop, setScrollTop] = useState(0);
  const { height } = useSize(scroller);
  const { first, last, above, below } = scrollWindow(lines.length, LINE_HEIGHT, height, scrollTop);
  useLayoutEffect(() => {
    const top = (current - 1) * LINE_HEIGHT;
    const isInSight = top >= scrollTop && top + LINE_HEIGHT <= scrollTop + height;
    if (height > 0 && !isInSight) scroller.current?.scrollTo({ top: top - height / 3 });
  }, [path, current, height]);

  return (
    <div class="listing" ref={scroller} onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}>
      <ol style={{ paddingTop: above, paddingBottom: below }} aria-label={path}>
        {lines.slice(first, last).map((tokens, i) => {
          const number = first + i + 1;
          const row = byLine.get(number);
          return (
            <li key={number} aria-current={number === current} style={{ "--share": (row?.time_us ?? 0) / (most || 1) }}>
              {row ? (
                <button type="button" class="plain cost" onClick={() => onPick(row)}>
                  {row.time_us === null ? "–" : formatMicros(row.time_us)}
                </button>
              ) : (
                <span class="cost" />
              )}
              {hasMemory && <span class="bytes">{row?.allocated_bytes ? formatBytes(row.allocated_bytes) : ""}</span>}
              <span class="line-number">{number}</span>
              <code>{tokens.map(([piece, classes]) => (classes ? <span class={classes}>{piece}</span> : piece))}</code>
            </li>
          );
        })}
      </ol>
    </div>
  );
}

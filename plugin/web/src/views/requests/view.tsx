import { useRun, useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { formatMicros, formatPercent, PS_PER_US, plural } from "../../lib/format";
import { sum } from "../../lib/numbers";
import type { Table } from "../../lib/table";
import { toSpan } from "../../state/links";
import { param } from "../../state/url";
import { Card } from "../../widgets/card";
import { DataTable } from "../../widgets/data-table";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { Follow } from "./follow";
import { LatencyFigures, type LatencyRow, Percentiles } from "./latency";
import { type Split, toRequest } from "./parts";

type BatchRow = RowOf<"batches", "start_ps" | "duration_us", "delay_us" | "size" | "padding">;

function describeBatches(rows: BatchRow[]): string {
  const known = (column: keyof BatchRow) => rows.filter((row) => row[column] !== null);
  const total = (column: keyof BatchRow, of = known(column)) => sum(of, (row) => row[column] ?? 0);
  const [sized, padded, delayed] = [known("size"), known("padding"), known("delay_us")];
  const facts = [
    sized.length && `${plural(Number((total("size") / sized.length).toFixed(1)), "row")} on average`,
    padded.length &&
      `${formatPercent((100 * total("padding")) / (total("size", padded) + total("padding")) || 0)} padding`,
    delayed.length && `a mean delay of ${formatMicros(total("delay_us") / delayed.length)}`,
  ];
  return facts.filter(Boolean).join(", ");
}

function Served({ latency }: { latency: Table<LatencyRow> }) {
  const requests = useTable<Split>("requests");
  const batches = useTable<BatchRow>("batches");
  const oneModel = latency.rows.every((row) => row.model === null);
  const hide = ["event_id", "rank", ...(oneModel ? ["model"] : []), ...(useRun().hosts.length === 1 ? ["host"] : [])];
  const picked = requests.data?.rows.find((row) => String(row.event_id) === param("request"));
  const followed = picked ?? latency.rows.find((row) => row.percentile === "p99");
  return (
    <>
      <LatencyFigures rows={latency.rows} />
      <Percentiles table={latency} />
      {followed?.event_id != null && <Follow eventId={followed.event_id} name={followed.request} />}
      <Card title="Batches" hint={batches.data && describeBatches(batches.data.rows)}>
        <Loaded reply={batches}>
          {(table) => (
            <DataTable
              table={table}
              hide={hide}
              render={{
                start_ps: ({ start_ps: start, duration_us }, text) => (
                  <Link to={toSpan({ start, end: start + duration_us * PS_PER_US })}>{text}</Link>
                ),
              }}
            />
          )}
        </Loaded>
      </Card>
      <Card title="All requests" hint="Slowest first">
        <Loaded reply={requests}>
          {(table) => (
            <DataTable
              table={table}
              wide="request"
              hide={hide}
              render={{
                request: (row, text) => (
                  <span onClickCapture={() => document.querySelector(".legs")?.scrollIntoView({ block: "center" })}>
                    <Link to={toRequest(row.event_id)}>{text}</Link>
                  </span>
                ),
              }}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}

export function RequestsView() {
  return (
    <div class="sheet">
      <Loaded reply={useTable<LatencyRow>("latency")}>
        {(latency) => (latency.rows.length > 0 ? <Served latency={latency} /> : <Note text={latency.note} />)}
      </Loaded>
    </div>
  );
}

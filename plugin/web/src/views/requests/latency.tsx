import type { RowOf } from "../../api/types";
import { formatNumber, formatValue } from "../../lib/format";
import { largest } from "../../lib/numbers";
import type { Table } from "../../lib/table";
import { Card } from "../../widgets/card";
import { knownColumns } from "../../widgets/data-table";
import { Figure } from "../../widgets/figure";
import { Link } from "../../widgets/link";
import { type Split, SplitBar, SplitLegend, toRequest } from "./parts";
import "./requests.css";

export type LatencyRow = Split &
  RowOf<"latency", "percentile" | "count", "model" | "first_token_us" | "between_tokens_us" | "per_second">;

const TIMES = [
  ["latency_us", "Latency"],
  ["queue_us", "Queue"],
  ["host_us", "Host"],
  ["transfer_us", "Transfer"],
  ["device_us", "Device"],
  ["first_token_us", "First token"],
  ["between_tokens_us", "Between tokens"],
] as const;

export function LatencyFigures({ rows }: { rows: LatencyRow[] }) {
  const [median, tail] = ["p50", "p99"].map((name) => rows.find((row) => row.percentile === name));
  if (!median || !tail) return null;
  const times = (title: string, column: (typeof TIMES)[number][0], to?: LatencyRow) => (
    <Figure title={title} value={formatValue(column, median[column])} to={to && toRequest(to.event_id)}>
      median; p99 is {formatValue(column, tail[column])}
    </Figure>
  );
  return (
    <dl class="figures">
      {times("Latency", "latency_us", median)}
      {times("First token", "first_token_us")}
      {times("Between tokens", "between_tokens_us")}
      <Figure title="Requests" value={formatNumber(median.count)} to={{ view: "requests" }}>
        {median.per_second !== null && `${formatNumber(Number(median.per_second.toPrecision(3)))} a second`}
      </Figure>
    </dl>
  );
}

export function Percentiles({ table }: { table: Table<LatencyRow> }) {
  const { rows } = table;
  if (!rows[0]) return null;
  const known = new Map(knownColumns(table.columns, rows).map((column) => [column.name, column.help]));
  const times = TIMES.filter(([column]) => known.has(column));
  const scale = largest(rows, (row) => row.latency_us) || 1;
  return (
    <Card
      title="Latency by cause"
      hint="Click a percentile to follow its request"
      actions={<SplitLegend split={rows[0]} />}
    >
      <table class="percentiles">
        <thead>
          <tr>
            <td colSpan={2} />
            {times.map(([column, title]) => (
              <th key={column} scope="col" class="hint" title={known.get(column)}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, i) => (
            <tr key={i}>
              <th scope="row">
                {row.model !== null && `${row.model} `}
                {row.event_id === null ? row.percentile : <Link to={toRequest(row.event_id)}>{row.percentile}</Link>}
              </th>
              <td class="bar">
                <SplitBar split={row} scale={scale} />
              </td>
              {times.map(([column]) => (
                <td key={column}>{formatValue(column, row[column])}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}

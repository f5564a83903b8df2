import { useRun } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { PS_PER_US } from "../../lib/format";
import type { Table } from "../../lib/table";
import { toSpan } from "../../state/links";
import { type Patch, param } from "../../state/url";
import { DataTable } from "../../widgets/data-table";
import { Link } from "../../widgets/link";
import { Meter } from "../../widgets/swatch";

export type StageRow = RowOf<
  "input_stages",
  "host" | "stage" | "path" | "remedy" | "depth" | "bottleneck" | "background" | "threads" | "wait_us",
  "wait_percent" | "between_steps_us" | "longest_us" | "longest_start_ps"
>;

const INDENT = 14;

export function toLongest({ longest_start_ps, longest_us }: StageRow): Patch {
  const start = longest_start_ps ?? 0;
  return toSpan({ start, end: start + (longest_us ?? 0) * PS_PER_US });
}

export function Stages({ table }: { table: Table<StageRow> }) {
  const hide = ["depth", "bottleneck", "background", "longest_start_ps", "path", "remedy", "rank", "between_steps_us"];
  const isTree = !param(`${table.name}.sort`);
  return (
    <DataTable
      table={table}
      wide="stage"
      hide={useRun().hosts.length === 1 ? [...hide, "host"] : hide}
      render={{
        stage: (row) => (
          <span class="stage" title={row.path} style={{ paddingLeft: isTree ? row.depth * INDENT : 0 }}>
            {row.bottleneck ? <strong>{row.stage}</strong> : row.stage}
            {row.bottleneck && <span class="tag">bottleneck</span>}
            {row.background && <span class="hint">runs ahead</span>}
          </span>
        ),
        wait_percent: (row, text) => (
          <span class="stage-share">
            <Meter percent={row.wait_percent ?? 0} kind="input" />
            {text}
          </span>
        ),
        longest_us: (row, text) => <Link to={toLongest(row)}>{text}</Link>,
      }}
    />
  );
}

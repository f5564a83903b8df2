import { useRun, useTable } from "../../api/hooks";
import { PS_PER_US } from "../../lib/format";
import type { Table } from "../../lib/table";
import { toSpan } from "../../state/links";
import { Card } from "../../widgets/card";
import { Choice, chosen } from "../../widgets/choice";
import { DataTable } from "../../widgets/data-table";
import type { Renderers } from "../../widgets/grid";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { OpLink } from "../../widgets/op-name";
import { SourceLink } from "../../widgets/source-link";
import { WaitLabel } from "./waits";

const TABLES = [
  ["kernels", "By name"],
  ["kernel_launches", "Launches"],
  ["kernel_ops", "By op"],
  ["idle_gaps", "Gaps"],
  ["streams", "Streams"],
  ["copies", "Copies"],
] as const;

type Name = (typeof TABLES)[number][0];

/** Each table has some of these. */
interface Row {
  op?: string | null;
  start_ps: number;
  duration_us: number;
}

interface Layout {
  hint: string;
  wide: string;
  hide?: string[];
  narrow?: string[];
  render?: Renderers<Row>;
}

const link = (_: Row, text: string) => <OpLink name={text} />;
const op = (row: Row) => (row.op ? <OpLink name={row.op} /> : <span class="hint">No op</span>);

const LAYOUTS: Record<Name, Layout> = {
  kernels: { hint: "Copies and fills are left out", wide: "name", render: { name: link } },
  kernel_launches: {
    hint: "A row for each launch shape, op and line",
    wide: "name",
    hide: ["min_us", "max_us", "mean_us", "matrix_product"],
    narrow: ["grid", "block", "occupancy_percent", "registers", "shared_bytes", "tensor_cores", "precision"],
    render: { name: link, op, source: (_, text) => text && <SourceLink at={text} /> },
  },
  kernel_ops: {
    hint: "Rates are shares of the device's peak",
    wide: "expression",
    hide: ["time_percent"],
    narrow: ["kernel_count", "precision"],
    render: { op },
  },
  idle_gaps: {
    hint: "Each time that a device ran out of work",
    wide: "next",
    hide: ["next_id"],
    render: {
      next: link,
      cause: (_, text) => <WaitLabel cause={text} />,
      duration_us: ({ start_ps, duration_us }, text) => (
        <Link to={toSpan({ start: start_ps, end: start_ps + duration_us * PS_PER_US })}>{text}</Link>
      ),
    },
  },
  streams: {
    hint: "A short queue means that the host sets the pace",
    wide: "name",
    narrow: [
      "count",
      "busy_us",
      "host_wait_us",
      "turnaround_us",
      "other_wait_us",
      "mean_delay_us",
      "max_delay_us",
      "mean_queue",
      "max_queue",
    ],
  },
  copies: { hint: "Copies and fills", wide: "name", render: { name: link } },
};

function Rows({ table }: { table: Table<Row> }) {
  const { wide, hide = [], narrow, render } = LAYOUTS[table.name as Name];
  const implied = useRun().hosts.length > 1 ? ["rank"] : ["host", "rank"];
  return (
    <DataTable
      key={table.name}
      table={table}
      wide={wide}
      hide={[...hide, ...implied]}
      narrow={narrow}
      render={render}
    />
  );
}

/** The Kernels tab of Ops. */
export function Kernels() {
  const name = chosen("kernels.as", TABLES);
  const choices = <Choice name="kernels.as" label="List" options={TABLES} />;
  return (
    <Card title="Ops" hint={LAYOUTS[name].hint} actions={choices}>
      <Loaded reply={useTable<Row>(name)}>{(table) => <Rows table={table} />}</Loaded>
    </Card>
  );
}

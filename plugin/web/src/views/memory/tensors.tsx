import { useMemo } from "preact/hooks";
import { useRun } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { formatBytes, formatNumber, plural } from "../../lib/format";
import type { Table } from "../../lib/table";
import { toEvents, toMoment } from "../../state/links";
import { Card } from "../../widgets/card";
import { Choice, chosen } from "../../widgets/choice";
import { DataTable } from "../../widgets/data-table";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { OpName } from "../../widgets/op-name";
import { renderSource, SourceLink } from "../../widgets/source-link";
import { inLayer } from "../code/layer-tree";
import { type Owned, useOwnRows } from "./owned";

type Origin = Owned & RowOf<"tensors", never, "op" | "layer" | "source">;

type Tensor = Origin & RowOf<"tensors", "at_peak" | "not_freed" | "first_time_ps">;

type Growth = Origin &
  RowOf<"memory_growth", "step_count" | "rises" | "growth_bytes", "leak" | "steps_to_full" | "kept_bytes">;

const SETS = [
  ["all", "All"],
  ["at_peak", "Live at the peak"],
  ["not_freed", "Never freed"],
] as const;

const OWNER = ["host", "rank", "allocator"];

function Tensors({ table }: { table: Table<Tensor> }) {
  const reach = useRun().duration_ps / 100;
  const set = chosen("tensors", SETS);
  const shown = useMemo(
    () =>
      set === "all" ? table : { ...table, rows: table.rows.filter((row) => row[set] > 0), note: "There are none." },
    [table, set],
  );
  const others = SETS.map(([name]) => name).filter((name) => name !== set);
  return (
    <DataTable
      table={shown}
      hide={[...OWNER, ...others, "at_peak_bytes", "longest_lifetime_us", "first_time_ps", "pass", "layer"]}
      wide="op"
      render={{
        op: ({ op, layer }) =>
          op ? (
            <Link class="op-link" to={toEvents(op)} title={inLayer(layer, op)}>
              <OpName name={inLayer(layer, op)} />
            </Link>
          ) : (
            <i class="hint">no op recorded</i>
          ),
        size_bytes: (row, size) => (
          <Link to={toMoment(row.first_time_ps, reach)} title="See the first on the timeline">
            {size}
          </Link>
        ),
        source: renderSource,
      }}
    />
  );
}

export function TensorsCard({ owner }: { owner: Owned }) {
  return (
    <Card
      title="Tensors"
      hint="Largest first; alike ones share a row. A shape with ? is a guess from the size"
      actions={<Choice name="tensors" label="Which" options={SETS} />}
    >
      <Loaded reply={useOwnRows<Tensor>("tensors", owner)}>{(table) => <Tensors table={table} />}</Loaded>
    </Card>
  );
}

/** Says nothing unless there is a leak. */
export function Leak({ owner }: { owner: Owned }) {
  const growth = useOwnRows<Growth>("memory_growth", owner).data?.rows[0];
  if (!growth?.leak) return null;
  const { op, layer, source, kept_bytes: kept, steps_to_full: left } = growth;
  return (
    <p class="leak" role="status">
      <b>This looks like a leak:</b> use grows by {formatBytes(growth.growth_bytes)} a step
      {left !== null && `, and would reach the capacity in about ${plural(left, "step")}`}. It rose{" "}
      {formatNumber(growth.rises)} of {plural(growth.step_count - 1, "time")}.{" "}
      {kept !== null && (op || source) && (
        <>
          The most that was never freed, {formatBytes(kept)}, came from {op ? <code>{op}</code> : "an allocation"}
          {layer && !op?.includes(layer) && ` in ${layer}`}
          {source && " at "}
          {source && <SourceLink at={source} />}.
        </>
      )}
    </p>
  );
}

const GROWTH_HINTS = {
  true: "The floor, the least in use during a step, keeps rising",
  false: "The floor, the least in use during a step, does not keep rising: no sign of a leak",
  null: "It takes three steps to tell whether memory leaks",
};

export function StepsCard({ owner }: { owner: Owned }) {
  const steps = useOwnRows<Owned>("memory_steps", owner).data;
  const leak = useOwnRows<Growth>("memory_growth", owner).data?.rows[0]?.leak;
  if (!steps?.rows.length) return null;
  return (
    <Card title="From step to step" hint={leak !== undefined && GROWTH_HINTS[`${leak}`]}>
      <DataTable table={steps} hide={[...OWNER, "start_ps"]} wide="step" />
    </Card>
  );
}

import { useMemo } from "preact/hooks";
import { useRun, useTable } from "../../api/hooks";
import type { Table } from "../../lib/table";
import { Card } from "../../widgets/card";
import { Choice, chosen, type Options } from "../../widgets/choice";
import { DataTable } from "../../widgets/data-table";
import type { Renderers } from "../../widgets/grid";
import { Loaded } from "../../widgets/loaded";
import { OpLink } from "../../widgets/op-name";
import { type Grouping, pivot, type UnitRow, type Use, unitColumn } from "./unit-rows";

const BY_OP = [
  ["name", "Op"],
  ["type", "Type"],
] as const;
const BY_CORE = ["core", "Core"] as const;

const MEANINGS = {
  aic: "a cube core",
  aiv: "a vector core",
  mac: "matrix instructions",
  vec: "vector instructions",
  mte1: "moving L1 to L0",
  mte2: "moving memory to the core",
  mte3: "moving the core to memory",
  fixpipe: "moving results out",
};

function Heat({ percent, text }: { percent: number; text: string }) {
  return (
    <span class="heat" style={{ "--share": Math.min(percent, 100) / 100 }}>
      {text}
    </span>
  );
}

function Matrix({ uses, by }: { uses: Table<Use>; by: Grouping }) {
  const { table, units } = useMemo(() => pivot(uses, by), [uses, by]);
  const render: Renderers<UnitRow> = { name: (row) => <OpLink name={String(row.name)} /> };
  for (const column of units.map(unitColumn)) {
    render[column] = (row, text) => (column in row ? <Heat percent={Number(row[column])} text={text} /> : "");
  }
  const key = Object.entries(MEANINGS)
    .filter(([word]) => units.some((unit) => unit.split("_").includes(word)))
    .map(([word, meaning]) => `${word}: ${meaning}`)
    .join(" · ");
  const hide = useRun().hosts.length > 1 ? [] : ["host"];
  return (
    <>
      <DataTable key={table.name} table={table} wide={by} narrow={units.map(unitColumn)} hide={hide} render={render} />
      {key && <p class="hint">{key}</p>}
    </>
  );
}

/** A capture measures by op or by core, seldom both, so only what it has is offered. */
export function Units() {
  const ops = useTable<Use>("utilization");
  const cores = useTable<Use>("core_utilization");
  const withCores: Options<Grouping> = ops.data?.rows.length ? [...BY_OP, BY_CORE] : [BY_CORE];
  const groupings = cores.data?.rows.length ? withCores : BY_OP;
  const by = chosen<Grouping>("units.by", groupings);
  const isEmpty = by !== "core" && !ops.data?.rows.length;
  return (
    <Card
      title="Ops"
      hint="How busy each unit of the device was. Units work at once, and the busiest sets the pace"
      actions={!isEmpty && <Choice name="units.by" label="A row for each" options={groupings} />}
    >
      <Loaded reply={by === "core" ? cores : ops}>{(uses) => <Matrix uses={uses} by={by} />}</Loaded>
    </Card>
  );
}

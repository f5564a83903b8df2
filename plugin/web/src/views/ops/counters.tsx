import { useRun, useTable } from "../../api/hooks";
import type { Table } from "../../lib/table";
import { Card } from "../../widgets/card";
import { Choice, chosen } from "../../widgets/choice";
import { DataTable } from "../../widgets/data-table";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";

const TABLES = [
  ["counter_utilization", "By unit"],
  ["hardware_counters", "Readings"],
] as const;

// Counters' names are long, and differ at their ends.
const RENDER = {
  name: ({ name }: { name: string }) => (
    <div class="clip" dir="rtl" style={{ textAlign: "left" }} title={name}>
      <bdi>{name}</bdi>
    </div>
  ),
};

const LEADING = ["name", "busy_percent", "value", "achieved", "peak", "measure"];

/** Or where a reading was taken would push what it says out of sight. */
function figuresFirst<R>(table: Table<R>): Table<R> {
  const leading = LEADING.flatMap((name) => table.columns.filter((column) => column.name === name));
  return { ...table, columns: [...new Set([...leading, ...table.columns])] };
}

export function Counters() {
  const name = chosen("counters.as", TABLES);
  const hide = useRun().hosts.length > 1 ? [] : ["host", "rank"];
  return (
    <Card
      title="Ops"
      hint="What the device's performance counters say"
      actions={<Choice name="counters.as" label="Show" options={TABLES} />}
    >
      <Loaded reply={useTable<{ name: string }>(name)}>
        {(table) =>
          table.rows.length > 0 ? (
            <DataTable key={table.name} table={figuresFirst(table)} hide={hide} render={RENDER} />
          ) : (
            <Note text={table.note} />
          )
        }
      </Loaded>
    </Card>
  );
}

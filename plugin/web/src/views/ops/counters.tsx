import type { ComponentChildren } from "preact";
import { useRun, useTable } from "../../api/hooks";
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

export function Counters({ actions }: { actions: ComponentChildren }) {
  const name = chosen("counters.as", TABLES);
  const hide = useRun().hosts.length > 1 ? [] : ["host", "rank"];
  return (
    <Card
      title="Ops"
      hint="What the device's performance counters say"
      actions={
        <>
          <Choice name="counters.as" label="Show" options={TABLES} />
          {actions}
        </>
      }
    >
      <Loaded reply={useTable<{ name: string }>(name)}>
        {(table) =>
          table.rows.length > 0 ? (
            <DataTable key={table.name} table={table} hide={hide} render={RENDER} />
          ) : (
            <Note text={table.note} />
          )
        }
      </Loaded>
    </Card>
  );
}

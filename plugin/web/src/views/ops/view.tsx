import { useMemo } from "preact/hooks";
import { useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import type { Table } from "../../lib/table";
import { Card } from "../../widgets/card";
import { Choice, chosen } from "../../widgets/choice";
import { DataTable } from "../../widgets/data-table";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { OpLink } from "../../widgets/op-name";
import { Layers } from "../code/layers";
import { Source } from "../code/source";
import { Kernels } from "../kernels/kernels";
import { Stacks } from "../stacks/stacks";
import { Counters } from "./counters";
import { ProgramGraph } from "./graph";
import { Profile } from "./profile";
import { Roofline } from "./roofline";
import { type ProfileRow, type Side, sidesOf } from "./rows";
import { Units } from "./units";
import "./ops.css";

const FORMS = [
  ["op_profile", "Tree"],
  ["layers", "Layers"],
  ["source", "Source"],
  ["ops", "Table"],
  ["kernels", "Kernels"],
  ["roofline", "Roofline"],
  ["graph", "Graph"],
  ["units", "Units"],
  ["counters", "Counters"],
  ["stacks", "Stacks"],
] as const;

const HINTS = {
  op_profile: "Width is self time. Click a frame to look inside it",
  ops: "Click an op to find it on the timeline",
};

/** What the two tables share. */
type Named = RowOf<"ops", "name"> & { side: Side };

function Body({ table, side }: { table: Table<Named>; side: Side }) {
  const ofSide = useMemo(() => ({ ...table, rows: table.rows.filter((row) => row.side === side) }), [table, side]);
  if (ofSide.rows.length === 0) return <Note text={table.note} />;
  if (table.name === "op_profile") return <Profile table={ofSide as Table<ProfileRow>} />;
  const render = { name: (row: Named) => <OpLink name={row.name} /> };
  return <DataTable key={table.name} table={ofSide} hide={["side"]} render={render} />;
}

function Times({ form }: { form: keyof typeof HINTS }) {
  const reply = useTable<Named>(form);
  const sides = sidesOf(reply.data?.rows ?? []);
  const side = chosen("side", sides);
  const actions = <Choice name="side" label="Side" options={sides} />;
  return (
    <Card title="Ops" hint={`On the ${side}. ${HINTS[form]}`} actions={actions}>
      <Loaded reply={reply}>{(table) => <Body table={table} side={side} />}</Loaded>
    </Card>
  );
}

export function OpsView() {
  const form = chosen("ops.as", FORMS);
  return (
    <div class="sheet ops">
      <Choice name="ops.as" label="Show as" options={FORMS} />
      {form === "layers" && <Layers />}
      {form === "source" && <Source />}
      {form === "stacks" && <Stacks />}
      {form === "counters" && <Counters />}
      {form === "units" && <Units />}
      {form === "roofline" && <Roofline />}
      {form === "graph" && <ProgramGraph />}
      {form === "kernels" && <Kernels />}
      {(form === "op_profile" || form === "ops") && <Times form={form} />}
    </div>
  );
}

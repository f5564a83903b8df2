import { useMemo, useState } from "preact/hooks";
import type { Column } from "../../api/types";
import type { Table } from "../../lib/table";
import { toEvents } from "../../state/links";
import { param, update } from "../../state/url";
import { Choice, chosen } from "../../widgets/choice";
import { knownColumns, TableTools, useFiltered } from "../../widgets/data-table";
import { Grid, orderOf } from "../../widgets/grid";
import { Icon } from "../../widgets/icon";
import { Link } from "../../widgets/link";
import { OpName } from "../../widgets/op-name";
import { Meter, Swatch } from "../../widgets/swatch";
import { Flame } from "./flame";
import { OpDetails } from "./op-details";
import type { ProfileRow } from "./rows";
import { buildTree, flatten, type OpNode } from "./tree";

const GROUPINGS = [
  ["program", "By program"],
  ["category", "By category"],
  ["scope", "By name scope"],
] as const;

const COLUMNS: Column[] = [
  { name: "name", type: "text", help: "An op, or a group of ops" },
  { name: "time_percent", type: "real", help: "Share of the self time of all ops shown" },
  { name: "time_us", type: "real", help: "Self time, summed over the group" },
  { name: "count", type: "integer", help: "How many times the ops ran" },
  { name: "flops", type: "integer", help: "Floating-point operations" },
  { name: "moved_bytes", type: "integer", help: "Bytes read and written" },
];

// A group this large starts open: it is where the reader would look first.
const OPEN_PERCENT = 25;

/** What finds a node's events on the timeline: an op's name, or the op type that a group gathers. */
function searchName({ name, op, depth, children }: OpNode): string | undefined {
  if (children.length === 0) return op?.name;
  return depth === 1 && name === op?.type ? name : undefined;
}

function Name({ node, indent, open, toggle }: { node: OpNode; indent: number; open: boolean; toggle: () => void }) {
  const isGroup = node.children.length > 0;
  return (
    <button
      type="button"
      class="plain tree-name"
      style={{ paddingLeft: indent * 16 }}
      aria-expanded={isGroup ? open : undefined}
      aria-current={node.key === param("op")}
      onClick={isGroup ? toggle : () => update({ op: node.key })}
    >
      {isGroup ? <Icon name="chevron" /> : <Swatch kind={node.op?.kind ?? "other"} />}
      <OpName name={node.name} />
    </button>
  );
}

/** The op profile as a flame graph over a tree, both narrowed to the group in focus. */
export function Profile({ table }: { table: Table<ProfileRow> }) {
  const rows = useFiltered(table);
  const [, ...withoutProgram] = GROUPINGS;
  const groupings = table.rows.some((row) => row.program) ? GROUPINGS : withoutProgram;
  const grouping = chosen("group", groupings);
  const { root, nodes } = useMemo(() => buildTree(rows, grouping), [rows, grouping]);
  const [toggled, setToggled] = useState(new Map<string, boolean>());

  const top = nodes.get(param("focus")) ?? root;
  const picked = param("op") ? nodes.get(param("op")) : undefined;
  const isOpen = (node: OpNode) =>
    toggled.get(node.key) ?? (rows.length < table.rows.length || node.time_us >= (top.time_us * OPEN_PERCENT) / 100);
  const toggle = (node: OpNode) => setToggled(new Map(toggled).set(node.key, !isOpen(node)));

  return (
    <>
      <TableTools table={table} rows={rows}>
        <Choice name="group" label="Grouping" options={groupings} />
      </TableTools>
      <Flame
        top={top}
        picked={picked}
        onPick={({ key, children }) => update(children.length > 0 ? { focus: key } : { op: key })}
      />
      <div class="op-tree">
        <Grid
          id={table.name}
          columns={knownColumns(COLUMNS, [root])}
          rows={flatten(top, isOpen, orderOf(table.name))}
          wide="name"
          render={{
            name: (node) => (
              <Name node={node} indent={node.depth - top.depth - 1} open={isOpen(node)} toggle={() => toggle(node)} />
            ),
            time_percent: (node, text) => (
              <span class="share">
                <Meter percent={node.time_percent} kind={node.op?.kind ?? "other"} />
                {text}
              </span>
            ),
            count: (node, text) => {
              const name = searchName(node);
              return name ? <Link to={toEvents(name)}>{text}</Link> : text;
            },
          }}
        />
        {picked?.op && <OpDetails node={picked} op={picked.op} />}
      </div>
    </>
  );
}

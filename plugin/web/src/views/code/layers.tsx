import { useMemo, useState } from "preact/hooks";
import { useTable } from "../../api/hooks";
import { formatMicros, formatPercent } from "../../lib/format";
import { kindColor } from "../../lib/kinds";
import type { Table } from "../../lib/table";
import { toEventAt } from "../../state/links";
import { param, update } from "../../state/url";
import { Card } from "../../widgets/card";
import { Choice, chosen } from "../../widgets/choice";
import { TableTools, useFiltered } from "../../widgets/data-table";
import { Grid, orderOf } from "../../widgets/grid";
import { Icon } from "../../widgets/icon";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { OpName } from "../../widgets/op-name";
import { renderSource } from "../../widgets/source-link";
import { Swatch } from "../../widgets/swatch";
import { Flame } from "../ops/flame";
import { type Side, sidesOf } from "../ops/rows";
import { flatten, type OpNode } from "../ops/tree";
import { nodeAt, shortKey } from "../stacks/tree";
import { type LayerNode, type LayerRow, layerTree } from "./layer-tree";
import "./code.css";

const PASSES = ["forward", "backward", "update", "other"] as const;

const MEASURES = [
  ["time", "Time"],
  ["costs", "FLOPs and memory"],
] as const;

const COLUMNS = {
  time: ["name", "time_percent", "time_us", "forward_us", "backward_us", "update_us", "count", "source"],
  costs: ["name", "time_percent", "time_us", "flops", "moved_bytes", "allocated_bytes", "at_peak_bytes"],
};

const NO_LAYERS =
  "The trace names no layers. In PyTorch, `with_stack=True` records modules; in JAX, use `jax.named_scope`.";

// A layer this large starts open: it is where the reader would look first.
const OPEN_PERCENT = 20;

function describe(frame: OpNode) {
  const node = frame as LayerNode;
  const passes = PASSES.filter((pass) => node[`${pass}_us`] > 0);
  const facts: [string, string][] = [
    ["Time", `${formatMicros(node.time_us)}, ${formatPercent(node.time_percent)}`],
    ...passes.map((pass): [string, string] => [`Of which ${pass}`, formatMicros(node[`${pass}_us`])]),
  ];
  return { color: kindColor(node.level === "layer" ? "scope" : (node.kind ?? "other"), node.name), facts };
}

function PassBar({ node, whole }: { node: LayerNode; whole: number }) {
  return (
    <span class="passes">
      {PASSES.map((pass) => (
        <span key={pass} class={pass} style={{ width: `${(100 * node[`${pass}_us`]) / whole}%` }} />
      ))}
    </span>
  );
}

function Tree({ all, side }: { all: Table<LayerRow>; side: Side }) {
  const table = useMemo(() => ({ ...all, rows: all.rows.filter((row) => row.side === side) }), [all, side]);
  // The filter looks in paths alone, or a layer would match by whatever its costliest event is called.
  const searched = useMemo(() => ({ ...table, columns: table.columns.filter(({ name }) => name === "path") }), [table]);
  const rows = useFiltered(searched);
  const root = useMemo(() => layerTree(table.rows, rows), [table, rows]);
  const [toggled, setToggled] = useState(new Map<string, boolean>());
  const columns = useMemo(
    () => table.columns.filter(({ name }) => table.rows.some((row) => row[name as keyof LayerRow])),
    [table],
  );
  if (table.rows.length === 0) return <Note text={table.note} />;

  const top = nodeAt(root, param("layers.focus"));
  const isOpen = (node: OpNode) =>
    toggled.get((node as LayerNode).path) ??
    (rows.length < table.rows.length ||
      ((node as LayerNode).level === "layer" && node.time_us >= (top.time_us * OPEN_PERCENT) / 100));
  const name = (node: LayerNode) => (
    <button
      type="button"
      class={`plain tree-name ${node.level === "layer" ? "layer" : ""}`}
      style={{ paddingLeft: (node.depth - top.depth - 1) * 14 }}
      title={`${node.level}: ${node.path}`}
      aria-expanded={node.children.length > 0 ? isOpen(node) : undefined}
      onClick={() => setToggled(new Map(toggled).set(node.path, !isOpen(node)))}
    >
      {node.children.length > 0 ? <Icon name="chevron" /> : <Swatch kind={node.kind ?? "memory"} />}
      <OpName name={node.name} />
    </button>
  );
  return (
    <>
      <TableTools table={table} rows={rows}>
        <Choice name="layers.show" label="Columns" options={MEASURES} />
      </TableTools>
      {!table.rows.some((row) => row.level === "layer") && <Note text={NO_LAYERS} />}
      <Flame
        top={top}
        describe={describe}
        onPick={(node) => update({ "layers.focus": shortKey(node.children.length > 0 ? node : (node.parent ?? node)) })}
      />
      <span class="pass-key">
        {PASSES.map((pass) => (
          <span key={pass}>
            <span class={`swatch ${pass}`} /> {pass}
          </span>
        ))}
      </span>
      <div class="op-tree">
        <Grid
          id={table.name}
          columns={COLUMNS[chosen("layers.show", MEASURES)].flatMap((it) => columns.filter(({ name }) => name === it))}
          rows={flatten(top, isOpen, orderOf(table.name)) as LayerNode[]}
          wide="name"
          render={{
            name,
            source: renderSource,
            time_percent: (node, text) => (
              <span class="share">
                <PassBar node={node} whole={top.time_us} />
                {text}
              </span>
            ),
            time_us: ({ event, longest_start_ps: start }, text) =>
              event && start !== null ? (
                <Link to={toEventAt(event, start)} title="See its costliest event on the timeline">
                  {text}
                </Link>
              ) : (
                text
              ),
          }}
        />
      </div>
    </>
  );
}

export function Layers() {
  const reply = useTable<LayerRow>("hierarchy");
  const sides = sidesOf(reply.data?.rows ?? []);
  const side = chosen("side", sides);
  return (
    <Card title="Ops" hint={`On the ${side}`} actions={<Choice name="side" label="Side" options={sides} />}>
      <Loaded reply={reply}>{(table) => <Tree all={table} side={side} />}</Loaded>
    </Card>
  );
}

import type { ComponentChildren } from "preact";
import { useReply } from "../../api/hooks";
import { formatMicros, formatNumber, formatValue, plural } from "../../lib/format";
import { toEvents } from "../../state/links";
import { navigate, param } from "../../state/url";
import { Card } from "../../widgets/card";
import { Choice, chosen } from "../../widgets/choice";
import { Facts } from "../../widgets/facts";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { WithProgram } from "../../widgets/program-picker";
import { SourceLink } from "../../widgets/source-link";
import { GraphCanvas, toNode } from "./graph-canvas";
import type { GraphNode } from "./graph-layout";
import { ProgramText } from "./program-text";
import "./graph.css";

interface Neighbourhood {
  focus: string;
  computation: string;
  caller: string | null;
  damaged: boolean;
  left_out: number;
  nodes: GraphNode[];
  timed: { name: string; self_us: number }[];
}

const WIDTHS = [
  ["2", "Near"],
  ["4", "Wider"],
  ["8", "Far"],
] as const;

const FORMS = [
  ["drawing", "Drawing"],
  ["text", "Text"],
] as const;

function Details({ node, graph }: { node: GraphNode; graph: Neighbourhood }) {
  const links = (names: string[]) =>
    names.length > 0 &&
    [...new Set(names)].map((name) => (
      <div key={name}>
        <Link to={toNode(name)}>{name}</Link>
      </div>
    ));
  const caller = node.inside ?? graph.caller;
  return (
    <aside class="op-details" aria-label="Instruction">
      <h2>
        {node.name === graph.focus ? (
          node.name
        ) : (
          <Link to={toNode(node.name)} title="Draw its neighbours">
            {node.name}
          </Link>
        )}
      </h2>
      <Facts
        facts={[
          ["Ran", node.count > 0 && <Link to={toEvents(node.name)}>{plural(node.count, "time")}</Link>],
          ["Mean self time", node.self_us !== null && formatMicros(node.self_us / node.count)],
          ["Estimated FLOPs", node.flops !== null && formatValue("flops", node.flops)],
          ["Estimated bytes", !node.inside && node.moved_bytes !== null && formatValue("bytes", node.moved_bytes)],
          ["Category", node.category],
          ["Framework op", node.op],
          ["Source", node.source && <SourceLink at={node.source} />],
          ["Part of", !node.inside && links([graph.computation])],
          ["Called by", links(caller ? [caller] : [])],
          ["Calls", links(node.calls)],
        ]}
      />
      <pre>{node.text}</pre>
    </aside>
  );
}

function Body({ program, graph }: { program: string; graph: Neighbourhood }) {
  const named = (name: string) => graph.nodes.find((node) => node.name === name);
  const picked = named(param("graph.picked")) ?? named(graph.focus);
  if (!picked) return null;
  const longest = graph.timed.reduce((most, { self_us }) => Math.max(most, self_us), 0);
  return (
    <>
      {graph.damaged && <p class="hint">This program is cut off or damaged. What is whole of it is shown.</p>}
      {graph.left_out > 0 && (
        <p class="hint">The nearest instructions are drawn; {formatNumber(graph.left_out)} more are in the text.</p>
      )}
      <div class="op-tree">
        {chosen("graph.as", FORMS) === "text" ? (
          <ProgramText program={program} marked={picked.name} />
        ) : (
          <GraphCanvas nodes={graph.nodes} longest={longest} picked={picked.name} />
        )}
        <Details node={picked} graph={graph} />
      </div>
    </>
  );
}

function Explorer({ program, picker }: { program: string; picker: ComponentChildren }) {
  const reply = useReply<Neighbourhood>("graph", {
    program,
    node: param("node"),
    width: chosen("graph.width", WIDTHS),
    open: param("graph.open"),
    hosts: param("hosts"),
    steps: param("steps"),
  });
  const timed = [...(reply.data?.timed ?? [])].sort((a, b) => b.self_us - a.self_us);
  return (
    <>
      <div class="graph-tools">
        {picker}
        <input
          type="search"
          list="instructions"
          placeholder="Instruction or computation"
          aria-label="Go to an instruction"
          key={param("node")}
          defaultValue={param("node")}
          onChange={(event) => navigate(toNode(event.currentTarget.value.trim().replace(/^%/, "")))}
        />
        <datalist id="instructions">
          {timed.map(({ name, self_us }) => (
            <option key={name} value={name} label={formatMicros(self_us)} />
          ))}
        </datalist>
        <Choice name="graph.width" label="How far to draw" options={WIDTHS} />
        <Choice name="graph.as" label="Show the program as" options={FORMS} />
      </div>
      <Loaded reply={reply}>{(graph) => <Body program={program} graph={graph} />}</Loaded>
    </>
  );
}

export function ProgramGraph() {
  return (
    <Card title="Ops" hint="Colour is measured self time. Double-click an instruction to go to it">
      <WithProgram>{(program, picker) => <Explorer key={program} program={program} picker={picker} />}</WithProgram>
    </Card>
  );
}

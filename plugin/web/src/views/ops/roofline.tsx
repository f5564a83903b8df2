import { signal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { apiUrl } from "../../api/client";
import { useJson, useRun } from "../../api/hooks";
import type { TableReply } from "../../api/types";
import { formatNumber, plural } from "../../lib/format";
import { type Table, toTable } from "../../lib/table";
import { param } from "../../state/url";
import { Card } from "../../widgets/card";
import { DataTable, useFiltered } from "../../widgets/data-table";
import { Facts } from "../../widgets/facts";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { OpLink } from "../../widgets/op-name";
import { formatIntensity, RooflineChart } from "./roofline-chart";
import { type Ceiling, plotRoofline, type RoofRow } from "./roofline-plot";
import "./roofline.css";

interface RooflineReply {
  on_cpu: boolean;
  ops: TableReply;
  ceilings: TableReply;
}

const MAX_DOTS = 2000;

// Not in the URL: opening a link must not start a measurement.
const measurements = signal(0);
let measurementsMade = 0;

function Peaks({ ceilings, onCpu, busy }: { ceilings: Ceiling[]; onCpu: boolean; busy: boolean }) {
  const [first] = ceilings;
  if (!onCpu && !first) return <p class="hint">The trace does not tell the device's peaks.</p>;
  if (!onCpu) {
    return (
      <details class="hint">
        <summary>The peaks are those of one {first?.device}. Their sources</summary>
        <Facts facts={ceilings.map(({ name, source }) => [name, source])} />
      </details>
    );
  }
  return (
    <p class="peaks">
      <button type="button" disabled={busy} onClick={() => measurements.value++}>
        {first ? "Measure again" : "Measure this machine"}
      </button>
      <span class="hint">
        {first
          ? `The peaks were ${first.source}. They hold for this run only if it ran on one like it.`
          : "A trace does not tell a CPU's peaks. Measuring keeps the machine that runs xplainer busy for a second."}
      </span>
    </p>
  );
}

function Plotted({ ops, ceilings }: { ops: Table<RoofRow>; ceilings: Ceiling[] }) {
  const rows = useFiltered(ops);
  const placed = useMemo(() => rows.filter((row) => row.intensity && row.achieved_flops), [rows]);
  const plot = useMemo(() => plotRoofline(placed.slice(0, MAX_DOTS), ceilings), [placed, ceilings]);
  const unplaced = rows.length - placed.length;
  return (
    <>
      <RooflineChart plot={plot} />
      <p class="hint">
        FLOPs and bytes are estimates from shapes, unless the trace states them.
        {placed.length > MAX_DOTS && ` The plot has the ${formatNumber(MAX_DOTS)} longest ops.`}
        {unplaced > 0 && ` Only the table has the ${plural(unplaced, "op")} with no FLOPs or no bytes.`}
      </p>
    </>
  );
}

function Report({ reply, busy }: { reply: RooflineReply; busy: boolean }) {
  const ops = useMemo(() => toTable<RoofRow>("roofline", reply.ops), [reply]);
  const ceilings = useMemo(() => toTable<Ceiling>("ceilings", reply.ceilings).rows, [reply]);
  if (ops.rows.length === 0) return <Note text={ops.note} />;
  const render = {
    name: (row: RoofRow) => <OpLink name={row.name} />,
    intensity: (row: RoofRow) => (row.intensity === null ? "" : formatIntensity(row.intensity)),
  };
  return (
    <>
      <Peaks ceilings={ceilings} onCpu={reply.on_cpu} busy={busy} />
      <Plotted ops={ops} ceilings={ceilings} />
      <DataTable
        table={ops}
        hide={["side", "op", "kind", "count"]}
        narrow={["precision", "intensity", "roof_percent"]}
        render={render}
      />
    </>
  );
}

export function Roofline() {
  const asked = measurements.value;
  const selection = { run: useRun().name, hosts: param("hosts"), steps: param("steps") };
  // Only the request that follows a click measures anew.
  const url = useMemo(
    () => apiUrl("roofline", { ...selection, measure: asked > measurementsMade ? "anew" : asked ? "kept" : null }),
    [asked, ...Object.values(selection)],
  );
  useEffect(() => {
    measurementsMade = asked;
  }, [asked]);
  const reply = useJson<RooflineReply>(url, String(asked));
  return (
    <Card title="Ops" hint="Under a slope, memory limits an op; under a flat line, arithmetic. Size is time">
      <Loaded reply={reply}>{(data) => <Report reply={data} busy={reply.loading} />}</Loaded>
    </Card>
  );
}

import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { formatBytes, formatNumber, formatPercent } from "../../lib/format";
import type { Table } from "../../lib/table";
import { toInstruction } from "../../state/links";
import { Card } from "../../widgets/card";
import { Choice, chosen, type Options } from "../../widgets/choice";
import { DataTable } from "../../widgets/data-table";
import { Figure } from "../../widgets/figure";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { WithProgram } from "../../widgets/program-picker";
import { SourceLink } from "../../widgets/source-link";
import { type Plot, TimeChart } from "./time-chart";

type InSpace = RowOf<"planned_memory", "program" | "space" | "padding_bytes">;

type Plan = InSpace &
  RowOf<
    "planned_memory",
    "peak_bytes" | "reserved_bytes" | "parameter_bytes" | "output_bytes" | "aliased_bytes" | "temporary_bytes",
    "peak_instruction"
  >;

type Level = InSpace & RowOf<"planned_heap", "position" | "used_bytes", "instruction">;

type Buffer = InSpace & RowOf<"planned_at_peak", never, "instruction">;

function useInSpace<R extends InSpace>(name: string, { program, space }: Plan) {
  const reply = useTable<R>(name, { program, hosts: null, steps: null });
  const all = reply.data;
  const data = useMemo(() => all && { ...all, rows: all.rows.filter((row) => row.space === space) }, [all, space]);
  return { ...reply, data };
}

function plotOf(levels: Level[]): Plot {
  const peak = levels.reduce((a, b) => (b.used_bytes > a.used_bytes ? b : a));
  const padding = {
    label: "Padding",
    unit: "bytes",
    kind: "input",
    values: levels.map((level) => level.padding_bytes),
  } as const;
  return {
    times: levels.map((level) => level.position),
    series: [
      { label: "In use", unit: "bytes", kind: "memory", values: levels.map((level) => level.used_bytes) },
      ...(levels.some((level) => level.padding_bytes) ? [padding] : []),
    ],
    peak: { time: peak.position, bytes: peak.used_bytes },
    along: { label: "Instruction", name: (position) => levels[position]?.instruction ?? "" },
  };
}

function Heap({ levels }: { levels: Table<Level> }) {
  const plot = useMemo(() => (levels.rows.length > 1 ? plotOf(levels.rows) : null), [levels]);
  return plot ? <TimeChart plot={plot} /> : <Note text="Nothing here comes or goes while the program runs." />;
}

function Report({ plan }: { plan: Plan }) {
  const levels = useInSpace<Level>("planned_heap", plan);
  const buffers = useInSpace<Buffer>("planned_at_peak", plan);
  const render = {
    source: (_: Buffer, text: string) => text && <SourceLink at={text} />,
    instruction: ({ instruction }: Buffer) =>
      instruction && <Link to={toInstruction(plan.program, instruction)}>{instruction}</Link>,
  };
  return (
    <>
      <Card
        title="Over the schedule"
        hint="The compiler's plan, not a measurement. Across is each buffer placed or freed, in order"
      >
        <dl class="figures">
          <Figure title="Planned peak" value={formatBytes(plan.peak_bytes)}>
            {plan.peak_instruction ? `at ${plan.peak_instruction}` : "throughout"}
          </Figure>
          <Figure title="Arguments" value={formatBytes(plan.parameter_bytes)} />
          <Figure title="Results" value={formatBytes(plan.output_bytes)}>
            {plan.aliased_bytes > 0 && `${formatBytes(plan.aliased_bytes)} overwrite arguments`}
          </Figure>
          <Figure title="Temporaries" value={formatBytes(plan.temporary_bytes)}>
            {plan.reserved_bytes > plan.peak_bytes &&
              `${formatBytes(plan.reserved_bytes - plan.peak_bytes)} of it gaps`}
          </Figure>
          <Figure title="Padding" value={formatBytes(plan.padding_bytes)}>
            {plan.padding_bytes > 0 && `${formatPercent((100 * plan.padding_bytes) / plan.peak_bytes)} of the peak`}
          </Figure>
        </dl>
        <Loaded reply={levels}>{(table) => <Heap levels={table} />}</Loaded>
      </Card>
      <Card title="Buffers at the peak" hint="Click an instruction to see it in the graph">
        <Loaded reply={buffers}>
          {(table) => (
            <DataTable
              table={table}
              wide="instruction"
              hide={["program", "space", "part", "placed", "freed"]}
              render={render}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}

function Spaces({ program, tools }: { program: string; tools: ComponentChildren }) {
  const reply = useTable<Plan>("planned_memory", { program, hosts: null, steps: null });
  const problem = useTable<{ problem: string | null }>("programs", { program }).data?.rows[0]?.problem;
  const plans = (reply.data?.rows ?? []).filter((plan) => plan.reserved_bytes > 0);
  const title = ({ space }: Plan) => (space === 0 ? "Main memory" : `Space ${formatNumber(space)}`);
  const [first, ...rest] = plans.map((plan) => [String(plan.space), title(plan)] as const);
  const spaces: Options<string> = first ? [first, ...rest] : [["", ""]];
  const plan = plans.find(({ space }) => String(space) === chosen("space", spaces));
  return (
    <>
      <div class="memory-tools">
        {tools}
        <Choice name="space" label="Memory space" options={spaces} />
      </div>
      {problem && <Note text={`${problem}.`} />}
      <Loaded reply={reply}>
        {() =>
          plan ? (
            <Report plan={plan} />
          ) : (
            <Note text="This program was stored without a plan of its memory, or needs none." />
          )
        }
      </Loaded>
    </>
  );
}

export function PlannedMemory() {
  return <WithProgram>{(program, picker) => <Spaces key={program} program={program} tools={picker} />}</WithProgram>;
}

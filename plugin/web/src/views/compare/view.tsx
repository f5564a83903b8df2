import { useMemo } from "preact/hooks";
import { apiUrl } from "../../api/client";
import { useJson, useReply, useRun } from "../../api/hooks";
import type { Run, RunEntry, TableReply } from "../../api/types";
import { formatMicros, formatPercent, plural } from "../../lib/format";
import { type Table, toTable } from "../../lib/table";
import { toEvents, toRun } from "../../state/links";
import { entryOf, listing, save, titleOf } from "../../state/listing";
import { navigate, param, update } from "../../state/url";
import { Card } from "../../widgets/card";
import { Choice, chosen, type Options } from "../../widgets/choice";
import { DataTable } from "../../widgets/data-table";
import { Figure } from "../../widgets/figure";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { OpLink, OpName } from "../../widgets/op-name";
import { PhaseLabel } from "../../widgets/phase-label";
import { renderSource } from "../../widgets/source-link";
import { KindLabel } from "../../widgets/swatch";
import { useAction } from "../../widgets/use-action";
import { Flame } from "../ops/flame";
import type { OpNode } from "../ops/tree";
import { nodeAt, shortKey } from "../stacks/tree";
import { type Change, changeColor, changeTree, type ItemChange } from "./change";
import { lackOf, type Selection } from "./selection";
import { Timelines } from "./timelines";
import "./compare.css";

type Comparison = Record<"step" | "causes" | "phases" | "items" | "lines" | "memory", TableReply>;

interface StepChange extends Change {
  base_median_us: number;
  new_median_us: number;
  base_count: number;
  new_count: number;
  verdict: string;
}

interface PhaseChange {
  phase: string;
  change_us: number | null;
}

interface LineChange {
  source: string;
  change_us: number;
}

const GROUPS = [
  ["op device", "Device ops"],
  ["kernel device", "Kernels"],
  ["op host", "Host ops"],
  ["event host", "Events"],
] as const;

const FORMS = [
  ["changes", "Changes"],
  ["timelines", "Timelines"],
] as const;

function signed(value: number, format: (size: number) => string): string {
  return `${value > 0 ? "+" : value < 0 ? "−" : ""}${format(Math.abs(value))}`;
}

/** A change within the noise is dimmed. */
const CHANGES = {
  change_us: (row: Change) => (
    <span class={row.significant === false ? "hint" : row.change_us > 0 ? "slower" : "faster"}>
      {signed(row.change_us, formatMicros)}
    </span>
  ),
  change_percent: (row: Change) => (row.change_percent === null ? "" : signed(row.change_percent, formatPercent)),
};

/** No noise is known for a phase, so its change has no colour. */
const PHASE_CELLS = {
  phase: ({ phase }: PhaseChange) => <PhaseLabel phase={phase} />,
  change_us: ({ change_us }: PhaseChange) => (change_us === null ? "" : signed(change_us, formatMicros)),
};

/** Nor is any for a line. */
const LINE_CELLS = {
  source: renderSource,
  change_us: ({ change_us }: LineChange) => signed(change_us, formatMicros),
};

type Sides = readonly [base: string, compared: string];

const RUNS: Sides = ["Baseline's mean step", "This run's"];
const SLOW_STEPS: Sides = ["A normal step", "A slow step, without any pause after it"];

function Steps({ step, sides }: { step: StepChange; sides: Sides }) {
  const ratio = step.verdict.startsWith("Slower") ? 2 : step.verdict.startsWith("Faster") ? 0.5 : 1;
  const about = (median: number, count: number) => `median ${formatMicros(median)}, ${plural(count, "step")}`;
  return (
    <>
      <p class="verdict" style={{ borderLeftColor: changeColor(1, ratio) }}>
        {step.verdict}
      </p>
      <dl class="figures">
        <Figure title={sides[0]} value={formatMicros(step.base_us)}>
          {about(step.base_median_us, step.base_count)}
        </Figure>
        <Figure title={sides[1]} value={formatMicros(step.new_us)}>
          {about(step.new_median_us, step.new_count)}
        </Figure>
        <Figure title="Change" value={signed(step.change_us, formatMicros)}>
          {step.noise_us === null ? "the noise is not known" : `noise ±${formatMicros(step.noise_us)}`}
        </Figure>
      </dl>
    </>
  );
}

function Items({ table, base }: { table: Table<ItemChange>; base: string }) {
  const present = GROUPS.filter(([key]) => table.rows.some(({ what, side }) => `${what} ${side}` === key));
  // The one with the largest change comes first.
  const leads = ([key]: (typeof GROUPS)[number]) => Number(key === `${table.rows[0]?.what} ${table.rows[0]?.side}`);
  const [first = GROUPS[0], ...rest] = present.sort((a, b) => leads(b) - leads(a));
  const groups: Options<string> = [first, ...rest];
  const group = chosen("compare.of", groups);
  const shown = useMemo(
    () => ({ ...table, rows: table.rows.filter(({ what, side }) => `${what} ${side}` === group) }),
    [table, group],
  );
  const { root, timesOf } = useMemo(() => changeTree(shown.rows), [shown]);
  const describe = (node: OpNode) => {
    const times = timesOf(node);
    const facts: [string, string][] = [
      ["Baseline", formatMicros(times.base)],
      ["This run", formatMicros(times.new)],
    ];
    return { color: changeColor(times.base, times.new), facts };
  };
  const name = (row: ItemChange) =>
    row.new_us > 0 ? (
      <OpLink name={row.name} />
    ) : (
      <Link class="op-link" to={{ ...toRun(base), ...toEvents(row.name) }} title="Only in the baseline">
        <OpName name={row.name} />
      </Link>
    );
  return (
    <Card
      title="What changed"
      hint="Time in a mean step. Orange is slower, and blue faster"
      actions={<Choice name="compare.of" label="Of" options={groups} />}
    >
      {shown.rows.length > 0 && (
        <Flame
          top={nodeAt(root, param("compare.focus"))}
          describe={describe}
          onPick={(node) => update({ "compare.focus": shortKey(node) })}
        />
      )}
      <DataTable table={shown} hide={["what", "side", "significant"]} render={{ ...CHANGES, name }} />
    </Card>
  );
}

function Changes({ comparison, base, sides = RUNS }: { comparison: Comparison; base: string; sides?: Sides }) {
  const { step, causes, phases, items, lines, memory } = useMemo(
    () => ({
      step: toTable<StepChange>("step", comparison.step).rows[0],
      causes: toTable<Change & { cause: string }>("causes", comparison.causes),
      phases: toTable<PhaseChange>("phases", comparison.phases),
      items: toTable<ItemChange>("diff", comparison.items),
      lines: toTable<LineChange>("lines", comparison.lines),
      memory: toTable<object>("peaks", comparison.memory),
    }),
    [comparison],
  );
  return (
    <>
      {step && <Steps step={step} sides={sides} />}
      {lines.rows.length > 0 && (
        <Card title="Lines" hint="Time in a mean step, with what interrupts the loop after it">
          <DataTable table={lines} wide="code" roomy={["source", "what"]} render={LINE_CELLS} />
        </Card>
      )}
      <Items table={items} base={base} />
      <Card title="Mean step by cause">
        <DataTable
          table={causes}
          wide="cause"
          hide={["significant"]}
          render={{ ...CHANGES, cause: ({ cause }) => <KindLabel kind={cause} /> }}
        />
      </Card>
      <Card title="Phases" hint="How often each ran, and its mean length">
        <DataTable table={phases} wide="phase" render={PHASE_CELLS} />
      </Card>
      <Card title="Memory peaks">
        <DataTable table={memory} wide="allocator" />
      </Card>
    </>
  );
}

function AskedChanges({ base, selection }: { base: string; selection: Selection }) {
  const reply = useReply<Comparison>("compare", { base, ...selection });
  return <Loaded reply={reply}>{(comparison) => <Changes comparison={comparison} base={base} />}</Loaded>;
}

/** The selection is of both runs. Where the baseline lacks it, only the timelines can be shown. */
function Against({ base, form }: { base: Run; form: string }) {
  const selection = { hosts: param("hosts"), steps: param("steps") };
  const lack = lackOf(base, selection);
  return (
    <>
      {lack && (
        <p class="verdict undecided lack" role="status">
          {lack.message} {form === "timelines" ? "It is shown whole." : "The selection applies to both runs."}{" "}
          <Link to={{ [lack.key]: null }}>Compare all {lack.key}</Link>
        </p>
      )}
      {form === "timelines" ? (
        <Timelines base={base} selection={selection} ofBase={lack ? { hosts: "", steps: "" } : selection} />
      ) : (
        !lack && <AskedChanges base={base.name} selection={selection} />
      )}
    </>
  );
}

/** Offers to keep `base` as the run's baseline, or says that it is. */
function KeepBaseline({ run, base }: { run?: RunEntry; base: string }) {
  const { attempt, failure } = useAction();
  if (!run) return null;
  const isKept = run.baseline === base;
  const action = `${isKept ? "forgetting" : "changing"} the baseline of ${run.name}`;
  return (
    <>
      <button
        type="button"
        title="Start from this baseline whenever this run is compared"
        aria-pressed={isKept}
        data-single-click
        onClick={() => attempt(() => save(action, ["baselines", run.name, isKept ? "" : base]))}
      >
        Remember
      </button>
      {run.lacks_baseline && <span class="tag">The remembered baseline is not in this logdir</span>}
      {failure}
    </>
  );
}

function SlowAgainstNormal() {
  const run = useRun();
  const reply = useReply<Comparison>("compare", { slow: "1", hosts: param("hosts") });
  return (
    <div class="sheet compare changes">
      <div class="table-tools">
        <span>This run's slow steps, with its normal ones as the baseline</span>
        <Link to={{ "compare.slow": null }}>Compare with another run</Link>
      </div>
      <Loaded reply={reply}>{(found) => <Changes comparison={found} base={run.name} sides={SLOW_STEPS} />}</Loaded>
    </div>
  );
}

export function CompareView() {
  return param("compare.slow") ? <SlowAgainstNormal /> : <TwoRuns />;
}

function TwoRuns() {
  const run = useRun();
  const runs = listing.value?.runs ?? [];
  const entry = entryOf(run.name);
  const others = runs.filter(({ name }) => name !== run.name);
  const before = runs[runs.findIndex(({ name }) => name === run.name) + 1] ?? others.at(-1);
  const base = others.some(({ name }) => name === param("base")) ? param("base") : (entry?.baseline ?? before?.name);
  const form = chosen("compare.as", FORMS);
  const baseEntry = others.find(({ name }) => name === base);
  const baseRun = useJson<Run>(
    base ? apiUrl("run", { run: base }) : null,
    `${baseEntry?.modified} ${baseEntry?.size_bytes}`,
  );
  if (!base) {
    return (
      <div class="sheet">
        <Card title="Compare">
          <Note text="There is no other run to compare this one with. Capture again into the same logdir after a change." />
        </Card>
      </div>
    );
  }
  return (
    <div class={`sheet compare ${form}`}>
      <div class="table-tools">
        <label class="picker">
          <span>Baseline</span>
          <select
            value={base}
            onChange={(event) => navigate({ base: event.currentTarget.value, "compare.focus": null })}
          >
            {others.map((other) => (
              <option key={other.name} value={other.name}>
                {titleOf(other)}
              </option>
            ))}
          </select>
        </label>
        <KeepBaseline run={entry} base={base} />
        <Choice name="compare.as" label="Show" options={FORMS} />
      </div>
      <Loaded reply={baseRun}>{(opened) => <Against key={opened.name} base={opened} form={form} />}</Loaded>
    </div>
  );
}

import type { ComponentChildren } from "preact";
import type { RunEntry } from "../../api/types";
import { formatBytes, formatMicros, formatNumber } from "../../lib/format";
import { isNumeric } from "../../lib/table";
import { toRun } from "../../state/links";
import { entryOf } from "../../state/listing";
import { toTab } from "../../state/tabs";
import { update } from "../../state/url";
import { orderOf } from "../../widgets/grid";
import { Link } from "../../widgets/link";
import { RunLink } from "../tabs";
import { insistOn } from "./facts";
import { COLUMNS, formatDate, type RunRow } from "./rows";

function Heading({ column }: { column: (typeof COLUMNS)[number] }) {
  const order = orderOf("runs");
  const sorted = order?.column === column.name ? order : null;
  const descending = sorted ? !sorted.descending : isNumeric(column);
  return (
    <th
      class={isNumeric(column) ? `${column.name} number` : column.name}
      aria-sort={sorted ? (sorted.descending ? "descending" : "ascending") : undefined}
    >
      <button
        type="button"
        class="plain"
        title={column.help}
        onClick={() => update({ "runs.sort": (descending ? "-" : "") + column.name })}
      >
        {column.title}
      </button>
    </th>
  );
}

function About({ run }: { run: RunEntry }) {
  return (
    <td>
      <RunLink run={run.name}>{run.label ?? run.name}</RunLink>
      {run.label && <span class="hint"> {run.name}</span>}
      {run.note && <p class="run-note">{run.note}</p>}
      {run.baseline && (
        <p class="hint">
          <Link to={{ ...toRun(run.name), tabs: toTab(run.name).tabs, view: "compare" }}>
            Compare with {entryOf(run.baseline)?.label ?? run.baseline}
          </Link>
        </p>
      )}
    </td>
  );
}

/** The device and the step time, or why they are not known. */
function Findings({ row: { run, facts, device, step_us } }: { row: RunRow }) {
  if (facts?.hosts) {
    const help = step_us === null ? "The trace has no steps" : facts.inferred ? "The steps are inferred" : undefined;
    return (
      <>
        <td>{device}</td>
        <td class="number" title={help}>
          {step_us !== null && (facts.inferred ? "≈ " : "") + formatMicros(step_us)}
        </td>
      </>
    );
  }
  const isRemote = facts?.unread === "remote";
  return (
    <td colSpan={2} class="hint">
      {facts?.problem ? (
        <span title={facts.problem}>Cannot be read; open it to see why</span>
      ) : !facts || facts.unread === "reading" ? (
        "Reading…"
      ) : (
        <>
          {isRemote ? "Remote, so not read yet " : "Large, so not read yet "}
          <button type="button" aria-label={`Read ${run.name}`} onClick={() => insistOn(run)}>
            Read
          </button>
        </>
      )}
    </td>
  );
}

export function RunTable({ rows, actions }: { rows: RunRow[]; actions: (run: RunEntry) => ComponentChildren }) {
  return (
    <table class="runs">
      <thead>
        <tr>
          {COLUMNS.map((column) => (
            <Heading key={column.name} column={column} />
          ))}
          <th class="actions">Actions</th>
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.run.name}>
            <About run={row.run} />
            <td class="number">{formatDate(row.modified)}</td>
            <td class="number">{formatBytes(row.size_bytes)}</td>
            <td class="number" title={(row.facts?.hosts ?? row.run.hosts).join(", ")}>
              {formatNumber(row.hosts)}
            </td>
            <Findings row={row} />
            <td class="actions">{actions(row.run)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

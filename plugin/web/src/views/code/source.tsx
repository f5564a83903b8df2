import { useMemo } from "preact/hooks";
import { apiUrl } from "../../api/client";
import { useJson, useRun, useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { sortRows, type Table } from "../../lib/table";
import { isInEditor } from "../../state/editor";
import { toEventAt, toMoment } from "../../state/links";
import { param, update } from "../../state/url";
import { Card } from "../../widgets/card";
import { DataTable, knownColumns } from "../../widgets/data-table";
import { Grid, orderOf } from "../../widgets/grid";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { OpName } from "../../widgets/op-name";
import { SourceLink } from "../../widgets/source-link";
import { inLayer } from "./layer-tree";
import { type LineRow, Listing } from "./listing";
import "./code.css";

interface SourceReply {
  file: string;
  line: number;
  has_root: boolean;
  path: string | null;
  text: string;
}

/** A row of the `line_parts` table. */
type Part = RowOf<"line_parts", "file" | "longest_start_ps", "line" | "name" | "layer" | "event">;

const PART_COLUMNS = ["name", "what", "pass", "time_us", "allocated_bytes", "count"];
const NO_ROOT =
  "To see the code, start `xplainer view` with `--source-root DIR`, or TensorBoard with `--xplainer_source_root DIR`.";
const NO_MATCH = "No file under the source root matches this one.";

function placeOf({ file, line }: LineRow): string {
  return `${file}:${line ?? 0}`;
}

function Parts({ files, line }: { files: Set<string | null>; line: number }) {
  const reach = useRun().duration_ps / 100;
  const name = (part: Part) => (
    <Link
      class="op-link"
      title="See it on the timeline"
      to={part.event ? toEventAt(part.event, part.longest_start_ps) : toMoment(part.longest_start_ps, reach)}
    >
      <OpName name={inLayer(part.layer, part.name ?? "no op recorded")} />
    </Link>
  );
  return (
    <Loaded reply={useTable<Part>("line_parts")}>
      {(table) => {
        const rows = table.rows.filter((part) => files.has(part.file) && (part.line ?? 0) === line);
        const columns = PART_COLUMNS.flatMap((it) => table.columns.filter((column) => column.name === it));
        if (rows.length === 0) return <Note text="Nothing ran at this line in these hosts and steps." />;
        return (
          <Grid
            id={table.name}
            columns={knownColumns(columns, rows)}
            rows={sortRows(rows, orderOf(table.name))}
            wide="name"
            narrow={["allocated_bytes", "count"]}
            render={{ name }}
          />
        );
      }}
    </Loaded>
  );
}

function Code({ source, lines }: { source: SourceReply; lines: LineRow[] }) {
  const { file, line, path, text } = source;
  const rows = useMemo(() => lines.filter((row) => (path ? row.path === path : row.file === file)), [lines, source]);
  return (
    <section class="code" aria-label="Code">
      <h3 title={file}>
        <OpName name={`${path ?? file}${line ? `:${line}` : ""}`} />
        {isInEditor && path && <SourceLink at={`${file}:${line}`}>Open in the editor</SourceLink>}
      </h3>
      {path ? (
        <Listing
          path={path}
          text={text}
          rows={rows}
          current={line}
          onPick={(row) => update({ source: placeOf(row) })}
        />
      ) : (
        <Note text={source.has_root ? NO_MATCH : NO_ROOT} />
      )}
      <Parts files={new Set(rows.map((row) => row.file))} line={line} />
    </section>
  );
}

function Lines({ table }: { table: Table<LineRow> }) {
  // At first, the costliest line that can be shown.
  const first = table.rows.find((row) => row.path) ?? table.rows.find((row) => row.file);
  const at = param("source") || (first && placeOf(first));
  const reply = useJson<SourceReply>(at ? apiUrl("source", { at }) : null);
  if (!at) return <Note text={table.note} />;
  const file = (row: LineRow) =>
    row.file ? (
      <button
        type="button"
        class={`plain tree-name ${reply.data?.has_root && !row.path ? "hint" : ""}`}
        title={row.code ?? row.file}
        aria-current={row.file === reply.data?.file && (row.line ?? 0) === reply.data.line}
        onClick={() => update({ source: placeOf(row) })}
      >
        <span class="clip">
          {row.file.split("/").at(-1)}
          {row.line && `:${row.line}`} <span class="hint">{row.function}</span>
        </span>
      </button>
    ) : (
      <i class="hint">ops with no line</i>
    );
  const hide = table.columns.map(({ name }) => name).filter((name) => name !== "time_us");
  return (
    <div class="source">
      <DataTable table={table} wide="file" hide={hide} render={{ file }} />
      <Loaded reply={reply}>{(source) => <Code source={source} lines={table.rows} />}</Loaded>
    </div>
  );
}

export function Source() {
  return (
    <Card title="Ops" hint="By line of code">
      <Loaded reply={useTable<LineRow>("lines")}>{(table) => <Lines table={table} />}</Loaded>
    </Card>
  );
}

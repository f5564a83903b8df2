import { signal } from "@preact/signals";
import { useMemo, useRef } from "preact/hooks";
import { apiUrl } from "../../api/client";
import { useJson, useReply } from "../../api/hooks";
import { formatNumber } from "../../lib/format";
import { toEvents, toMoment, toSpan } from "../../state/links";
import { navigate, param } from "../../state/url";
import { Card } from "../../widgets/card";
import { DataTable } from "../../widgets/data-table";
import { IconButton } from "../../widgets/icon";
import { Link } from "../../widgets/link";
import { Loaded, Waiting } from "../../widgets/loaded";
import { SettingsProblem } from "../../widgets/settings-problem";
import { useAction } from "../../widgets/use-action";
import { Editor, type TableSchema } from "./editor";
import { EXAMPLES } from "./examples";
import { type QueryReply, type Row, spanOf, toResult } from "./result";
import { type NamedQuery, savedQueries, saveQuery } from "./saved";
import "./query.css";

const AROUND_A_MOMENT_PS = 1e9;

// Running the same query again still puts its text back in the editor.
const runCount = signal(0);

function run(sql: string): void {
  runCount.value++;
  navigate({ sql, "query.sort": null, "query.filter": null });
}

function TimeLink(row: Row, text: string) {
  const span = spanOf(row);
  if (!span) return text;
  return <Link to={span.end > span.start ? toSpan(span) : toMoment(span.start, AROUND_A_MOMENT_PS)}>{text}</Link>;
}

function NameLink(_: Row, text: string) {
  return <Link to={toEvents(text)}>{text}</Link>;
}

function Result({ reply }: { reply: QueryReply }) {
  const table = useMemo(() => toResult(reply), [reply]);
  const wide = (table.columns.find(({ type }) => type === "text") ?? table.columns[0])?.name;
  const render = Object.assign(Object.create(null), {
    start_ps: TimeLink,
    time_ps: TimeLink,
    name: NameLink,
    label: NameLink,
  });
  return (
    <>
      {reply.is_cut && (
        <p class="strip warning">
          These are the first {formatNumber(reply.rows.length)} rows. <code>xplainer query</code> gives all.
        </p>
      )}
      <DataTable table={table} wide={wide} render={render} />
    </>
  );
}

function Queries({
  title,
  queries,
  remove,
}: {
  title: string;
  queries: NamedQuery[];
  remove?: (name: string) => void;
}) {
  if (queries.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      <ul>
        {queries.map(({ name, sql }) => (
          <li key={name}>
            <button type="button" class="plain" onClick={() => run(sql)}>
              {name}
            </button>
            {remove && <IconButton icon="close" label={`Remove ${name}`} onClick={() => remove(name)} />}
          </li>
        ))}
      </ul>
    </>
  );
}

function Schema({ tables }: { tables: TableSchema[] }) {
  const ordered = [...tables].sort((a, b) => a.name.localeCompare(b.name));
  return (
    <>
      <h3>Tables</h3>
      {ordered.map(({ name, help, columns }) => (
        <details key={name}>
          <summary title={help}>{name}</summary>
          <p class="hint">{help}</p>
          {columns.map((column) => (
            <code key={column.name} title={column.help}>
              {column.name}
            </code>
          ))}
        </details>
      ))}
    </>
  );
}

function Workbench({ schema }: { schema: TableSchema[] }) {
  const asked = param("sql") || EXAMPLES[0].sql;
  const draft = useRef(asked);
  const { attempt, failure } = useAction();
  const reply = useReply<QueryReply>("query", { sql: asked, hosts: param("hosts"), steps: param("steps") });

  async function save(form: HTMLFormElement) {
    await saveQuery(String(new FormData(form).get("name")), draft.current);
    form.reset();
  }

  const actions = (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        attempt(() => save(form));
      }}
    >
      <input name="name" required placeholder="Name" aria-label="Name to save it under" />
      <button type="submit">Save</button>
      <button type="button" onClick={() => run(draft.current)}>
        Run
      </button>
    </form>
  );
  return (
    <>
      <Card title="Query" hint="SQLite's dialect. Ctrl-Enter runs it" actions={actions}>
        <Editor text={asked} revision={runCount.value} schema={schema} draft={draft} onRun={run} />
        {failure}
        {reply.error && (
          <p class="strip error" role="alert">
            {reply.error}
          </p>
        )}
        {reply.loading ? <Waiting text="Running…" /> : reply.data && <Result reply={reply.data} />}
      </Card>
      <aside class="card" aria-label="Queries and tables">
        <SettingsProblem />
        <Queries title="Saved" queries={savedQueries.value} remove={(name) => attempt(() => saveQuery(name))} />
        <Queries title="Examples" queries={EXAMPLES} />
        <Schema tables={schema} />
      </aside>
    </>
  );
}

export function QueryView() {
  const schema = useJson<TableSchema[]>(apiUrl("schema"));
  return (
    <div class="sheet query">
      <Loaded reply={schema}>{(tables) => <Workbench schema={tables} />}</Loaded>
    </div>
  );
}

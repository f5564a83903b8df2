import { useMemo } from "preact/hooks";
import { useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import type { Table } from "../../lib/table";
import { toEvents } from "../../state/links";
import { param, update } from "../../state/url";
import { Card } from "../../widgets/card";
import { Choice, chosen, type Options } from "../../widgets/choice";
import { DataTable } from "../../widgets/data-table";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { Flame } from "../ops/flame";
import "./stacks.css";
import { type Language, nodeAt, type StackRow, shortKey, stackTree } from "./tree";

const PYTHON = ["python", "Python"] as const;
const NATIVE = ["native", "Native"] as const;

const THREADS = [
  ["together", "Threads together"],
  ["apart", "By thread"],
] as const;

const HINTS = {
  python: "Width is wall time, estimated from samples. Click a frame to look inside it",
  native: "Width is CPU time, estimated from samples. Click a frame to look inside it",
};

type FunctionRow = RowOf<"functions", "name" | "self_us"> & { language: Language };

function languagesOf(rows: readonly StackRow[]): Options<Language> {
  if (!rows.some((row) => row.language === "python")) return [NATIVE];
  return rows.some((row) => row.language === "native") ? [PYTHON, NATIVE] : [PYTHON];
}

function useLanguage<R extends { language: Language }>(table: Table<R>, language: Language): Table<R> {
  return useMemo(() => ({ ...table, rows: table.rows.filter((row) => row.language === language) }), [table, language]);
}

function Functions({ table, language }: { table: Table<FunctionRow>; language: Language }) {
  // A sample is named for its innermost function, so only those can be found on the timeline.
  const render = {
    self_us: (row: FunctionRow, text: string) => (row.self_us ? <Link to={toEvents(row.name)}>{text}</Link> : text),
  };
  return <DataTable table={useLanguage(table, language)} hide={["language"]} render={render} />;
}

function Samples({ table, language }: { table: Table<StackRow>; language: Language }) {
  const { rows } = useLanguage(table, language);
  const byThread = chosen("stacks.threads", THREADS) === "apart";
  const { root } = useMemo(() => stackTree(rows, byThread), [rows, byThread]);
  const focus = param("stacks.focus");
  const top = useMemo(() => nodeAt(root, focus), [root, focus]);
  const functions = useTable<FunctionRow>("functions");
  if (rows.length === 0) return <Note text={table.note} />;
  return (
    <div class="stacks data-table">
      <Flame top={top} onPick={(node) => update({ "stacks.focus": shortKey(node) })} />
      <Loaded reply={functions}>{(found) => <Functions table={found} language={language} />}</Loaded>
    </div>
  );
}

/** Sampled stacks as a flame graph, over the functions in them. */
export function Stacks() {
  const reply = useTable<StackRow>("stacks");
  const rows = reply.data?.rows ?? [];
  const languages = languagesOf(rows);
  const language = chosen("stacks.language", languages);
  const choices = (
    <>
      <Choice name="stacks.language" label="Language" options={languages} />
      {rows.length > 0 && <Choice name="stacks.threads" label="Threads" options={THREADS} />}
    </>
  );
  return (
    <Card title="Stacks" hint={rows.length > 0 ? HINTS[language] : undefined} actions={choices}>
      <Loaded reply={reply}>{(table) => <Samples table={table} language={language} />}</Loaded>
    </Card>
  );
}

// Writes one run's `lines` table beside the code in every editor.
import {
  type DecorationOptions,
  Disposable,
  StatusBarAlignment,
  type TextDocument,
  ThemeColor,
  window,
  workspace,
} from "vscode";
import { formatBytes, formatMicros } from "../../web/src/lib/format";
import type { Sources } from "./sources";

export interface LineRow {
  path: string | null;
  line: number | null;
  time_us: number | null;
  device_us: number | null;
  host_us: number | null;
  python_us: number | null;
  sampled_us: number | null;
  allocated_bytes: number | null;
}

export interface Times {
  /** The run, with any chosen hosts and steps. */
  title: string;
  /** Largest first. */
  rows: LineRow[];
  sources: Sources;
}

const PAUSE_MS = 150;
/** Of the costliest line's time, from which a line stands out. */
const HOT_SHARE = 0.25;
const HOT_COLOR = "#e69f00";
const PARTS = [
  ["device_us", "on devices"],
  ["host_us", "in ops on the host"],
  ["python_us", "in this function's calls"],
  ["sampled_us", "estimated from samples"],
] as const;

function label({ time_us, sampled_us, allocated_bytes }: LineRow): string {
  const time = time_us !== null && `${time_us === sampled_us ? "≈ " : ""}${formatMicros(time_us)}`;
  return [time, allocated_bytes && `${formatBytes(allocated_bytes)} allocated`].filter(Boolean).join(" · ");
}

function breakdown(row: LineRow): string {
  return PARTS.flatMap(([column, words]) => (row[column] ? `${formatMicros(row[column])} ${words}` : [])).join(", ");
}

type Mark = DecorationOptions & { row: LineRow };

async function marksOf(document: TextDocument, { rows, sources }: Times): Promise<Mark[]> {
  const path = sources.pathOf(document.uri);
  const own = rows.filter((row) => row.path === path);
  if (own.length === 0) return [];
  const linesNow = await sources.linesNow(document);
  // Two tracers may spell one file in two ways. What they measure overlaps, so the larger stands.
  const byLine = new Map(own.toReversed().map((row) => [linesNow.get(row.line ?? 0), row]));
  return [...byLine].flatMap(([line, row]) => {
    if (!line) return [];
    const { range } = document.lineAt(line - 1);
    const renderOptions = { after: { contentText: label(row) } };
    return { row, range: range.with(range.end), hoverMessage: breakdown(row), renderOptions };
  });
}

function textAfter(color: string) {
  return { after: { margin: "0 0 0 3ch", color: new ThemeColor(color) } };
}

export class LineTimes {
  private readonly cold = window.createTextEditorDecorationType(textAfter("editorCodeLens.foreground"));
  private readonly hot = window.createTextEditorDecorationType({
    ...textAfter("editor.foreground"),
    isWholeLine: true,
    backgroundColor: `${HOT_COLOR}30`,
    overviewRulerColor: HOT_COLOR,
  });
  private readonly status = window.createStatusBarItem("xplainer.run", StatusBarAlignment.Right);
  private readonly listeners = Disposable.from(
    window.onDidChangeVisibleTextEditors(() => this.paintSoon()),
    workspace.onDidChangeTextDocument(() => this.paintSoon()),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("xplainer") && this.paintSoon()),
  );
  private times?: Times;
  private timer?: NodeJS.Timeout;

  constructor() {
    this.status.name = "xplainer's run";
    this.status.tooltip = "The run whose times stand beside your code";
  }

  show(times?: Times): void {
    this.times = times;
    this.paintSoon();
  }

  private paintSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.paint(), PAUSE_MS);
  }

  private async paint(): Promise<void> {
    const { timer } = this;
    const times = workspace.getConfiguration("xplainer").get("lineTimes") ? this.times : undefined;
    // "$(" would begin an icon.
    this.status.text = `$(watch) ${times?.title.replaceAll("$(", "\\$(")}`;
    if (times?.rows.length) this.status.show();
    else this.status.hide();
    const threshold = (times?.rows[0]?.time_us ?? 0) * HOT_SHARE;
    const isHot = ({ row }: Mark) => (row.time_us ?? 0) > threshold;
    for (const editor of window.visibleTextEditors) {
      const marks = times ? await marksOf(editor.document, times) : [];
      if (timer !== this.timer) return;
      editor.setDecorations(this.hot, marks.filter(isHot));
      editor.setDecorations(
        this.cold,
        marks.filter((mark) => !isHot(mark)),
      );
    }
  }

  dispose(): void {
    clearTimeout(this.timer);
    Disposable.from(this.listeners, this.cold, this.hot, this.status).dispose();
  }
}

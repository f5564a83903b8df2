// Writes one run's `lines` table into the code in every editor.
import {
  CodeLens,
  type CodeLensProvider,
  Disposable,
  EventEmitter,
  languages,
  type Range,
  StatusBarAlignment,
  type TextDocument,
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

function label({ time_us, device_us, sampled_us, allocated_bytes }: LineRow): string {
  const kind = time_us === device_us ? " on devices" : time_us === sampled_us ? ", estimated from samples" : "";
  const time = time_us !== null && formatMicros(time_us) + kind;
  return [time, allocated_bytes && `${formatBytes(allocated_bytes)} allocated`].filter(Boolean).join(" · ");
}

async function timedLines(document: TextDocument, times?: Times): Promise<{ range: Range; row: LineRow }[]> {
  const path = times?.sources.pathOf(document.uri);
  const rows = times?.rows.filter((row) => row.path === path);
  if (!times || !rows?.length) return [];
  const linesNow = await times.sources.linesNow(document);
  // Two tracers may spell one file in two ways. What they measure overlaps, so the larger stands.
  const byLine = new Map(rows.toReversed().map((row) => [linesNow.get(row.line ?? 0), row]));
  return [...byLine].flatMap(([line, row]) => (line ? { range: document.lineAt(line - 1).range, row } : []));
}

/** A time stands above its line, since beside a page the line's end is seldom in sight. */
export class LineTimes implements CodeLensProvider {
  private readonly lensesChanged = new EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.lensesChanged.event;
  private readonly tint = window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: `${HOT_COLOR}30`,
    overviewRulerColor: HOT_COLOR,
  });
  private readonly status = window.createStatusBarItem("xplainer.run", StatusBarAlignment.Right);
  private readonly listeners = Disposable.from(
    languages.registerCodeLensProvider({ scheme: "file" }, this),
    window.onDidChangeVisibleTextEditors(() => this.tintSoon()),
    workspace.onDidChangeTextDocument(() => this.times && this.tintSoon()),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("xplainer") && this.show(this.offered)),
  );
  private offered?: Times;
  private timer?: NodeJS.Timeout;

  constructor() {
    this.status.name = "xplainer's run";
    this.status.tooltip = "The run whose times stand in your code";
  }

  private get times(): Times | undefined {
    return workspace.getConfiguration("xplainer").get("lineTimes") ? this.offered : undefined;
  }

  show(times?: Times): void {
    this.offered = times;
    // "$(" would begin an icon.
    this.status.text = `$(watch) ${times?.title.replaceAll("$(", "\\$(")}`;
    if (this.times?.rows.length) this.status.show();
    else this.status.hide();
    this.lensesChanged.fire();
    this.tintSoon();
  }

  async provideCodeLenses(document: TextDocument): Promise<CodeLens[]> {
    const lines = await timedLines(document, this.times);
    return lines.map(({ range, row }) => new CodeLens(range, { title: label(row), command: "" }));
  }

  private tintSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.tintHotLines(), PAUSE_MS);
  }

  private async tintHotLines(): Promise<void> {
    const { timer, times } = this;
    const threshold = (times?.rows[0]?.time_us ?? 0) * HOT_SHARE;
    for (const editor of window.visibleTextEditors) {
      const hot = (await timedLines(editor.document, times)).filter(({ row }) => (row.time_us ?? 0) > threshold);
      if (timer === this.timer)
        editor.setDecorations(
          this.tint,
          hot.map(({ range }) => range),
        );
    }
  }

  dispose(): void {
    clearTimeout(this.timer);
    Disposable.from(this.listeners, this.tint, this.status).dispose();
  }
}

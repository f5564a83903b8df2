// An editor tab: the page, the server behind it, and what the page asks of the editor.
import { EventEmitter, env, Range, Uri, ViewColumn, type WebviewPanel, window, workspace } from "vscode";
import { failureHtml, pageHtml } from "./html";
import type { LineRow, Times } from "./line-times";
import { type Choice, readMessage } from "./messages";
import { findProgram } from "./program";
import { Server } from "./server";
import { Sources } from "./sources";

interface TableReply {
  columns: { name: string }[];
  rows: unknown[][];
}

interface SourceReply {
  file: string;
  line: number;
  path: string | null;
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A notification makes `[text](command:…)` a link, and our errors quote traces. */
function unlinked(error: unknown): string {
  return messageOf(error).replaceAll("](", "] (");
}

function titleOf({ run, hosts, steps }: Choice): string {
  return [run, hosts && `hosts ${hosts}`, steps && `steps ${steps}`].filter(Boolean).join(", ");
}

/** Through a forwarded port or a proxy, if the window is on another machine. */
async function asSeenFromWindow(address: URL): Promise<URL> {
  // Some proxies' addresses have a path of their own, which takes the place of ours.
  const outside = await env.asExternalUri(Uri.parse(address.origin));
  return new URL(Uri.joinPath(outside.with({ path: outside.path || "/" }), address.pathname).toString(true));
}

export class Tab {
  times?: Times;
  private readonly timesChanged = new EventEmitter<void>();
  readonly onDidChangeTimes = this.timesChanged.event;
  private readonly root?: Uri;
  private server?: Server;
  private sources?: Sources;
  private loadedRun = "";
  private isClosed = false;

  constructor(
    readonly panel: WebviewPanel,
    readonly path: string,
    private choice: Choice,
  ) {
    this.root = (workspace.getWorkspaceFolder(Uri.file(path)) ?? workspace.workspaceFolders?.[0])?.uri;
    panel.webview.options = { enableScripts: true, localResourceRoots: [] };
    panel.webview.onDidReceiveMessage((data) =>
      this.receive(data).catch((error) => {
        if (!this.isClosed) window.showWarningMessage(`xplainer: ${unlinked(error)}`);
      }),
    );
    panel.onDidDispose(() => {
      this.isClosed = true;
      this.server?.stop();
    });
    this.serve();
  }

  /** Lasts as long as the server does. */
  private async serve(): Promise<void> {
    try {
      const program = await findProgram(this.root);
      if (this.isClosed || this.server) return;
      this.server = new Server(program, this.path, this.root?.fsPath);
      const address = await asSeenFromWindow(await this.server.address);
      this.panel.webview.html = pageHtml(address, { path: this.path, choice: this.choice });
      throw await this.server.ended;
    } catch (error) {
      this.server?.stop();
      this.server = undefined;
      if (!this.isClosed)
        this.panel.webview.html = failureHtml(messageOf(error), { path: this.path, choice: this.choice });
    }
  }

  private async receive(data: unknown): Promise<void> {
    const message = readMessage(data);
    if (message?.type === "source") await this.jump(message.at);
    else if (message?.type === "choice") await this.choose(message.choice, message.version);
    else if (message?.type === "retry" && !this.server) await this.serve();
  }

  private async choose(choice: Choice, version: string): Promise<void> {
    this.choice = choice;
    this.setTimes(undefined);
    if (!this.root || !this.server || !choice.run) return;
    // Another run was made by other code, so earlier edits no longer count.
    const loadedRun = `${version} ${choice.run}`;
    if (!this.sources || loadedRun !== this.loadedRun) this.sources = new Sources(this.root);
    this.loadedRun = loadedRun;
    const table = await this.server.get<TableReply>("table", { name: "lines", load: choice.hosts, ...choice });
    if (choice !== this.choice) return;
    const rows = table.rows.map((row) => Object.fromEntries(table.columns.map(({ name }, i) => [name, row[i]])));
    const own = (rows as unknown as LineRow[]).filter((row) => row.path && row.line);
    this.setTimes({ title: titleOf(choice), rows: own, sources: this.sources });
  }

  private setTimes(times?: Times): void {
    this.times = times;
    this.timesChanged.fire();
  }

  private async jump(at: string): Promise<void> {
    if (!this.sources || !this.server) throw new Error("Open the folder of your code to follow source links.");
    const { file, line, path } = await this.server.get<SourceReply>("source", { at });
    if (!path) throw new Error(`${file} matches no source file in the workspace folder.`);
    const document = await workspace.openTextDocument(this.sources.uriOf(path));
    const number = (await this.sources.linesNow(document)).get(line) ?? line;
    const { lineNumber, firstNonWhitespaceCharacterIndex: column } = document.lineAt(
      Math.min(Math.max(number, 1), document.lineCount) - 1,
    );
    const shown = window.visibleTextEditors;
    await window.showTextDocument(document, {
      viewColumn: (shown.find((editor) => editor.document === document) ?? shown[0])?.viewColumn ?? ViewColumn.Beside,
      selection: new Range(lineNumber, column, lineNumber, column),
    });
  }
}

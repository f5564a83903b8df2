import { basename } from "node:path";
import { commands, type ExtensionContext, type Uri, ViewColumn, type WebviewPanel, window, workspace } from "vscode";
import type { Saved } from "./html";
import { LineTimes } from "./line-times";
import { readChoice } from "./messages";
import { Tab } from "./tab";

const PANEL_OPTIONS = { retainContextWhenHidden: true };

export function activate({ subscriptions }: ExtensionContext): void {
  const lineTimes = new LineTimes();
  /** The last used first. */
  let tabs: Tab[] = [];

  function adopt(panel: WebviewPanel, path: string, choice?: unknown): void {
    const tab = new Tab(panel, path, readChoice(choice));
    const reorder = (first: Tab[]) => {
      tabs = [...first, ...tabs.filter((it) => it !== tab)];
      lineTimes.show(tabs[0]?.times);
    };
    tab.onDidChangeTimes(() => lineTimes.show(tabs[0]?.times));
    panel.onDidChangeViewState(() => panel.active && reorder([tab]));
    panel.onDidDispose(() => reorder([]));
    reorder([tab]);
  }

  function open({ fsPath }: Uri): void {
    const tab = tabs.find((it) => it.path === fsPath);
    if (tab) tab.panel.reveal();
    else adopt(window.createWebviewPanel("xplainer.tab", basename(fsPath), ViewColumn.Active, PANEL_OPTIONS), fsPath);
  }

  // No one dialog can pick either a file or a folder on every system.
  async function pick(what: "trace" | "logdir"): Promise<void> {
    const picked = await window.showOpenDialog({
      title: `Open a ${what} in xplainer`,
      defaultUri: workspace.workspaceFolders?.[0]?.uri,
      canSelectFiles: what === "trace",
      canSelectFolders: what === "logdir",
    });
    picked?.forEach(open);
  }

  subscriptions.push(
    lineTimes,
    commands.registerCommand("xplainer.open", (uri?: Uri) => (uri ? open(uri) : pick("logdir"))),
    commands.registerCommand("xplainer.openTrace", () => pick("trace")),
    commands.registerCommand("xplainer.openLogdir", () => pick("logdir")),
    window.registerCustomEditorProvider(
      "xplainer.trace",
      {
        openCustomDocument: (uri) => ({ uri, dispose() {} }),
        resolveCustomEditor: ({ uri }, panel) => adopt(panel, uri.fsPath),
      },
      { webviewOptions: PANEL_OPTIONS },
    ),
    window.registerWebviewPanelSerializer("xplainer.tab", {
      async deserializeWebviewPanel(panel, saved?: Saved) {
        if (saved) adopt(panel, saved.path, saved.choice);
        else panel.dispose();
      },
    }),
  );
}

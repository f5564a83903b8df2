// What the page tells the editor whose tab it is. plugin/vscode reads it, and may be of another version.
import { useEffect } from "preact/hooks";
import type { Run } from "../api/types";
import { param } from "./url";

/** Any site can give a frame this name, but only the editor knows the token in the path. */
export const isInEditor = window.name === "xplainer-editor" && /\/[0-9a-f]{32}\/$/.test(location.pathname);

function tell(message: object): void {
  window.parent.postMessage(message, "*");
}

/** `at` is a place as the trace spells it. */
export function openInEditor(at: string): void {
  tell({ type: "source", at });
}

/** Keeps the times beside the editor's lines those of the run, hosts and steps that the page shows. */
export function useEditorChoice(run?: Run): void {
  const choice = {
    run: run?.name ?? "",
    version: String(run?.version ?? ""),
    hosts: param("hosts"),
    steps: param("steps"),
  };
  useEffect(() => {
    if (isInEditor) tell({ type: "choice", ...choice });
  }, Object.values(choice));
}

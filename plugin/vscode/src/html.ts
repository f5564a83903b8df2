// What a tab's webview holds: the page in a frame, or why there is none.
import { randomUUID } from "node:crypto";
import type { Choice } from "./messages";

/** What VS Code keeps of a tab while its window reloads. */
export interface Saved {
  path: string;
  choice: Choice;
}

// The page follows the frame's colour scheme.
const STYLE = `
  body { padding: 0; color-scheme: light }
  body.vscode-dark, body.vscode-high-contrast:not(.vscode-high-contrast-light) { color-scheme: dark }
  iframe { position: fixed; width: 100%; height: 100%; border: 0 }
  main { padding: 1em 2em; max-width: 60em }
  p { white-space: pre-wrap; overflow-wrap: anywhere }
  button { padding: 0.5em 1em; border: 0; border-radius: 2px; font: inherit; cursor: pointer;
    color: var(--vscode-button-foreground); background: var(--vscode-button-background) }`;

const SCRIPT = `
  const editor = acquireVsCodeApi();
  const saved = JSON.parse(document.currentScript.dataset.saved);
  editor.setState(saved);
  document.querySelector("button")?.addEventListener("click", () => editor.postMessage({ type: "retry" }));
  addEventListener("message", ({ source, data }) => {
    if (!source || source !== document.querySelector("iframe")?.contentWindow) return;
    if (data?.type === "choice") editor.setState({ ...saved, choice: data });
    editor.postMessage(data);
  });`;

function escaped(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function document(body: string, saved: Saved, frameOrigin = "'none'"): string {
  const nonce = randomUUID();
  const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src 'nonce-${nonce}'; frame-src ${frameOrigin}`;
  return `<!doctype html><html lang="en">
    <head><meta http-equiv="Content-Security-Policy" content="${escaped(policy)}"><style>${STYLE}</style></head>
    <body>${body}<script nonce="${nonce}" data-saved="${escaped(JSON.stringify(saved))}">${SCRIPT}</script></body>
  </html>`;
}

export function pageHtml(address: URL, saved: Saved): string {
  const url = new URL(address);
  for (const [key, value] of Object.entries(saved.choice)) if (value) url.searchParams.set(key, value);
  const frame = `<iframe name="xplainer-editor" title="xplainer" src="${escaped(url.href)}"></iframe>`;
  return document(frame, saved, url.origin);
}

export function failureHtml(message: string, saved: Saved): string {
  const heading = `<h2>Cannot show ${escaped(saved.path)}</h2>`;
  return document(`<main>${heading}<p role="alert">${escaped(message)}</p><button>Try again</button></main>`, saved);
}

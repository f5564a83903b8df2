// What a tab's page may ask for. It shows text from traces, so nothing that it sends is trusted.

export interface Choice {
  run: string;
  hosts: string;
  steps: string;
}

export type Message =
  { type: "source"; at: string } | { type: "choice"; choice: Choice; version: string } | { type: "retry" };

function text(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function readChoice(data: unknown): Choice {
  const { run, hosts, steps } = Object(data);
  return { run: text(run), hosts: text(hosts), steps: text(steps) };
}

export function readMessage(data: unknown): Message | undefined {
  const { type, at, version } = Object(data);
  if (type === "source" && text(at)) return { type, at };
  if (type === "choice") return { type, choice: readChoice(data), version: text(version) };
  return type === "retry" ? { type } : undefined;
}

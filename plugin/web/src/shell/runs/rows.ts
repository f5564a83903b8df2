import type { Column, RunEntry, RunFacts } from "../../api/types";

export interface RunRow {
  run: RunEntry;
  facts?: RunFacts;
  name: string;
  words: string;
  modified: number;
  size_bytes: number;
  hosts: number;
  device: string | null;
  step_us: number | null;
}

export const COLUMNS: (Column & { title: string })[] = [
  { name: "name", title: "Run", type: "text", help: "Its label, name, note and baseline" },
  { name: "modified", title: "Date", type: "integer", help: "When its files last changed" },
  { name: "size_bytes", title: "Size", type: "integer", help: "Of its trace files" },
  { name: "hosts", title: "Hosts", type: "integer", help: "Hosts, or ranks where a host has several" },
  { name: "device", title: "Device", type: "text", help: "The accelerators in the trace" },
  { name: "step_us", title: "Step time", type: "real", help: "The mean step, as on the Overview" },
];

/** "8 × NVIDIA H100", or "CPU" if there are none. */
export function describeDevices(models: string[]): string {
  const counts = new Map<string, number>();
  for (const model of models) counts.set(model, (counts.get(model) ?? 0) + 1);
  return [...counts].map(([model, count]) => (count > 1 ? `${count} × ${model}` : model)).join(", ") || "CPU";
}

export function toRow(run: RunEntry, facts?: RunFacts): RunRow {
  return {
    run,
    facts,
    name: run.label ?? run.name,
    words: [run.label, run.name, run.note, ...run.hosts].join("\n"),
    modified: run.modified,
    size_bytes: run.size_bytes,
    hosts: (facts?.hosts ?? run.hosts).length,
    device: facts?.devices ? describeDevices(facts.devices) : null,
    step_us: facts?.step_us ?? null,
  };
}

/** Local time, in an order that reads the same in every country. */
export function formatDate(unixSeconds: number): string {
  return new Date(unixSeconds * 1000).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" });
}

import { Swatch } from "../../widgets/swatch";

/** For each cause of idle time, its title and the kind of work whose colour it takes. */
const WAITS: Partial<Record<string, [title: string, kind: string]>> = {
  input: ["Input", "input"],
  compile: ["Compiling", "compile"],
  rank: ["Another rank", "collective"],
  sync: ["A sync", "sync"],
  host: ["The host", "host"],
  launch: ["A launch", "launch"],
  stream: ["Another stream", "copy"],
  turnaround: ["Turnaround", "compute"],
};

export function kindOfWait(cause: string): string {
  return WAITS[cause]?.[1] ?? "other";
}

export function WaitLabel({ cause }: { cause: string }) {
  return (
    <span class="kind">
      <Swatch kind={kindOfWait(cause)} />
      {WAITS[cause]?.[0] ?? "Unknown"}
    </span>
  );
}

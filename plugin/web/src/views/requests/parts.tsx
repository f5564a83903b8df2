import { kindColor } from "../../lib/kinds";
import type { Patch } from "../../state/url";
import { Swatch } from "../../widgets/swatch";

/** What the tables `requests` and `latency` share. */
export interface Split {
  request: string | null;
  event_id: number | null;
  latency_us: number;
  queue_us: number | null;
  host_us: number | null;
  transfer_us: number | null;
  device_us: number | null;
}

/** Each part of a latency, with the kind whose colour it takes. */
const PARTS = [
  ["queue_us", "Queue", "sync"],
  ["host_us", "Host", "host"],
  ["transfer_us", "Transfer", "copy"],
  ["device_us", "Device", "compute"],
] as const;

export function toRequest(eventId: number | null): Patch {
  return { view: "requests", request: eventId };
}

export function SplitBar({ split, scale }: { split: Split; scale: number }) {
  return (
    <span class="stack">
      {PARTS.map(([column, , kind]) => (
        <span
          key={kind}
          style={{ flexBasis: `${(100 * (split[column] ?? 0)) / scale}%`, background: kindColor(kind) }}
        />
      ))}
    </span>
  );
}

export function SplitLegend({ split }: { split: Split }) {
  return (
    <span class="split-legend">
      {PARTS.filter(([column]) => split[column] !== null).map(([, title, kind]) => (
        <span key={kind} class="kind">
          <Swatch kind={kind} />
          {title}
        </span>
      ))}
    </span>
  );
}

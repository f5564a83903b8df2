import type { RowOf } from "../../api/types";
import { kindColor } from "../../lib/kinds";
import type { Patch } from "../../state/url";
import { Swatch } from "../../widgets/swatch";

/** What the tables `requests` and `latency` share. */
export type Split = RowOf<
  "requests",
  "latency_us",
  "request" | "event_id" | "queue_us" | "host_us" | "transfer_us" | "device_us"
>;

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

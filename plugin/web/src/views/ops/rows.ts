import type { RowOf } from "../../api/types";
import type { Options } from "../../widgets/choice";

export type Side = "device" | "host";

/** A row of the `ops` table. */
export type OpRow = RowOf<"ops", "name" | "kind" | "self_us", "self_percent"> & { side: Side };

/** A row of the `op_profile` table. */
export type ProfileRow = RowOf<
  "op_profile",
  "name" | "kind" | "count" | "self_us",
  "program" | "category" | "op" | "type" | "flops" | "moved_bytes" | "expression" | "source"
> & { side: Side; scope?: string | null };

/** For growing a tree of things that are not ops. */
export function plainRow(name: string, kind: string, count: number, self_us: number): ProfileRow {
  const unknown = { program: null, category: null, op: null, type: null, expression: null, source: null };
  return { ...unknown, side: "host", name, kind, count, self_us, flops: null, moved_bytes: null };
}

/** The sides that have ops, the device first. */
export function sidesOf(rows: readonly { side?: Side }[]): Options<Side> {
  const has = (side: Side) => rows.some((row) => row.side === side);
  if (!has("device")) return [["host", "Host"]];
  return has("host")
    ? [
        ["device", "Device"],
        ["host", "Host"],
      ]
    : [["device", "Device"]];
}

import { useMemo } from "preact/hooks";
import { type Reply, useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import type { Table } from "../../lib/table";

export type Owned = RowOf<"memory", "host" | "allocator", "rank">;

export function keyOf({ host, rank, allocator }: Owned): string {
  return [host, rank, allocator].join("/");
}

/** The rows of a table that belong to one allocator. */
export function useOwnRows<R extends Owned>(name: string, owner: Owned): Reply<Table<R>> {
  const reply = useTable<R>(name);
  const key = keyOf(owner);
  const data = useMemo(
    () => reply.data && { ...reply.data, rows: reply.data.rows.filter((row) => keyOf(row) === key) },
    [reply.data, key],
  );
  return { ...reply, data };
}

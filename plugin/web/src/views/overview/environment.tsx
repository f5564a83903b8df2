import { useRun, useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { columnTitle, formatValue, plural } from "../../lib/format";
import { Card } from "../../widgets/card";
import { type Fact, Facts } from "../../widgets/facts";
import { Loaded } from "../../widgets/loaded";

type Setting = RowOf<"environment", "key", "value">;

const MAX_VALUES = 4;

function titleOf(key: string): string {
  return columnTitle(key).replace(/\b(cpu|gpu|tpu|id)\b/gi, (word) => word.toUpperCase());
}

/** Values are text, but one whose key has a unit is a number. */
function readable(key: string, value: string): string {
  return /_(ps|us|bytes|bytes_per_second|percent)$/.test(key) && /^[\d.]+$/.test(value)
    ? formatValue(key, Number(value))
    : value;
}

/** Each key once: hosts mostly agree, and where they do not, the values are listed. */
function merge(rows: Setting[]): Fact[] {
  const values = new Map<string, Set<string>>();
  for (const { key, value } of rows)
    if (value !== null) values.set(key, (values.get(key) ?? new Set()).add(readable(key, value)));
  return [...values].map(([key, set]) => {
    const rest = set.size > MAX_VALUES ? ` and ${plural(set.size - MAX_VALUES, "other")}` : "";
    return [titleOf(key), [...set].slice(0, MAX_VALUES).join(", ") + rest];
  });
}

export function Environment() {
  const { hosts } = useRun();
  const hostRows = hosts.map((value) => ({ key: hosts.length > 1 ? "hosts" : "host", value }));
  return (
    <Card title="Environment">
      <Loaded reply={useTable<Setting>("environment")}>
        {({ rows }) => <Facts facts={merge([...hostRows, ...rows])} />}
      </Loaded>
    </Card>
  );
}

import { useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { formatMicros, formatPercent, plural } from "../../lib/format";
import { toSlowSteps, toSpan } from "../../state/links";
import { Card } from "../../widgets/card";
import { Link } from "../../widgets/link";
import { Failure } from "../../widgets/loaded";
import { SourceLink } from "../../widgets/source-link";

type SlowRow = RowOf<
  "slow_steps",
  "host" | "what" | "count" | "slow_us" | "normal_us" | "time_percent" | "steps" | "start_ps" | "duration_ps",
  "source" | "period"
>;

const NOTICEABLE_PERCENT = 2;
const MAX_SHOWN = 5;

function Kind({ row }: { row: SlowRow }) {
  const when = row.period === null ? `in ${plural(row.count, "step")}` : `every ${row.period} steps`;
  return (
    <li>
      <strong>{formatPercent(row.time_percent)}</strong>
      <div>
        {row.source ? <SourceLink at={row.source} /> : "The program"} {row.what} {when}.{" "}
        <span class="hint">
          {row.count > 1 ? "Steps" : "Step"} {row.steps}:{" "}
          <Link to={toSpan({ start: row.start_ps, end: row.start_ps + row.duration_ps })}>
            {formatMicros(row.slow_us)}
          </Link>
          , against {formatMicros(row.normal_us)}
        </span>
      </div>
    </li>
  );
}

/** Absent if slow steps add next to nothing. */
export function SlowSteps() {
  const { data, error } = useTable<SlowRow>("slow_steps");
  if (error) return <Failure message={error} />;
  const rows = data?.rows.filter((row) => row.time_percent >= NOTICEABLE_PERCENT).slice(0, MAX_SHOWN) ?? [];
  if (!rows.length) return null;
  return (
    <Card
      title="Slow steps"
      hint="What they do that normal steps do not, and its share of the loop's time"
      actions={<Link to={toSlowSteps()}>Compare with normal steps</Link>}
    >
      <ul class="slow-steps">
        {rows.map((row) => (
          <Kind key={`${row.host} ${row.source} ${row.what}`} row={row} />
        ))}
      </ul>
    </Card>
  );
}

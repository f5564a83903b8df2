import { useMemo } from "preact/hooks";
import { useRun } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { formatBytes, formatPercent, formatValue, plural } from "../../lib/format";
import { toMoment } from "../../state/links";
import { Card } from "../../widgets/card";
import { DataTable } from "../../widgets/data-table";
import { Figure } from "../../widgets/figure";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { OpLink } from "../../widgets/op-name";
import { Meter } from "../../widgets/swatch";
import { type Owned, useOwnRows } from "./owned";
import { Leak, StepsCard, TensorsCard } from "./tensors";
import { CHART_HINT, type Plot, type Series, TimeChart } from "./time-chart";

/** A row of the `memory` table. */
export type Allocator = Owned &
  RowOf<
    "memory",
    "peak_bytes" | "peak_time_ps" | "allocation_count" | "free_count",
    "peak_step" | "capacity_bytes" | "fragmentation_percent" | "lifetime_peak_bytes"
  >;

type Use = Owned & RowOf<"memory_timeline", "time_ps" | "used_bytes", "reserved_bytes" | "fragmentation_percent">;

type Live = Owned & RowOf<"memory_at_peak", "allocated_bytes", "op" | "region" | "first_time_ps">;

function UseChart({ rows, allocator }: { rows: Use[]; allocator: Allocator }) {
  const plot = useMemo((): Plot => {
    const extras: Series[] = [
      { label: "Of which reserved", unit: "bytes", kind: "copy", values: rows.map((row) => row.reserved_bytes) },
      { label: "Fragmentation", unit: "percent", kind: "input", values: rows.map((row) => row.fragmentation_percent) },
    ];
    return {
      times: rows.map((row) => row.time_ps),
      series: [
        {
          label: "In use",
          unit: "bytes",
          kind: "compute",
          values: rows.map((row) => row.used_bytes + (row.reserved_bytes ?? 0)),
        },
        ...extras.filter(({ values }) => values.some(Boolean)),
      ],
      peak: { time: allocator.peak_time_ps, bytes: allocator.peak_bytes },
    };
  }, [rows, allocator]);
  return <TimeChart plot={plot} />;
}

export function AllocatorReport({ allocator }: { allocator: Allocator }) {
  const reach = useRun().duration_ps / 100;
  const text = (column: keyof Allocator) => formatValue(column, allocator[column]);
  const { peak_bytes: peak, capacity_bytes: capacity } = allocator;
  return (
    <>
      <dl class="figures">
        <Figure title="Peak" value={formatBytes(peak)}>
          at <Link to={toMoment(allocator.peak_time_ps, reach)}>{text("peak_time_ps")}</Link>
          {allocator.peak_step !== null && `, in step ${allocator.peak_step}`}
        </Figure>
        <Figure title="Capacity" value={text("capacity_bytes")}>
          {capacity ? `${formatPercent((100 * peak) / capacity)} used at the peak` : null}
        </Figure>
        <Figure title="Fragmentation" value={text("fragmentation_percent")}>
          at the peak
        </Figure>
        <Figure title="Lifetime peak" value={text("lifetime_peak_bytes")}>
          allocated, since the process began
        </Figure>
        <Figure title="Allocations" value={text("allocation_count")}>
          and {plural(allocator.free_count, "free")}
        </Figure>
      </dl>
      <Leak owner={allocator} />
      <Card title="Use over time" hint={CHART_HINT}>
        <Loaded reply={useOwnRows<Use>("memory_timeline", allocator)}>
          {({ rows }) => <UseChart rows={rows} allocator={allocator} />}
        </Loaded>
      </Card>
      <Card title="Live at the peak" hint="By op and shape">
        <Loaded reply={useOwnRows<Live>("memory_at_peak", allocator)}>
          {(table) => (
            <DataTable
              table={table}
              hide={[
                "host",
                "rank",
                "allocator",
                ...(table.rows.some((row) => row.op && row.region) ? [] : ["region"]),
              ]}
              wide="op"
              render={{
                op: ({ op, region }) => (op ? <OpLink name={op} /> : <i class="hint">{region ?? "no op recorded"}</i>),
                region: ({ op }, region) => (op ? region : ""),
                allocated_bytes: (row, bytes) => (
                  <span class="share">
                    <Meter percent={(100 * row.allocated_bytes) / peak} />
                    {bytes}
                  </span>
                ),
                first_time_ps: ({ first_time_ps: time }, when) =>
                  time !== null && <Link to={toMoment(time, reach)}>{when}</Link>,
              }}
            />
          )}
        </Loaded>
      </Card>
      <TensorsCard owner={allocator} />
      <StepsCard owner={allocator} />
    </>
  );
}

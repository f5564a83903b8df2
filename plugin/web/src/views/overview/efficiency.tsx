import { useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { formatPercent, formatValue } from "../../lib/format";
import { sum } from "../../lib/numbers";
import { Card } from "../../widgets/card";
import { Facts } from "../../widgets/facts";
import { Link } from "../../widgets/link";
import { Failure } from "../../widgets/loaded";
import { Note } from "../../widgets/note";

type EfficiencyRow = RowOf<
  "efficiency",
  never,
  "mfu_percent" | "flops_percent" | "tensor_core_percent" | "precision" | "peak_flops" | "peak_source" | "note"
>;

const distinct = (texts: (string | null)[]) => [...new Set(texts)].filter((text) => text !== null);

function peakOf(row: EfficiencyRow): string | null {
  if (row.peak_flops === null) return null;
  return `${formatValue("flops", row.peak_flops)}FLOP/s in ${row.precision ?? "16 bits"}, from ${row.peak_source}`;
}

/** Absent from a run without devices. */
export function Efficiency() {
  const { data, error } = useTable<EfficiencyRow>("efficiency");
  if (error) return <Failure message={error} />;
  if (!data?.rows.length) return null;
  const { rows } = data;
  const mean = (column: keyof EfficiencyRow & `${string}_percent`, of: string) => {
    const known = rows.map((row) => row[column]).filter((value) => value !== null);
    return known.length === 0 ? null : (
      <>
        <Link to={{ view: "ops", "ops.as": "kernels", "kernels.as": "kernel_ops" }}>
          {formatPercent(sum(known, Number) / known.length)}
        </Link>{" "}
        <span class="hint">{known.length < rows.length ? `${of}, on ${known.length} of the devices` : of}</span>
      </>
    );
  };
  const note = rows.find((row) => row.note)?.note;
  return (
    <Card title="Utilisation" hint={rows.length > 1 && `The mean of ${rows.length} devices`}>
      <Facts
        facts={[
          ["Model FLOPs (MFU)", mean("mfu_percent", "of the peak, over whole steps")],
          ["While computing", mean("flops_percent", "in the ops whose FLOPs are known")],
          ["Tensor cores", mean("tensor_core_percent", "of kernel time")],
          ...distinct(rows.map(peakOf)).map((peak) => ["Peak", peak] as const),
        ]}
      />
      {note && <Note text={note} />}
    </Card>
  );
}

import { useTable } from "../../api/hooks";
import { Failure } from "../../widgets/loaded";
import { LatencyFigures, type LatencyRow, Percentiles } from "./latency";

/** What the Overview shows in place of steps, for a job that has only requests. */
export function Latency() {
  const { data, error } = useTable<LatencyRow>("latency");
  if (error) return <Failure message={error} />;
  if (!data?.rows.length) return null;
  return (
    <>
      <LatencyFigures rows={data.rows} />
      <Percentiles table={data} />
    </>
  );
}

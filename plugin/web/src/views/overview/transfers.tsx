import { useRun, useTable } from "../../api/hooks";
import { Card } from "../../widgets/card";
import { DataTable } from "../../widgets/data-table";

const NARROW = ["count", "total_stall_us", "stall_us", "slack_us"];
const DETAILS = ["duration_us", "send_us", "send_done_us", "receive_us", "receive_done_us", "send_op", "receive_op"];

/** Absent unless the job spans several slices of TPUs. */
export function Transfers() {
  const hide = useRun().hosts.length > 1 ? DETAILS : [...DETAILS, "host", "rank"];
  const table = useTable("slice_transfers").data;
  if (!table?.rows.length) return null;
  return (
    <Card
      title="Transfers between slices"
      hint="A transfer stalls its device when the network needs longer than its slack"
    >
      <DataTable table={table} hide={hide} narrow={NARROW} />
    </Card>
  );
}

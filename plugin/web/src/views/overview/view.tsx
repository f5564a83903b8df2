import { useTable } from "../../api/hooks";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { Latency } from "../requests/overview";
import { Advice } from "./advice";
import { Devices } from "./devices";
import { Efficiency } from "./efficiency";
import { Environment } from "./environment";
import { Idle } from "./idle";
import { Paths } from "./path";
import { Phases } from "./phases";
import { SlowSteps } from "./slow-steps";
import type { StepRow } from "./step-bars";
import { Steps } from "./steps";
import { TopOps } from "./top-ops";
import { Transfers } from "./transfers";
import { type Summary, Verdict } from "./verdict";
import "./overview.css";

export function OverviewView() {
  const steps = useTable<StepRow>("steps");
  const summary = useTable<Summary>("summary");
  const servesOnly = summary.data?.rows[0]?.request_count != null;
  return (
    <div class="sheet">
      <Loaded reply={summary}>
        {({ rows: [summary], note }) =>
          summary ? (
            <Verdict summary={summary} steps={steps.data?.rows ?? []}>
              <Advice />
            </Verdict>
          ) : (
            <Note text={note} />
          )
        }
      </Loaded>
      {servesOnly ? <Latency /> : <Steps reply={steps} />}
      {!servesOnly && <SlowSteps />}
      {!servesOnly && <Phases />}
      {!servesOnly && <Paths isUndecided={summary.data?.rows[0]?.bottleneck === null} />}
      <Idle />
      <Transfers />
      <div class="side-by-side">
        <TopOps />
        <div>
          <Efficiency />
          <Devices />
          <Environment />
        </div>
      </div>
    </div>
  );
}

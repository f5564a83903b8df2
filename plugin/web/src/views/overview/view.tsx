import { useTable } from "../../api/hooks";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { Devices } from "./devices";
import { Efficiency } from "./efficiency";
import { Environment } from "./environment";
import { Idle } from "./idle";
import type { StepRow } from "./step-bars";
import { Steps } from "./steps";
import { TopOps } from "./top-ops";
import { type Summary, Verdict } from "./verdict";
import "./overview.css";

export function OverviewView() {
  const steps = useTable<StepRow>("steps");
  return (
    <div class="sheet">
      <Loaded reply={useTable<Summary>("summary")}>
        {({ rows: [summary], note }) =>
          summary ? <Verdict summary={summary} steps={steps.data?.rows ?? []} /> : <Note text={note} />
        }
      </Loaded>
      <Steps reply={steps} />
      <Idle />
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

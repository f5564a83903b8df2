import type { Run, RunEntry } from "../api/types";
import { param } from "../state/url";
import { currentView, VIEWS } from "../views";
import { Link } from "../widgets/link";
import { Capture } from "./capture";
import { HostPicker, RunPicker, StepPicker } from "./pickers";

interface Props {
  runs: RunEntry[];
  name?: string;
  run?: Run;
}

export function Header({ runs, name, run }: Props) {
  const front = param("list") ? undefined : currentView();
  return (
    <header class="masthead">
      <h1>xplainer</h1>
      {runs.length > 0 && (
        <>
          <nav aria-label="Views">
            {VIEWS.map((view) => (
              <Link
                key={view.name}
                to={{ view: view.name, list: null }}
                aria-current={view === front ? "page" : undefined}
              >
                {view.title}
              </Link>
            ))}
          </nav>
          <RunPicker runs={runs} name={name} />
          {run && run.hosts.length > 1 && <HostPicker hosts={run.hosts} />}
          {run?.steps.some(({ step }) => step !== run.steps[0]?.step) && (
            <StepPicker key={run.name} steps={run.steps} />
          )}
        </>
      )}
      <Link to={{ list: 1 }} class="button all-runs" aria-current={front ? undefined : "page"}>
        All runs
      </Link>
      <Capture />
    </header>
  );
}

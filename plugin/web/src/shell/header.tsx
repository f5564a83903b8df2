import type { Run, RunEntry } from "../api/types";
import { currentView, VIEWS } from "../views";
import { Link } from "../widgets/link";
import { Capture } from "./capture";
import { HostPicker, RunPicker, StepPicker } from "./pickers";

interface Props {
  runs: RunEntry[];
  name?: string;
  run?: Run;
  refresh: () => Promise<void>;
}

export function Header({ runs, name, run, refresh }: Props) {
  return (
    <header class="masthead">
      <h1>xplainer</h1>
      {runs.length > 0 && (
        <>
          <nav aria-label="Views">
            {VIEWS.map((view) => (
              <Link key={view.name} to={{ view: view.name }} aria-current={view === currentView() ? "page" : undefined}>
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
      <Capture refresh={refresh} />
    </header>
  );
}

import { useTable } from "../api/hooks";
import type { RowOf } from "../api/types";
import { formatNumber } from "../lib/format";

type Problem = RowOf<"problems", "message", "file" | "count"> & { severity: "error" | "warning" | "info" };

const SEVERITIES = ["error", "warning", "info"];
const TITLES = { error: "Error", warning: "Warning", info: "Note" };

function Line({ problem: { severity, file, message, count } }: { problem: Problem }) {
  return (
    <>
      <strong>{TITLES[severity]}</strong> {file && `${file}: `}
      {message}
      {count !== null && count > 1 && ` (×${formatNumber(count)})`}
    </>
  );
}

/** What was skipped, repaired or lost in reading the run: the worst in one line, the rest on demand. */
export function Problems() {
  const { data } = useTable<Problem>("problems", { hosts: null, steps: null });
  const rank = (problem: Problem) => SEVERITIES.indexOf(problem.severity);
  const [worst, ...rest] = [...(data?.rows ?? [])].sort((a, b) => rank(a) - rank(b));
  if (!worst) return null;
  return (
    <section class={`strip ${worst.severity}`} aria-label="Problems">
      <Line problem={worst} />
      {rest.length > 0 && (
        <details>
          <summary>{formatNumber(rest.length)} more</summary>
          <ul>
            {rest.map((problem, i) => (
              <li key={i}>
                <Line problem={problem} />
              </li>
            ))}
          </ul>
        </details>
      )}
    </section>
  );
}

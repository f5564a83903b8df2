import { post, readings } from "../api/client";

/** How far the server has come with each run that the page is waiting for. */
export function Readings() {
  const latest = new Map(readings.value.map((reading) => [reading.run, reading.progress]));
  return (
    <>
      {[...latest].map(([run, progress]) => {
        const percent = /(\d+)%/.exec(progress)?.[1];
        return (
          <p class="strip reading" key={run}>
            {percent ? <progress max={100} value={percent} aria-label="Read" /> : <progress aria-label="Read" />}
            <span>
              <strong>Reading {run}:</strong> {progress}
            </span>
            <button type="button" onClick={() => post("cancel", { run }).catch(() => {})}>
              Cancel
            </button>
          </p>
        );
      })}
    </>
  );
}

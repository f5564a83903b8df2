// The run, host and step selection, which holds for every view.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { RunEntry, Step } from "../api/types";
import { largest } from "../lib/numbers";
import { spanOfSteps } from "../lib/steps";
import { toRun, toSteps } from "../state/links";
import { titleOf } from "../state/listing";
import { replaceTab } from "../state/tabs";
import { navigate, param, update } from "../state/url";
import { Link } from "../widgets/link";

export function RunPicker({ runs, name }: { runs: RunEntry[]; name?: string }) {
  const seen = useRef(new Set(runs.map((run) => run.name))).current;
  if (name) seen.add(name);
  const fresh = runs[0] && !seen.has(runs[0].name) && runs[0].name;
  return (
    <>
      {fresh && (
        <Link to={toRun(fresh)} go={() => replaceTab(fresh)} title={fresh} class="fresh">
          Open new run
        </Link>
      )}
      <label class="picker run">
        <span>Run</span>
        <select value={name} title={name} onChange={(event) => replaceTab(event.currentTarget.value)}>
          {runs.map((run) => (
            <option key={run.name} value={run.name}>
              {titleOf(run)}
            </option>
          ))}
        </select>
      </label>
    </>
  );
}

const MAX_LISTED = 100;

export function HostPicker({ hosts }: { hosts: string[] }) {
  const [filter, setFilter] = useState("");
  const picked = param("hosts").split(",").filter(Boolean);
  const toggle = (host: string) =>
    update({ hosts: hosts.filter((other) => picked.includes(other) !== (other === host)).join(",") });
  const found = hosts.filter((host) => host.includes(filter));
  const listed = hosts.length > MAX_LISTED ? [...new Set([...picked, ...found.slice(0, MAX_LISTED)])] : hosts;
  const summary = picked.length === 0 ? `All ${hosts.length}` : `${picked.length} of ${hosts.length}`;
  return (
    <div class="picker">
      <span>Hosts</span>
      <button type="button" popovertarget="hosts" aria-label={`Hosts: ${summary}`}>
        {summary}
      </button>
      <div id="hosts" class="menu" popover="auto">
        <label>
          <input type="checkbox" checked={picked.length === 0} onChange={() => update({ hosts: null })} /> All hosts
        </label>
        {hosts.length > MAX_LISTED && (
          <input
            type="search"
            placeholder="Find a host"
            value={filter}
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        )}
        {listed.map((host) => (
          <label key={host}>
            <input type="checkbox" checked={picked.includes(host)} onChange={() => toggle(host)} /> {host}
          </label>
        ))}
        {found.length > MAX_LISTED && <span class="hint">and {found.length - MAX_LISTED} more</span>}
      </div>
    </div>
  );
}

export function StepPicker({ steps }: { steps: Step[] }) {
  const picked = param("steps");
  const [draft, setDraft] = useState(picked);
  useEffect(() => setDraft(picked), [picked]);
  const all = useMemo(() => {
    const last = largest(steps, ({ step }) => step);
    return `${steps.reduce((first, { step }) => Math.min(first, step), last)}-${last}`;
  }, [steps]);

  function apply(input: HTMLInputElement) {
    const text = input.value.replace(/\s/g, "");
    if (!text || spanOfSteps(steps, text)) return navigate(toSteps(text));
    input.setCustomValidity(`Give steps within ${all}, as numbers and ranges joined by commas.`);
    input.reportValidity();
  }

  return (
    <label class="picker steps" title="The steps that every view counts, such as 3-7,9">
      <span>Steps</span>
      <input
        placeholder={`All (${all})`}
        value={draft}
        onInput={({ currentTarget: input }) => {
          input.setCustomValidity("");
          setDraft(input.value);
        }}
        onChange={(event) => apply(event.currentTarget)}
      />
    </label>
  );
}

// A run's device and step time, which the server must read it to tell.
import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { apiUrl, getJson, messageOf } from "../../api/client";
import type { RunEntry, RunFacts } from "../../api/types";
import { listingError } from "../../state/listing";

const known = signal(new Map<string, RunFacts>());
let wanted: RunEntry[] = [];
let isAsking = false;

function keyOf(run: RunEntry): string {
  return `${run.modified} ${run.size_bytes} ${run.name}`;
}

/** Undefined until they come. */
export function factsOf(run: RunEntry): RunFacts | undefined {
  return known.value.get(keyOf(run));
}

function learn(run: RunEntry, facts: RunFacts): void {
  known.value = new Map(known.peek()).set(keyOf(run), facts);
}

async function ask(run: RunEntry, insist?: 1): Promise<void> {
  const url = apiUrl("facts", { run: run.name, insist });
  learn(run, await getJson<RunFacts>(url).catch((error) => ({ problem: messageOf(error) })));
}

/** For a run that the server would not read unasked. */
export function insistOn(run: RunEntry): Promise<void> {
  learn(run, { unread: "reading" });
  return ask(run, 1);
}

async function askInTurn(): Promise<void> {
  isAsking = true;
  const next = () => wanted.find((run) => !known.peek().has(keyOf(run)));
  for (let run = next(); run && !listingError.peek(); run = next()) await ask(run);
  isAsking = false;
}

/** Fetches the facts of these runs, one at a time, for as long as the component shows. */
export function useFacts(runs: RunEntry[]): void {
  useEffect(() => {
    wanted = runs;
    if (!isAsking) askInTurn();
  });
  // A run that was not read may be open, or mended, by the next time.
  useEffect(
    () => () => {
      wanted = [];
      known.value = new Map([...known.peek()].filter(([, facts]) => facts.hosts));
    },
    [],
  );
}

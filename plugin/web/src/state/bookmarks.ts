import { getJson, request } from "../api/client";
import { fromXProf, type Lookup } from "../lib/bookmarks";
import { outer } from "./frame";
import { update } from "./url";

const of = (run: string) => new URLSearchParams({ run });

// A run that cannot be opened says why once it is shown, so a failure here only loses a detail.
const lookup: Lookup = {
  runs: () => getJson<string[]>("runs").catch(() => []),
  programs: (run) =>
    request(`module_list?${of(run)}`)
      .then(async (reply) => (await reply.text()).split(","))
      .catch(() => []),
  startMs: (run) =>
    getJson<{ fullTimespan: [number, number] }>(`data?${of(run)}&tag=trace_viewer@&unique_id=0`).then(
      (trace) => trace.fullTimespan[0],
      () => 0,
    ),
};

/** If the page was opened at one of XProf's addresses, moves to the same place in ours. */
export async function followBookmark(): Promise<void> {
  const patch = await fromXProf(new URLSearchParams(outer.location.search), lookup);
  if (Object.keys(patch).length > 0) update(patch);
}

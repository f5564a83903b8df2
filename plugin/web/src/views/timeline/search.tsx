import { useEffect, useRef, useState } from "preact/hooks";
import { apiUrl, getJson, messageOf } from "../../api/client";
import { useReply } from "../../api/hooks";
import type { Found } from "../../api/types";
import { formatNumber } from "../../lib/format";
import { param, update } from "../../state/url";
import { IconButton } from "../../widgets/icon";
import type { Timeline } from "./timeline";
import { useShortcuts } from "./use-shortcuts";

/** Tiles carry labels alone, while the server also looks in op names, so it lists the labels that it matched. */
function matcher(text: string, exact: boolean, labels: string[] = []): (label: string) => boolean {
  const lower = text.toLowerCase();
  const listed = new Set(labels);
  return (label) => listed.has(label) || (exact ? label === text : label.toLowerCase().includes(lower));
}

function countOf({ total }: Found, position?: number): string {
  if (position) return `${formatNumber(position)} of ${formatNumber(total)}`;
  return total === 1 ? "1 match" : `${total ? formatNumber(total) : "No"} matches`;
}

export function Search({ timeline }: { timeline: Timeline }) {
  const input = useRef<HTMLInputElement>(null);
  const query = { text: param("find"), exact: param("exact"), hosts: param("hosts"), steps: param("steps") };
  const key = JSON.stringify(query);
  const first = useReply<Found>("search", query.text ? query : null);
  const [visited, setVisited] = useState<Found & { key: string }>();
  const current = visited?.key === key ? visited : undefined;

  // Moves wait in line, so that each starts from the match that the one before it found.
  const moves = useRef(Promise.resolve<(Found & { key: string }) | undefined>(undefined));
  function move(back: boolean, time?: number) {
    if (!query.text) return;
    moves.current = moves.current.then(async (last) => {
      const match = last?.key === key && last.match;
      const { start, end } = timeline.viewport.value;
      const from = match
        ? { row: match.row, event: match.event }
        : { from_ps: Math.max(Math.round(time ?? (back ? end : start)), 0) };
      try {
        const url = apiUrl("search", { run: timeline.run.name, ...query, ...from, back: back ? 1 : null });
        const found = { ...(await getJson<Found>(url)), key };
        if (!input.current) return undefined;
        if (found.match) timeline.goTo(found.match);
        setVisited(found);
        return found;
      } catch (error) {
        timeline.failure.value = messageOf(error);
        return last;
      }
    });
  }

  // A link from another view names events but not where they are.
  useEffect(() => {
    if (query.exact && !param("event") && !param("from") && !param("range"))
      move(false, Number(param("seek")) || undefined);
  }, [timeline, query.exact && query.text]);

  const labels = first.data?.labels;
  useEffect(() => {
    timeline.highlight.value = query.text ? matcher(query.text, Boolean(query.exact), labels) : null;
  }, [timeline, key, labels]);

  useShortcuts({ "/": () => input.current?.select(), n: () => move(false), N: () => move(true) });

  function press(event: KeyboardEvent) {
    if (event.key === "Enter") move(event.shiftKey);
    if (event.key !== "Escape") return;
    // Back to the timeline's keys, with the search kept.
    event.preventDefault();
    input.current?.blur();
  }

  return (
    <div class="search">
      <input
        ref={input}
        type="search"
        placeholder="Find events ( / )"
        aria-label="Find events"
        value={query.text}
        onInput={(event) => update({ find: event.currentTarget.value, exact: null })}
        onKeyDown={press}
      />
      <IconButton icon="back" label="Previous match" disabled={!first.data?.total} onClick={() => move(true)} />
      <IconButton icon="chevron" label="Next match" disabled={!first.data?.total} onClick={() => move(false)} />
      <output class="hint">{first.error ?? (first.data && countOf(first.data, current?.position))}</output>
    </div>
  );
}

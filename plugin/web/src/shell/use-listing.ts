import { useEffect, useRef, useState } from "preact/hooks";
import { apiUrl, getJson, messageOf } from "../api/client";
import { retry } from "../api/hooks";
import type { Listing } from "../api/types";

const POLL_MS = 3000;

/** The logdir's runs, kept fresh while the page is in sight. After a failure `listing` is the last good one. */
export function useListing(): { listing?: Listing; error?: string; refresh: () => Promise<void> } {
  const [state, setState] = useState<{ listing?: Listing; error?: string }>({});
  const refreshNow = useRef(async () => {});
  useEffect(() => {
    let timer: number;
    let last = "";
    let failed = false;
    async function refresh() {
      try {
        const listing = await getJson<Listing>(apiUrl("runs"));
        const text = JSON.stringify(listing);
        if (failed || text !== last) setState({ listing });
        if (failed) retry();
        last = text;
        failed = false;
      } catch (error) {
        failed = true;
        setState(({ listing }) => ({ listing, error: messageOf(error) }));
      }
    }
    async function poll() {
      if (!document.hidden || !last) await refresh();
      timer = window.setTimeout(poll, POLL_MS);
    }
    refreshNow.current = refresh;
    poll();
    return () => clearTimeout(timer);
  }, []);
  return { ...state, refresh: () => refreshNow.current() };
}

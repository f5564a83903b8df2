import type { AnchorHTMLAttributes } from "preact";
import { entryOf } from "../state/listing";
import { closeTab, openTab, tabs, toTab } from "../state/tabs";
import { param } from "../state/url";
import { IconButton } from "../widgets/icon";
import { Link } from "../widgets/link";
import "./tabs.css";

/** Opens a run in a tab of its own. */
export function RunLink({ run, ...rest }: { run: string } & AnchorHTMLAttributes<HTMLAnchorElement>) {
  return <Link {...rest} to={toTab(run)} go={() => openTab(run)} />;
}

/** The pressed button goes, and perhaps all tabs with it, so the keyboard moves to the menu of runs. */
function close(name: string): void {
  closeTab(name);
  document.querySelector<HTMLElement>(".picker.run select")?.focus();
}

/** Shows once a second run is open. */
export function Tabs() {
  if (tabs().length < 2) return null;
  return (
    <nav class="tabs" aria-label="Open runs">
      {tabs().map((name) => {
        const { label, note } = entryOf(name) ?? {};
        const isInFront = name === param("run") && !param("list");
        return (
          <span key={name}>
            <RunLink
              run={name}
              class="clip"
              title={note ? `${name}\n${note}` : name}
              aria-current={isInFront ? "page" : undefined}
            >
              {label ?? name}
            </RunLink>
            <IconButton icon="close" label={`Close ${label ?? name}`} onClick={() => close(name)} />
          </span>
        );
      })}
    </nav>
  );
}

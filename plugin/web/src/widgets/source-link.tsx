import type { ComponentChildren } from "preact";
import { isInEditor, openInEditor } from "../state/editor";
import { toSource } from "../state/links";
import { href } from "../state/url";
import { Link } from "./link";

/** Every link to the user's code is one of these. `at` is a place as the trace spells it; its folders are not shown. */
export function SourceLink({ at, children }: { at: string; children?: ComponentChildren }) {
  const text = children ?? at.replace(/^\$|[^(]*\//g, "");
  const jump = (event: MouseEvent) => {
    event.preventDefault();
    openInEditor(at);
  };
  return isInEditor ? (
    <a href={href(toSource(at))} title={at} onClick={jump}>
      {text}
    </a>
  ) : (
    <Link to={toSource(at)} title={at}>
      {text}
    </Link>
  );
}

/** For a table's `source` column. */
export function renderSource({ source }: { source?: string | null }) {
  return source ? <SourceLink at={source} /> : "";
}

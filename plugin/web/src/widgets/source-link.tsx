import { toSource } from "../state/links";
import { Link } from "./link";

/** Every link to the user's code is one of these. `at` is a place as the trace spells it; its folders are not shown. */
export function SourceLink({ at }: { at: string }) {
  return (
    <Link to={toSource(at)} title={at}>
      {at.replace(/^\$|[^ (]*\//g, "")}
    </Link>
  );
}

/** For a table's `source` column. */
export function renderSource({ source }: { source?: string | null }) {
  return source ? <SourceLink at={source} /> : "";
}

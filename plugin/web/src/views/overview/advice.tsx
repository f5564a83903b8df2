import { useRun, useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { toSpan } from "../../state/links";
import { Card } from "../../widgets/card";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { Note, WithCode } from "../../widgets/note";
import { SourceLink } from "../../widgets/source-link";
import { Ask } from "./ask";
import "./advice.css";

type AdviceRow = RowOf<
  "advice",
  "rule" | "title" | "evidence" | "fix",
  "saving_percent" | "host" | "start_ps" | "duration_ps" | "source" | "code"
>;

const TIME = /(\d[\d.,]* (?:ns|µs|ms|s)\b)/;

function Item({ row }: { row: AdviceRow }) {
  const start = row.start_ps;
  // The timeline of a run that was read as summaries needs a host to load.
  const host = useRun().summarised && { hosts: row.host };
  const to = start === null ? null : { ...toSpan({ start, end: start + (row.duration_ps ?? 0) }), ...host };
  const linked = (text: string) => (to ? <Link to={to}>{text}</Link> : text);
  return (
    <li>
      <div class="saving">
        {row.saving_percent === null ? (
          <span class="hint" title="The trace cannot tell how much time this fault takes">
            no estimate
          </span>
        ) : (
          <>
            <span class="hint">up to</span> <strong>{row.saving_percent.toFixed(0)}%</strong>
          </>
        )}
      </div>
      <div>
        <div class="title">
          <h3>
            <WithCode text={row.title} />
          </h3>
          {row.source && <SourceLink at={row.source} />}
        </div>
        {row.code && <pre class="line-of-code">{row.code}</pre>}
        <p>
          {row.evidence.split(TIME).map((part, i) => (i % 2 ? linked(part) : <WithCode key={i} text={part} />))}{" "}
          {!TIME.test(row.evidence) && to && linked("Show")}
        </p>
        <p class="fix">
          <WithCode text={row.fix} />
        </p>
      </div>
    </li>
  );
}

export function Advice() {
  return (
    <Card title="What to change" hint="Best first, with the most of the loop that each could save">
      <Loaded reply={useTable<AdviceRow>("advice")}>
        {({ rows, note }) =>
          rows.length ? (
            <ol class="advice">
              {rows.map((row) => (
                <Item key={row.rule} row={row} />
              ))}
            </ol>
          ) : (
            <Note text={note} />
          )
        }
      </Loaded>
      <Ask />
    </Card>
  );
}

import { useTable } from "../../api/hooks";
import type { RowOf } from "../../api/types";
import { toSpan } from "../../state/links";
import { Card } from "../../widgets/card";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { Note, WithCode } from "../../widgets/note";
import { Ask } from "./ask";
import "./advice.css";

type AdviceRow = RowOf<"advice", "rule" | "title" | "evidence" | "fix", "saving_percent" | "start_ps" | "duration_ps">;

const TIME = /(\d[\d.,]* (?:ns|µs|ms|s)\b)/;

function Item({ row }: { row: AdviceRow }) {
  const start = row.start_ps;
  const to = start === null ? null : toSpan({ start, end: start + (row.duration_ps ?? 0) });
  const linked = (text: string) => (to ? <Link to={to}>{text}</Link> : text);
  return (
    <li>
      <div class="saving">
        {row.saving_percent === null ? (
          <span class="hint" title="A replay of the steps cannot take this fault out">
            no estimate
          </span>
        ) : (
          <>
            <strong>{row.saving_percent.toFixed(0)}%</strong>
            <span class="hint">estimated</span>
          </>
        )}
      </div>
      <div>
        <h3>{row.title}</h3>
        <p>
          {row.evidence.split(TIME).map((part, i) => (i % 2 ? linked(part) : part))}{" "}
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
    <Card title="What to change" hint="Best first, with the share of the step that each would save">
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

import type { RefObject } from "preact";
import { useState } from "preact/hooks";
import { formatNumber, formatValue, plural } from "../../lib/format";
import { Icon, IconButton } from "../../widgets/icon";
import { useSize } from "../../widgets/use-size";
import { type Heading, itemsBetween, type Strip, USUAL_LANES } from "./layout";
import type { Timeline } from "./timeline";

const OVERSCAN = 200;

function HeadingLabel({ timeline, item }: { timeline: Timeline; item: Heading }) {
  const { row, folded, top, height } = item;
  return (
    <button
      type="button"
      class="heading"
      style={{ top, height }}
      aria-expanded={!folded}
      onClick={() => timeline.toggleFold(`g${row.id}`)}
    >
      <Icon name="chevron" />
      <span class="clip">{row.process}</span>
      <span class="hint">
        {[timeline.run.hosts.length > 1 && row.host, folded && plural(item.rowCount, "row")]
          .filter(Boolean)
          .join(" · ")}
      </span>
    </button>
  );
}

function StripLabel({ timeline, item }: { timeline: Timeline; item: Strip }) {
  const { row, lanes, folded, pinned, top, height } = item;
  const foldable = row.lanes > 1 || row.type === "counter";
  const derived = !["events", "counter"].includes(row.type);
  const namesHost = timeline.run.hosts.length > 1 && (pinned || row.type === "steps");
  const amount = plural(row.event_count, row.type === "counter" ? "sample" : "event");
  return (
    <div class={derived ? "label derived" : "label"} style={{ top, height }} data-row={row.id}>
      <div>
        <button
          type="button"
          class="plain name"
          title={`${row.name}\n${row.process} on ${row.host}\n${amount}${derived ? ", derived from the recorded ones" : ""}`}
          disabled={!foldable}
          aria-expanded={foldable ? !folded : undefined}
          onClick={() => timeline.toggleFold(`f${row.id}`)}
        >
          <Icon name="chevron" />
          <span class="clip">
            {row.name}
            {namesHost && <span class="hint"> {row.host}</span>}
          </span>
        </button>
        {item.hasDerived && (
          <IconButton
            icon="layers"
            label={`Modules, ops and scopes of ${row.name}`}
            pressed={timeline.url.param("folds").split(",").includes(`d${row.id}`)}
            onClick={() => timeline.toggleFold(`d${row.id}`)}
          />
        )}
        <IconButton icon="pin" label={`Pin ${row.name}`} pressed={pinned} onClick={() => timeline.togglePin(row)} />
      </div>
      {!folded && row.type === "counter" && <p class="scale">up to {formatValue(row.unit ?? "", row.max)}</p>}
      {!folded && row.lanes > USUAL_LANES && (
        <button type="button" class="plain deeper" onClick={() => timeline.toggleFold(`a${row.id}`)}>
          {lanes < row.lanes ? `Show all ${formatNumber(row.lanes)} levels` : "Show fewer levels"}
        </button>
      )}
    </div>
  );
}

interface Props {
  timeline: Timeline;
  name: "pinned" | "main";
  element: RefObject<HTMLDivElement>;
}

/** A pane that scrolls, with the labels of the rows in sight. */
export function Labels({ timeline, name, element }: Props) {
  const [scrollTop, setScrollTop] = useState(0);
  const { height } = useSize(element);
  const pane = timeline.layout.value[name];
  return (
    <div class={`pane ${name}`} ref={element} onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}>
      <div style={{ height: pane.height }}>
        {itemsBetween(pane, scrollTop - OVERSCAN, scrollTop + height + OVERSCAN).map((item) =>
          item.type === "heading" ? (
            <HeadingLabel key={`g${item.row.id}`} timeline={timeline} item={item} />
          ) : (
            <StripLabel key={item.row.id} timeline={timeline} item={item} />
          ),
        )}
      </div>
    </div>
  );
}

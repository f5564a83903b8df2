import { useEffect } from "preact/hooks";
import { useReply } from "../../api/hooks";
import type { EventDetails } from "../../api/types";
import { formatDuration, formatNumber } from "../../lib/format";
import { spanOf } from "../../lib/span";
import { toEvents } from "../../state/links";
import { Facts } from "../../widgets/facts";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";
import { Scrollable } from "../../widgets/scrollable";
import { SourceLink } from "../../widgets/source-link";
import { KindLabel, Swatch } from "../../widgets/swatch";
import { Drawer } from "./drawer";
import type { Timeline } from "./timeline";
import { timeFacts } from "./tips";

interface Props {
  timeline: Timeline;
  event: EventDetails;
}

function Links({ timeline, event: { links, link_count } }: Props) {
  return (
    <Scrollable>
      <h3>Flows{links.length < link_count && ` (the first ${links.length} of ${formatNumber(link_count)})`}</h3>
      <ul>
        {links.map((link, i) => (
          <li key={i} class="flow">
            <span class="hint">{link.direction === "in" ? "From" : "To"}</span>
            <button type="button" class="plain" title={link.label} onClick={() => timeline.goTo(link)}>
              <span class="clip">{link.label}</span>
            </button>
            <span class="hint">{formatDuration(link.duration_ps)}</span>
          </li>
        ))}
      </ul>
    </Scrollable>
  );
}

function Op({ op }: { op: NonNullable<EventDetails["op"]> }) {
  return (
    <Scrollable>
      <h3>Op</h3>
      <Facts
        facts={[
          ["Name", op.name && <Link to={toEvents(op.name)}>{op.name}</Link>],
          ["Type", op.type],
          ["Program", op.program],
          ["Instruction", op.instruction],
          ["Category", op.category !== op.type && op.category],
        ]}
      />
      {op.expression && <pre>{op.expression}</pre>}
    </Scrollable>
  );
}

function Columns({ timeline, event }: Props) {
  const { self_ps, duration_ps, op, args, links } = event;
  return (
    <div class="columns">
      <Scrollable>
        <h3>Event</h3>
        <Facts
          facts={[
            ...timeFacts(spanOf(event)),
            ["Self time", self_ps !== null && duration_ps > 0 && formatDuration(self_ps)],
            ["Kind", <KindLabel key="kind" kind={event.kind} />],
            ["Step", event.step],
            ["Layer", event.layer],
            ["Pass", event.pass],
            ["Source", event.source && <SourceLink key="source" at={event.source} />],
            ["Row", timeline.rows.get(event.row)?.name],
            ["Name", ![event.label, op?.expression, `${op?.name}:${op?.type}`].includes(event.name) && event.name],
          ]}
        />
      </Scrollable>
      {op && <Op op={op} />}
      {args.length > 0 && (
        <Scrollable>
          <h3>Arguments</h3>
          <Facts facts={args.map(([key, value]) => [key, String(value ?? "")])} />
        </Scrollable>
      )}
      {links.length > 0 && <Links timeline={timeline} event={event} />}
    </div>
  );
}

/** `id` is the URL's name for the event: its row and its number there. */
export function EventDrawer({ timeline, id }: { timeline: Timeline; id: string }) {
  const [row, event] = id.split(".");
  const reply = useReply<EventDetails>("event", { row, event });
  useEffect(() => {
    if (reply.data && !reply.loading) timeline.adopt(reply.data);
  }, [timeline, reply.data]);
  useEffect(
    () => () => {
      timeline.selected.value = null;
    },
    [timeline],
  );
  const title = reply.data && (
    <>
      <Swatch kind={reply.data.kind} /> <span title={reply.data.label}>{reply.data.label}</span>
    </>
  );
  return (
    <Drawer timeline={timeline} label="Selected event" title={title}>
      <Loaded reply={reply}>{(details) => <Columns timeline={timeline} event={details} />}</Loaded>
    </Drawer>
  );
}

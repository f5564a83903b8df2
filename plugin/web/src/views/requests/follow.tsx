import { useReply } from "../../api/hooks";
import type { EventDetails, Place } from "../../api/types";
import { formatDuration, formatNumber } from "../../lib/format";
import { kindColor } from "../../lib/kinds";
import { spanOf } from "../../lib/span";
import { toSpan } from "../../state/links";
import type { Patch } from "../../state/url";
import { Card } from "../../widgets/card";
import { Link } from "../../widgets/link";
import { Loaded } from "../../widgets/loaded";

/** The event, selected on the timeline, within the whole of its request. */
function toPlace(place: Place, request: Place): Patch {
  return { ...toSpan(spanOf(request)), event: `${place.row}.${place.event}` };
}

function Leg({ place, request }: { place: Place; request: Place }) {
  const offset = place.start_ps - request.start_ps;
  const share = (time: number) => Math.max(Math.min((100 * time) / (request.duration_ps || 1), 100), 0);
  const left = share(offset);
  return (
    <li>
      <Link to={toPlace(place, request)} class="clip" title={place.label}>
        {place.label.replace(/^xplainer::/, "")}
      </Link>
      <span class="leg">
        <span
          style={{
            marginLeft: `${left}%`,
            width: `${share(offset + place.duration_ps) - left}%`,
            background: kindColor(place.kind),
          }}
        />
      </span>
      <span class="hint">at {formatDuration(offset)}</span>
      <span>{place.duration_ps > 0 && formatDuration(place.duration_ps)}</span>
    </li>
  );
}

/** One request, and all that was done for it in any thread. */
export function Follow({ eventId, name }: { eventId: number; name?: string | null }) {
  const reply = useReply<EventDetails>("event", { id: eventId });
  const found = reply.data;
  return (
    <Card
      title={`Request ${name ?? ""}`.trim()}
      hint={
        found &&
        found.links.length < found.link_count &&
        `The first ${found.links.length} of ${formatNumber(found.link_count)} parts`
      }
      actions={found && <Link to={toPlace(found, found)}>Follow on the timeline</Link>}
    >
      <Loaded reply={reply}>
        {(request) => (
          <ol class="legs">
            {[request, ...request.links.toSorted((a, b) => a.start_ps - b.start_ps)].map((place, i) => (
              <Leg key={i} place={place} request={request} />
            ))}
          </ol>
        )}
      </Loaded>
    </Card>
  );
}

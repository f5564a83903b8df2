import { useEffect } from "preact/hooks";
import { useReply } from "../../api/hooks";
import type { Flow, Flows } from "../../api/types";
import { plural } from "../../lib/format";
import { param, update } from "../../state/url";
import { IconButton } from "../../widgets/icon";
import { Help } from "./help";
import type { Stroke } from "./paint-path";
import { Search } from "./search";
import type { Timeline } from "./timeline";

function inView(timeline: Timeline) {
  const { start, end } = timeline.settled.value;
  return { start_ps: Math.max(Math.floor(start), 0), end_ps: Math.ceil(end), hosts: param("hosts") };
}

function PathToggle({ timeline }: { timeline: Timeline }) {
  const on = param("path") !== "";
  const { data, error } = useReply<Stroke[]>("path", on ? inView(timeline) : null);
  useEffect(() => {
    timeline.path.value = data?.map((stroke) => stroke.map(Number) as Stroke) ?? [];
  }, [timeline, data]);
  return (
    <button
      type="button"
      title={error ?? "Trace the chain of work that set each step's length"}
      aria-pressed={on}
      onClick={() => update({ path: on ? null : 1 })}
    >
      Critical path
    </button>
  );
}

function FlowToggle({ timeline }: { timeline: Timeline }) {
  const on = param("flows") !== "";
  const { data, error } = useReply<Flows>("flows", on ? inView(timeline) : null);
  // Arrows between ranks are few and are what several hosts are opened for, so they need no asking.
  const meetings = useReply<Flows>("meetings", timeline.run.hosts.length > 1 ? inView(timeline) : null).data;
  useEffect(() => {
    const all = [...(data?.flows ?? []), ...(meetings?.flows ?? [])];
    timeline.flows.value = all.map((flow) => flow.map(Number) as Flow);
  }, [timeline, data, meetings]);
  const tooMany = data && data.flows.length < data.total;
  return (
    <>
      <span class="hint">
        {error ?? (data && plural(data.total, "flow") + (tooMany ? ": zoom in to see them" : ""))}
        {!data && meetings && meetings.flows.length < meetings.total && "Zoom in for arrows between ranks"}
      </span>
      <button
        type="button"
        title="Draw an arrow for every link in view, not only the selected event's"
        aria-pressed={on}
        onClick={() => update({ flows: on ? null : 1 })}
      >
        All flows
      </button>
    </>
  );
}

export function Toolbar({ timeline }: { timeline: Timeline }) {
  return (
    <div class="toolbar">
      <Search timeline={timeline} />
      <FlowToggle timeline={timeline} />
      <PathToggle timeline={timeline} />
      <IconButton icon="minus" label="Zoom out (S)" onClick={() => timeline.zoom(2)} />
      <IconButton icon="plus" label="Zoom in (W)" onClick={() => timeline.zoom(0.5)} />
      <button type="button" title="Zoom all the way out (0)" onClick={() => timeline.show(timeline.home())}>
        Fit
      </button>
      <Help kinds={timeline.outline.kinds} selected={timeline.selected.value?.label} />
    </div>
  );
}

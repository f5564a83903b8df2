import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { useReply } from "../api/hooks";
import { formatMicros } from "../lib/format";
import { toProgram } from "../state/links";
import { navigate, param } from "../state/url";
import { Loaded } from "./loaded";
import { Note } from "./note";

interface Program {
  name: string;
  self_us: number | null;
}

type Body = (program: string, picker: ComponentChildren) => ComponentChildren;

function Picked({ programs, children }: { programs: Program[]; children: Body }) {
  const sorted = useMemo(() => [...programs].sort((a, b) => (b.self_us ?? -1) - (a.self_us ?? -1)), [programs]);
  const picked = param("program") || (sorted[0]?.name ?? "");
  const isHeld = sorted.some(({ name }) => name === picked);
  const picker = (
    <label class="picker">
      <span>Program</span>
      <select value={picked} onChange={(event) => navigate(toProgram(event.currentTarget.value))}>
        {!isHeld && <option value={picked}>{picked}</option>}
        {sorted.map(({ name, self_us }) => (
          <option key={name} value={name}>
            {name}, {self_us === null ? "no events" : formatMicros(self_us)}
          </option>
        ))}
      </select>
    </label>
  );
  if (isHeld) return children(picked, picker);
  return (
    <>
      {picker}
      <Note text="The trace does not hold this program. Put its `.hlo_proto.pb` file beside the trace, or pick another." />
    </>
  );
}

/** Shows `children` for the compiled program in the URL, else the one that took longest. */
export function WithProgram({ children }: { children: Body }) {
  const reply = useReply<{ programs: Program[]; note: string | null }>("programs", {
    hosts: param("hosts"),
    steps: param("steps"),
  });
  return (
    <Loaded reply={reply}>
      {({ programs, note }) =>
        programs.length > 0 ? <Picked programs={programs}>{children}</Picked> : <Note text={note} />
      }
    </Loaded>
  );
}

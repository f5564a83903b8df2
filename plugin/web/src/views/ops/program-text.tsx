import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useReply } from "../../api/hooks";
import { Loaded } from "../../widgets/loaded";
import { Scrollable } from "../../widgets/scrollable";

/** The browser lays out only the pieces that are in sight, so a program of any size opens at once. */
const LINES_A_PIECE = 200;

function Lines({ text, marked }: { text: string; marked: string }) {
  const lines = useMemo(() => text.trimEnd().split("\n"), [text]);
  const at = useMemo(
    () => lines.findIndex((line) => line.startsWith(`  %${marked} = `) || line.startsWith(`  ROOT %${marked} = `)),
    [lines, marked],
  );
  const mark = useRef<HTMLElement>(null);
  useLayoutEffect(() => mark.current?.scrollIntoView({ block: "center", inline: "start" }), [lines, at]);
  const pieces = Array.from({ length: Math.ceil(lines.length / LINES_A_PIECE) }, (_, i) => i * LINES_A_PIECE);
  const join = (from: number, to: number) =>
    lines
      .slice(from, to)
      .map((line) => `${line}\n`)
      .join("");
  return (
    <Scrollable class="program-text" label="Program text">
      {pieces.map((first) => {
        const end = Math.min(first + LINES_A_PIECE, lines.length);
        if (at < first || at >= end)
          return (
            <div key={first} style={{ "--lines": end - first }}>
              {join(first, end)}
            </div>
          );
        return (
          <div key={first} class="marked">
            {join(first, at)}
            <mark ref={mark}>{join(at, at + 1)}</mark>
            {join(at + 1, end)}
          </div>
        );
      })}
    </Scrollable>
  );
}

export function ProgramText({ program, marked }: { program: string; marked: string }) {
  return (
    <Loaded reply={useReply<string>("program_text", { program })}>
      {(text) => <Lines text={text} marked={marked} />}
    </Loaded>
  );
}

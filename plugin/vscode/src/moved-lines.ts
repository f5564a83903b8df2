import { diffArrays } from "diff";

/** Past this a file is rewritten rather than edited, and comparing would stall the editor. */
const MAX_EDITED_LINES = 1000;

function linesOf(text: string): string[] {
  return text.split(/\r?\n/).map((line) => line.trim());
}

/** Where each line of `before` is in `after`, both from 1. One that was changed, but for its indent, is nowhere. */
export function movedLines(before: string, after: string): Map<number, number> {
  const moved = new Map<number, number>();
  const parts = diffArrays(linesOf(before), linesOf(after), { maxEditLength: MAX_EDITED_LINES }) ?? [];
  let from = 1;
  let to = 1;
  for (const { added, removed, count } of parts) {
    if (!added && !removed) for (let i = 0; i < count; i++) moved.set(from + i, to + i);
    if (!added) from += count;
    if (!removed) to += count;
  }
  return moved;
}

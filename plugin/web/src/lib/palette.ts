// The colours that the user has chosen for the timeline.
import type { Settings } from "../api/types";
import { kindOf } from "./kinds";

const DARK_INK = "#14181f";

/** The chosen colour for an event, as #rrggbb, if there is one. */
export type Palette = (kind: string, label: string) => string | undefined;

/** Whether all of `text` fits `pattern`, in which * is any text. Unlike a regular expression it cannot stall a frame. */
export function fits(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  let at = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length;
}

/** A name comes first, then the longest pattern that fits in any case, then the kind. */
export function toPalette(settings?: Pick<Settings, `${"kind" | "name" | "pattern"}_colours`>): Palette {
  const kinds = new Map(settings?.kind_colours);
  const names = new Map(settings?.name_colours);
  const patterns = (settings?.pattern_colours ?? [])
    .map(([pattern, color]) => ({ pattern: pattern.toLowerCase(), color }))
    .sort((a, b) => b.pattern.length - a.pattern.length);
  return (kind, label) =>
    names.get(label) ?? patterns.find(({ pattern }) => fits(pattern, label.toLowerCase()))?.color ?? kinds.get(kind);
}

/** The kind's own colour as #rrggbb, which is all that a colour input takes. */
export function usualColor(kind: string): string {
  const [hue, saturation, lightness] = kindOf(kind).hsl;
  const reach = (saturation / 100) * Math.min(lightness, 100 - lightness);
  const channel = (offset: number) => {
    const sector = (offset + hue / 30) % 12;
    const percent = lightness - reach * Math.max(-1, Math.min(sector - 3, 9 - sector, 1));
    return Math.round(2.55 * percent)
      .toString(16)
      .padStart(2, "0");
  };
  return `#${channel(0)}${channel(8)}${channel(4)}`;
}

/** The colour for text on `fill`. The kinds' own colours, which are not #rrggbb, are all light. */
export function inkOn(fill: string): string {
  if (!fill.startsWith("#")) return DARK_INK;
  const linear = (at: number) => (Number.parseInt(fill.slice(at, at + 2), 16) / 255) ** 2.2;
  return 0.2126 * linear(1) + 0.7152 * linear(3) + 0.0722 * linear(5) > 0.2 ? DARK_INK : "#ffffff";
}

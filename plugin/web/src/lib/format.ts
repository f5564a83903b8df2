import type { Cell } from "../api/types";
import { clamp } from "./numbers";

export const PS_PER_US = 1e6;

const TIME_UNITS = ["ps", "ns", "µs", "ms", "s"];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const COUNT_UNITS = ["", "k", "M", "G", "T", "P", "E"];
const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });

/** Three significant digits in the largest unit that fits; whole in the smallest. */
function scaled(value: number, base: number, units: string[]): string {
  let power = 0;
  // 999.5 would round to four digits.
  while (power < units.length - 1 && Math.abs(value) / base ** power >= 999.5) power++;
  const number = value / base ** power;
  const size = Math.abs(number);
  const decimals = power === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${number.toFixed(decimals)} ${units[power]}`.trim();
}

export function formatDuration(ps: number): string {
  return ps === 0 ? "0" : scaled(ps, 1000, TIME_UNITS);
}

export function formatMicros(us: number): string {
  return formatDuration(us * PS_PER_US);
}

/** A moment, with the decimals that tell it from one `resolution` away, in the unit that suits `magnitude`. */
export function formatMoment(ps: number, resolution: number, magnitude = ps): string {
  const power = clamp(Math.floor(Math.log10(Math.max(Math.abs(magnitude), 1)) / 3), 0, TIME_UNITS.length - 1);
  const decimals = clamp(3 * power - Math.floor(Math.log10(Math.max(resolution, 1))), 0, 3 * power);
  return ps === 0 ? "0" : `${(ps / 1000 ** power).toFixed(decimals)} ${TIME_UNITS[power]}`;
}

export function formatBytes(bytes: number): string {
  return scaled(bytes, 1024, BYTE_UNITS);
}

export function formatPercent(percent: number): string {
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

export function formatNumber(value: number): string {
  return grouped.format(value);
}

export function plural(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

const BY_UNIT: [unit: string, format: (value: number) => string][] = [
  ["ps", formatDuration],
  ["us", formatMicros],
  ["bytes", formatBytes],
  ["bytes_per_second", (rate) => `${formatBytes(rate)}/s`],
  ["percent", formatPercent],
  ["flops", (count) => scaled(count, 1000, COUNT_UNITS)],
  ["step", String],
];

/** Formats by the unit that `name` (a column's, or a counter's unit) ends in. Unknown is blank. */
export function formatValue(name: string, value: Cell | undefined): string {
  if (value == null) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return value;
  const format = BY_UNIT.find(([unit]) => name === unit || name.endsWith(`_${unit}`))?.[1] ?? formatNumber;
  return format(value);
}

/** "self_us" is "Self": the cells carry the unit. */
export function columnTitle(name: string): string {
  const words = name
    .replace(/_(ps|us|bytes)$/, "")
    .replace(/_percent$/, " %")
    .replace(/bytes_per_second$/, "bytes/s")
    .replace("flops", "FLOPs")
    .replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

import { useEffect, useRef } from "preact/hooks";
import { formatMicros, formatNumber, formatValue } from "../../lib/format";
import { kindColor } from "../../lib/kinds";
import { toEvents } from "../../state/links";
import { navigate } from "../../state/url";
import { hideTip, showTip, type Tip } from "../../widgets/tooltip";
import { useSize } from "../../widgets/use-size";
import type { Point, Roof, RooflinePlot, RoofRow } from "./roofline-plot";

const MARGIN = { left: 64, right: 190, top: 12, bottom: 38 };

const flopsRate = (rate: number) => `${formatValue("flops", rate)}FLOP/s`.replace(/(\d)F/, "$1 F");
const powers = ([low, high]: readonly [number, number]) => Array.from({ length: high - low + 1 }, (_, i) => low + i);

export const formatIntensity = (intensity: number) => formatNumber(Number(intensity.toPrecision(3)));

function tipOf(row: RoofRow): Tip {
  return {
    title: row.name,
    facts: [
      ["Time", formatMicros(row.total_us)],
      ["Arithmetic", flopsRate(row.achieved_flops ?? 0)],
      ["Bandwidth", formatValue("bytes_per_second", row.achieved_bytes_per_second)],
      ["FLOPs a byte", formatIntensity(row.intensity ?? 0)],
      ["Precision", row.precision],
      ["Bound by", row.bound_by && `${row.bound_by}, ${formatValue("percent", row.roof_percent)} of its peak`],
      ["Framework op", row.op !== row.name && row.op],
      ["Program", row.program],
    ],
  };
}

const LABEL_HEIGHT = 14;

/** Slopes are labelled along their lines, in turn above and below, so that close ones do not collide. */
function Slopes({ roofs, place }: { roofs: Roof[]; place: (point: Point) => Point }) {
  return roofs.map(({ label, peak, from, to }, turn) => {
    const [[x1, y1], [x2, y2]] = [place(from), place(to)];
    const angle = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
    return (
      <g key={label} class="roof">
        <line x1={x1} y1={y1} x2={x2} y2={y2} />
        <text transform={`translate(${x1} ${y1}) rotate(${angle})`} x={8} y={turn % 2 ? 13 : -5}>
          {label} {formatValue("bytes_per_second", peak)}
        </text>
      </g>
    );
  });
}

/** Flat lines are labelled in the margin, each below the one before. */
function Flats({ roofs, place }: { roofs: Roof[]; place: (point: Point) => Point }) {
  let level = -LABEL_HEIGHT;
  return roofs.map(({ label, peak, from, to }) => {
    const [[x1, y], [x2]] = [place(from), place(to)];
    level = Math.max(y, level + LABEL_HEIGHT);
    return (
      <g key={label} class="roof">
        <path d={`M${x1} ${y}H${x2}L${x2 + 12} ${level}`} />
        <text x={x2 + 16} y={level + 4}>
          {label} {flopsRate(peak)}
        </text>
      </g>
    );
  });
}

export function RooflineChart({ plot }: { plot: RooflinePlot }) {
  const box = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(box);
  useEffect(() => hideTip, []);
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const across = (x: number) => MARGIN.left + ((x - plot.x[0]) / (plot.x[1] - plot.x[0])) * (right - MARGIN.left);
  const down = (y: number) => bottom - ((y - plot.y[0]) / (plot.y[1] - plot.y[0])) * (bottom - MARGIN.top);
  const longest = plot.dots.reduce((most, { row }) => Math.max(most, row.total_us), 0);
  const place = ([x, y]: Point): Point => [across(x), down(y)];
  const roofs = [...plot.roofs].sort((a, b) => b.peak - a.peak);
  return (
    <div class="roofline-chart" ref={box}>
      {width > 0 && (
        <svg width={width} height={height} role="img" aria-label="Roofline. The table below has the same figures">
          {powers(plot.x).map((x) => (
            <g key={x} class="decade">
              <line x1={across(x)} x2={across(x)} y1={MARGIN.top} y2={bottom} />
              <text x={across(x)} y={bottom + 15} text-anchor="middle">
                {x < -3 ? `1e${x}` : formatNumber(10 ** x)}
              </text>
            </g>
          ))}
          {powers(plot.y).map((y) => (
            <g key={y} class="decade">
              <line x1={MARGIN.left} x2={right} y1={down(y)} y2={down(y)} />
              <text x={MARGIN.left - 6} y={down(y) + 4} text-anchor="end">
                {formatValue("flops", 10 ** y).replace(/\.0+/, "")}
              </text>
            </g>
          ))}
          <text x={(MARGIN.left + right) / 2} y={height - 6} text-anchor="middle">
            FLOPs for each byte of main memory
          </text>
          <text transform={`translate(12 ${bottom / 2}) rotate(-90)`} text-anchor="middle">
            FLOP/s
          </text>
          <Slopes roofs={roofs.filter((roof) => roof.isMemory)} place={place} />
          <Flats roofs={roofs.filter((roof) => !roof.isMemory)} place={place} />
          {plot.dots.map(({ row, at }, i) => (
            <circle
              key={i}
              cx={across(at[0])}
              cy={down(at[1])}
              r={3 + 9 * Math.sqrt(row.total_us / longest)}
              fill={kindColor(row.kind, "", 0.75)}
              onPointerMove={(event) => showTip(event, tipOf(row))}
              onPointerLeave={hideTip}
              onPointerUp={(event) => event.button === 0 && navigate(toEvents(row.name))}
            />
          ))}
        </svg>
      )}
    </div>
  );
}

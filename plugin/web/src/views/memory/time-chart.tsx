import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { useRun } from "../../api/hooks";
import { formatMoment, formatNumber, formatValue } from "../../lib/format";
import { kindColor } from "../../lib/kinds";
import { toMoment } from "../../state/links";
import { dark, themeColor } from "../../state/theme";
import { navigate } from "../../state/url";
import { useSize } from "../../widgets/use-size";
import "uplot/dist/uPlot.min.css";

export interface Series {
  label: string;
  unit: "bytes" | "percent";
  /** The kind whose colour it takes. */
  kind: string;
  values: (number | null)[];
}

/** The first series is the main one: it is filled, and carries the peak. */
export interface Plot {
  times: number[];
  series: Series[];
  peak?: { time: number; bytes: number };
  /** For a plot whose "times" are only an order: what to call them, and each one. */
  along?: { label: string; name: (position: number) => string };
}

const HEIGHT = 240;
const POWERS_OF_TWO = Array.from({ length: 50 }, (_, power) => 2 ** power);

function drawPeak(chart: uPlot, { time, bytes }: NonNullable<Plot["peak"]>): void {
  const { ctx, bbox } = chart;
  const x = chart.valToPos(time, "x", true);
  const y = chart.valToPos(bytes, "bytes", true);
  if (x < bbox.left - 1 || x > bbox.left + bbox.width + 1) return;
  const onRight = x > bbox.left + bbox.width / 2;
  ctx.save();
  ctx.fillStyle = themeColor("text");
  ctx.beginPath();
  ctx.arc(x, y, 3.5 * uPlot.pxRatio, 0, 2 * Math.PI);
  ctx.fill();
  ctx.textAlign = onRight ? "right" : "left";
  ctx.textBaseline = "bottom";
  ctx.fillText(`Peak ${formatValue("bytes", bytes)}`, x, y - 6 * uPlot.pxRatio);
  ctx.restore();
}

function optionsFor({ series, peak, along }: Plot, width: number): uPlot.Options {
  const axis = (more: uPlot.Axis): uPlot.Axis => ({
    stroke: themeColor("muted"),
    font: `12px ${themeColor("font")}`,
    grid: { stroke: themeColor("line-faint"), width: 1 },
    ticks: { show: false },
    ...more,
  });
  const labels = (unit: string) => (_: uPlot, ticks: number[]) =>
    ticks.map((tick) => formatValue(unit, tick).replace(/\.0+(?!\d)/, ""));
  const hasPercent = series.some(({ unit }) => unit === "percent");
  return {
    width,
    height: HEIGHT,
    cursor: { y: false, drag: { dist: 4 } },
    scales: {
      x: { time: false },
      bytes: { range: (_, __, max) => [0, (max || 1) * 1.15] },
      percent: { range: [0, 100] },
    },
    axes: [
      axis({
        size: 30,
        space: 100,
        incrs: Array.from({ length: 17 }, (_, power) => [1, 2, 5].map((factor) => factor * 10 ** power)).flat(),
        values: (_, ticks, __, ___, step) =>
          ticks.map((tick) => (along ? formatNumber(tick) : formatMoment(tick, step, ticks.at(-1)))),
      }),
      axis({ scale: "bytes", size: 72, incrs: POWERS_OF_TWO, values: labels("bytes") }),
      axis({ scale: "percent", show: hasPercent, side: 1, size: 60, grid: { show: false }, values: labels("percent") }),
    ],
    series: [
      {
        label: along?.label ?? "Time",
        value: (_, time) => (time == null ? "" : (along?.name(time) ?? formatMoment(time, time / 1e4))),
      },
      ...series.map(({ label, unit, kind }, i) => ({
        label,
        scale: unit,
        stroke: kindColor(kind),
        fill: i === 0 ? kindColor(kind, "", 0.25) : undefined,
        width: i === 0 ? 2 : 1,
        paths: uPlot.paths.stepped?.({ align: 1 }),
        points: { show: false },
        value: (_: uPlot, value: number | null) => formatValue(unit, value),
      })),
    ],
    hooks: { draw: [(chart) => peak && drawPeak(chart, peak)] },
  };
}

/** Values over time. Dragging zooms in, and a click opens that moment on the timeline. */
export function TimeChart({ plot }: { plot: Plot }) {
  const box = useRef<HTMLDivElement>(null);
  const { width } = useSize(box);
  const reach = useRun().duration_ps / 100;
  useEffect(() => {
    if (!box.current || width === 0) return;
    const data: uPlot.AlignedData = [plot.times, ...plot.series.map(({ values }) => values)];
    const chart = new uPlot(optionsFor(plot, width), data, box.current);
    // A double click zooms out again, so a click waits to see that it is not half of one.
    let timer: number;
    chart.over.addEventListener("click", (event) => {
      clearTimeout(timer);
      const time = chart.posToVal(event.offsetX, "x");
      if (event.detail === 1 && !plot.along) timer = window.setTimeout(() => navigate(toMoment(time, reach)), 300);
    });
    return () => {
      clearTimeout(timer);
      chart.destroy();
    };
  }, [plot, width, dark.value]);
  return <div class="time-chart" ref={box} />;
}

export const CHART_HINT = "Drag to zoom, double-click to zoom out, click to open the timeline there";

import {
  BarController,
  BarElement,
  CategoryScale,
  Chart as ChartJs,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  type Scale,
  ScatterController,
  Tooltip,
} from "chart.js";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Bar } from "../answers.ts";
import { oneLine } from "./format.ts";

const LABEL_CHARACTERS = 26;
const [BAR_PIXELS, AXIS_PIXELS] = [22, 40];
const DARK = matchMedia("(prefers-color-scheme: dark)");

ChartJs.register(BarController, LineController, ScatterController, BarElement, LineElement, PointElement);
ChartJs.register(CategoryScale, LinearScale, Tooltip);

/** A value is drawn as a double, and told by its exact text. */
export type Point = readonly [label: string, text: string | null];

interface ChartProps {
  /** `rows` is bars that lie on their sides. */
  readonly kind: "rows" | "bar" | "line" | "scatter";
  readonly title: string;
  readonly points: readonly Point[];
}

function draw(canvas: HTMLCanvasElement, { kind, points }: ChartProps): ChartJs {
  // A canvas knows no CSS variables, so its own style sheet passes the colours on.
  const { color, caretColor: ink, outlineColor: line } = getComputedStyle(canvas);
  const numberOf = (text: string | null): number => Number(text ?? Number.NaN);
  const values = points.map(([, text]) => numberOf(text));
  const shortened = function (this: Scale, value: number | string): string {
    const label = oneLine(this.getLabelForValue(Number(value)));
    return label.length > LABEL_CHARACTERS ? `${label.slice(0, LABEL_CHARACTERS - 1)}…` : label;
  };
  const precision = values.every(Number.isInteger) ? { precision: 0 } : {};
  const measured = { grid: { color: line }, ticks: { color: ink, maxRotation: 0, ...precision } };
  const named = {
    grid: { display: false },
    ticks: {
      color: ink,
      autoSkip: kind !== "rows",
      autoSkipPadding: 16,
      maxRotation: kind === "bar" && points.length <= 12 ? 45 : 0,
      callback: shortened,
    },
  };
  const data = kind === "scatter" ? points.map(([x], at) => ({ x: numberOf(x), y: values[at]! })) : values;
  return new ChartJs(canvas, {
    type: kind === "rows" ? "bar" : kind,
    data: {
      labels: points.map(([label]) => label),
      datasets: [{ data, backgroundColor: color, borderColor: color, maxBarThickness: 64, pointRadius: 2 }],
    },
    options: {
      indexAxis: kind === "rows" ? "y" : "x",
      animation: false,
      maintainAspectRatio: false,
      locale: "en",
      scales: kind === "rows" ? { x: measured, y: named } : { x: kind === "scatter" ? measured : named, y: measured },
      plugins: {
        tooltip: {
          intersect: false,
          displayColors: false,
          callbacks: {
            title: ([item]) => oneLine(points[item!.dataIndex]![0]),
            label: ({ dataIndex }) => points[dataIndex]![1] ?? "null",
          },
        },
      },
    },
  });
}

export function Chart(props: ChartProps): VNode {
  const { kind, title, points } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    let chart = draw(canvas.current!, props);
    const redraw = (): void => {
      chart.destroy();
      chart = draw(canvas.current!, props);
    };
    DARK.addEventListener("change", redraw);
    return () => {
      DARK.removeEventListener("change", redraw);
      chart.destroy();
    };
  }, [kind, JSON.stringify(points)]);
  return (
    <div
      class={`chart ${kind}`}
      style={kind === "rows" ? { height: `${points.length * BAR_PIXELS + AXIS_PIXELS}px` } : {}}
    >
      <canvas ref={canvas} aria-label={title}>
        {points.map(([label, text]) => `${label}: ${text}`).join("; ")}
      </canvas>
    </div>
  );
}

/** A titled chart of counts. */
export function Counted(props: { title: string; note?: string; bars: readonly Bar[]; kind?: "rows" | "bar" }): VNode {
  const { title, note, bars, kind = "rows" } = props;
  return (
    <section>
      <h2>{title}</h2>
      {note && <p class="faint">{note}</p>}
      {bars.length > 0 && (
        <Chart kind={kind} title={title} points={bars.map(([label, count]) => [label, String(count)])} />
      )}
    </section>
  );
}

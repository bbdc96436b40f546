import type { VNode } from "preact";
import type { HeldHead } from "../answers.ts";
import { useAnswer } from "./ask.ts";
import { Chart } from "./chart.tsx";
import { formatCount, isNumberType } from "./format.ts";
import { Answered } from "./parts.tsx";
import { go, type Place } from "./place.ts";

const MOST_POINTS = 1000;

function Choice(props: { label: string; part: keyof Place; value: string; options: readonly string[] }): VNode {
  return (
    <label>
      {props.label}{" "}
      <select value={props.value} onChange={({ currentTarget }) => go({ [props.part]: currentTarget.value })}>
        {props.options.map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </label>
  );
}

/** By default the last column of numbers, over the first other one. */
export function ResultChart({ head, place }: { head: HeldHead; place: Place }): VNode {
  const { columns, sheet, rows } = head;
  const names = columns.map(({ name }) => name);
  const numbers = columns.filter(({ type }) => isNumberType(type)).map(({ name }) => name);
  const y = numbers.find((name) => name === place.y) ?? numbers.at(-1);
  const x = names.find((name) => name === place.x) ?? names.find((name) => name !== y) ?? y;
  const kinds = numbers.includes(x!) ? (["bar", "line", "scatter"] as const) : (["bar", "line"] as const);
  const isTimed = /^(date|time)/.test(columns[names.indexOf(x!)]?.type ?? "");
  const kind = kinds.find((one) => one === place.chart) ?? (isTimed ? "line" : "bar");
  const only = [x, y].map((name) => names.indexOf(name!)).join();
  const block = useAnswer("block", y ? { sheet, offset: "0", count: String(MOST_POINTS), only } : undefined);
  if (!x || !y) return <p class="faint">A chart needs a column of numbers.</p>;
  return (
    <>
      <div class="controls">
        <Choice label="Chart" part="chart" value={kind} options={kinds} />
        <Choice label="of" part="y" value={y} options={numbers} />
        <Choice label="by" part="x" value={x} options={names} />
        {rows > MOST_POINTS && <span class="warning">It shows the first {formatCount(MOST_POINTS, "row")}.</span>}
      </div>
      <Answered asking={block}>
        {(cells) => (
          <Chart
            kind={kind}
            title={`${y} by ${x}`}
            points={cells.map((row) => [row[0] ?? "null", row.at(-1) ?? null])}
          />
        )}
      </Answered>
    </>
  );
}

import stringWidth from "string-width";
import type { ColumnInfo, Row } from "../api/index.ts";
import { harmless } from "./messages.ts";

const GAP = "  ";
/** A column is not squeezed below this; the last ones are left out instead. */
const NARROWEST = 12;
const NUMERIC = /^(unsigned |byte$|short$|int$|long$|float|double$|decimal)/;
/** Part of a number, a time or an id is of no use, so these are shown whole or not at all. */
const WHOLE = new RegExp(`${NUMERIC.source}|^(date|time|uuid)`);
const PLAIN = /^[ -~]*$/;

function widthOf(text: string): number {
  return PLAIN.test(text) ? text.length : stringWidth(text);
}

function cellText(value: unknown): string {
  if (value === null || value === undefined) return "NULL";
  return harmless(typeof value === "object" ? JSON.stringify(value) : String(value));
}

function cut(text: string, width: number): string {
  let kept = "";
  let used = 0;
  for (const { segment } of new Intl.Segmenter().segment(text.slice(0, width * 16))) {
    used += widthOf(segment);
    if (used >= width) break;
    kept += segment;
  }
  return `${kept}…`;
}

/** Takes from the widest columns first, and then drops columns from the end. */
function fitWidths(columns: readonly ColumnInfo[], wanted: readonly number[], available: number): number[] {
  const total = (widths: readonly number[]): number =>
    widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length);
  const capped = (count: number, cap: number): number[] =>
    wanted.slice(0, count).map((width, at) => Math.min(width, WHOLE.test(columns[at]!.type) ? available : cap));
  let count = Math.min(wanted.length, available);
  while (count > 1 && total(capped(count, NARROWEST)) > available) count--;
  let cap = available;
  while (cap > 1 && total(capped(count, cap)) > available) cap--;
  return capped(count, cap);
}

/** Lays rows out in columns. The first rows decide the widths. */
export class TerminalTable {
  readonly #columns: readonly ColumnInfo[];
  readonly #widths: readonly number[];
  /** Outside a terminal nothing is cut. */
  readonly #cuts: boolean;

  constructor(columns: readonly ColumnInfo[], firstRows: readonly Row[], terminalWidth: number | undefined) {
    const wanted = columns.map(({ name }) =>
      firstRows.reduce((widest, row) => Math.max(widest, widthOf(cellText(row[name]))), widthOf(harmless(name))),
    );
    this.#widths = terminalWidth === undefined ? wanted : fitWidths(columns, wanted, terminalWidth);
    this.#columns = columns.slice(0, this.#widths.length);
    this.#cuts = terminalWidth !== undefined;
  }

  get shownColumns(): number {
    return this.#columns.length;
  }

  #line(cells: readonly string[]): string {
    const padded = cells.map((whole, at) => {
      const width = this.#widths[at]!;
      const text = this.#cuts && widthOf(whole) > width ? cut(whole, width) : whole;
      const padding = " ".repeat(Math.max(0, width - widthOf(text)));
      return NUMERIC.test(this.#columns[at]!.type) ? padding + text : text + (at < cells.length - 1 ? padding : "");
    });
    return `${padded.join(GAP)}\n`;
  }

  header(): string {
    return `${this.#line(this.#columns.map(({ name }) => harmless(name)))}${this.#widths.map((width) => "─".repeat(width)).join(GAP)}\n`;
  }

  body(rows: readonly Row[]): string {
    return rows.map((row) => this.#line(this.#columns.map(({ name }) => cellText(row[name])))).join("");
  }
}

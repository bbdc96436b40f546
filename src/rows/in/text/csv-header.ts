// Which line of a CSV file names its columns. A wrong choice loses rows, so one that the file does not bear out is refused.
import { mapInSteps, type Steps } from "../../../base/pause.ts";
import { optionName, showValue } from "../misfit.ts";
import { bodyOf, type Line } from "./csv-sample.ts";
import { NULL_WORD, tidy } from "./respell.ts";
import { spellDate } from "./spell-date.ts";
import { spellNumber } from "./spell-number.ts";

/** Kinds of value, besides numbers and dates, that a column may be full of and that its name is not. */
const SHAPES = [
  /^(true|false|yes|no)$/i,
  /^\d\d?:\d\d\b/,
  /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i,
  /^[^\s@]+@[^\s@]+$/,
  /^[a-z]+:\/\//i,
  /^[a-z]{1,4}[-_]?\d{3,}$/i,
];

/** The likeliest header. A line above it is narrower than the table, or padded with empty cells. */
export function headerOf(lines: readonly Line[], known: readonly string[]): Line | undefined {
  const names = new Set(known.map((name) => name.toLowerCase()));
  const extent = Math.max(0, ...bodyOf(lines).map((line) => line.extent));
  const isKnown = ({ cells }: Line): boolean =>
    cells.filter((cell) => names.has(cell.trim().toLowerCase())).length * 2 > Math.min(extent, names.size);
  const isTitle = (line: Line): boolean => line.cells.length < extent || line.extent * 2 <= extent;
  const first = lines.find((line) => !isTitle(line)) ?? lines[0];
  // Titles are few, so a later line that holds the table's names is data.
  return lines.slice(0, lines.indexOf(first!) + 1).find((line) => isKnown(line) && line.extent > 1) ?? first;
}

export function looksLikeData(cell: string): boolean {
  return (spellNumber(tidy(cell), undefined) ?? spellDate(tidy(cell), undefined)) !== undefined;
}

const isValue = (cell: string): boolean => cell !== "" && !NULL_WORD.test(cell);

/** The place of the cell's shape; one past the last for a number or a date, and -1 for other text. */
function shapeOf(cell: string): number {
  return looksLikeData(cell) ? SHAPES.length : SHAPES.findIndex((shape) => shape.test(cell));
}

/** What a column's first cell is, judged by the cells below it. Text above text tells nothing. */
function roleOf(top: string, below: readonly string[], at: number): "name" | "value" | undefined {
  const values = below.filter(isValue);
  if (values.length === 0) return undefined;
  // An index that pandas or R wrote comes first, and has no name.
  if (!isValue(top)) return at > 0 || top !== "" ? "value" : undefined;
  const own = shapeOf(top);
  const shapes = values.map(shapeOf);
  if (own < 0 && shapes.filter((shape) => shape >= 0).length * 2 > shapes.length) return "name";
  return values.includes(top) || (own >= 0 && shapes.every((shape) => shape === own)) ? "value" : undefined;
}

/** `isNamed` tells that the cells below bear the header out, and `isApart` that an empty line is above it. */
function isClearlyTitle({ cells }: Line, header: Line, isNamed: boolean, isApart: boolean): boolean {
  const filled = cells.filter((cell) => cell.trim() !== "");
  if (isNamed && isApart) return true;
  if (isNamed || isApart) return filled.length === 1 || filled.length * 2 <= header.extent;
  // It may instead name a single column, whose values hold the delimiter.
  const words = filled[0]!.trim().split(/\s+/).length;
  return filled.length === 1 && (cells[0]!.startsWith("#") || (!header.isSpaced && words > 1 && header.extent > 2));
}

interface Doubt {
  readonly line: number;
  readonly reason: string;
}

/** Why the header might be a row, or a line above it data. `known` names the table's columns. */
export function* doubtOfHeader(
  lines: readonly Line[],
  header: Line,
  names: readonly string[],
  known: readonly string[],
): Steps<Doubt | undefined> {
  const place = lines.indexOf(header);
  const asValue = (name: string): Doubt => ({
    line: header.line,
    reason: `${showValue(name)} looks like a value, not a column's name; give ${optionName("headerLine")} as ${header.line} if it is the header, or as 0 if there is none`,
  });
  const folded = new Set(known.map((name) => name.toLowerCase()));
  const unknown = names.filter((name) => !folded.has(name.toLowerCase()));
  const odd = unknown.find(looksLikeData);
  if (odd === undefined && unknown.length * 2 < names.length) return undefined;

  // A header that is repeated among the rows has a message of its own.
  const rows = lines.slice(place + 1).filter(({ cells }) => cells.some((cell, at) => cell !== header.cells[at]));
  const roles = yield* mapInSteps(names, (_, at) =>
    roleOf(
      tidy(header.cells[at]!),
      rows.map(({ cells }) => tidy(cells[at] ?? "")),
      at,
    ),
  );
  const isNamed = odd === undefined && roles.includes("name");
  const [next, ...rest] = rows;
  const namesBelow = (cell: string, at: number): boolean =>
    roleOf(
      tidy(cell),
      rest.map(({ cells }) => tidy(cells[at] ?? "")),
      at,
    ) === "name";
  // Groups of columns are named in merged cells, which leave gaps.
  const hasGaps = header.cells.slice(1, names.length).some((cell) => cell.trim() === "");
  if (hasGaps && next && !next.cells.some(looksLikeData) && next.cells.some(namesBelow)) {
    const way = `give ${optionName("headerLine")} as the one that names the columns`;
    return { line: header.line, reason: `both this line and line ${next.line} look like a header; ${way}` };
  }
  const isApart = place > 0 && lines[place - 1]!.nextLine < header.line && rows[0]?.line === header.nextLine;
  const skipped = lines.slice(0, place).find((line) => !isClearlyTitle(line, header, isNamed, isApart));
  if (skipped) {
    const widths = `this line has ${skipped.extent} of the ${header.extent} cells that line ${header.line} has`;
    const way = `give ${optionName("headerLine")} as ${header.line} if that is the header, or else make the lines equally wide`;
    return { line: skipped.line, reason: `${widths}, and may be a title or a part of the table; ${way}` };
  }
  if (odd !== undefined) return asValue(odd);
  return !isNamed && roles.includes("value") ? asValue(header.cells[roles.indexOf("value")]!) : undefined;
}

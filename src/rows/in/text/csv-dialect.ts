// What the first lines of a CSV file show: its delimiter, its header, and how it spells numbers and dates.

import { encodeUtf8 } from "../../../base/bytes.ts";
import { LakeError } from "../../../base/lake-error.ts";
import { mapInSteps, type Steps } from "../../../base/pause.ts";
import type { InputOptions } from "../input-options.ts";
import { atLine } from "../locate.ts";
import { optionName, showValue } from "../misfit.ts";
import { MAX_INPUT_FIELDS } from "../survey.ts";
import { doubtOfHeader, headerOf, looksLikeData } from "./csv-header.ts";
import { bodyOf, type Line, sampleOf } from "./csv-sample.ts";
import { NULL_WORD, type Spelling, tidy } from "./respell.ts";
import { orderShownBy } from "./spell-date.ts";
import { type DecimalMark, markShownBy, spellNumber } from "./spell-number.ts";

const DELIMITERS = [",", ";", "\t", "|"];
/** Excel's way to name the delimiter. */
const SEP_LINE = /^"?sep=([ -~\t])"?(\r\n?|\n)/i;
const TOTALS = /^[",;\t| ]*(grand )?(totals?|sum):?"?[,;\t|]/i;

export interface CsvDialect {
  readonly delimiter: string;
  /** A space follows each delimiter. */
  readonly trim: boolean;
  /** Every cell is in quotes, needed or not, and so nulls are too. */
  readonly quotesAll: boolean;
  readonly names: readonly string[];
  /** By column. */
  readonly spellings: readonly Spelling[];
  readonly nullText: readonly string[] | undefined;
  /** What becomes of a row whose cells are all empty. With `last`, those at the end are skipped and any other refused. */
  readonly emptyRows: "null" | "skip" | "last";
}

/** Where the rows of a text file begin. */
export interface Start {
  readonly skip: number;
  readonly line: number;
}

/** A delimiter fits if it cuts the lines alike. Commas in numbers can do that too, but not to the header. */
function fitOf(lines: readonly Line[], known: readonly string[]): number {
  const [body, header] = [bodyOf(lines), headerOf(lines, known)];
  const isCut = (line: Line | undefined): boolean => line !== undefined && line.cells.length > 1;
  if (!isCut(header)) return 0;
  const skipsOnlyHeader = header !== lines[0] && header!.cells.some(looksLikeData);
  const isTorn = lines.some(({ cells }) => cells.some((cell) => /^ *"/.test(cell)));
  return (
    (isCut(body[0]) ? body.length / lines.length : 0.01) / (skipsOnlyHeader || isTorn ? 4 : 1) + header!.extent / 1e6
  );
}

function shownIn<T>(cells: readonly string[], shownBy: (text: string) => T | undefined): T[] {
  return [...new Set(cells.flatMap((cell) => shownBy(tidy(cell)) ?? []))];
}

/** Only a column of numbers shows the decimal mark. Elsewhere 1,2 may be a list, and 1.2 a version. */
function marksIn(cells: readonly string[]): DecimalMark[] {
  const isText = (cell: string): boolean => cell !== "" && !NULL_WORD.test(cell) && !spellNumber(cell, undefined);
  return cells.filter((cell) => isText(tidy(cell))).length * 10 > cells.length ? [] : shownIn(cells, markShownBy);
}

function* spellingsOf(
  rows: readonly Line[],
  count: number,
  delimiter: string,
  options: InputOptions,
): Steps<Spelling[]> {
  const columns = Array.from({ length: count }, (_, at) => rows.map((row) => row.cells[at] ?? ""));
  const ownMarks = options.decimal ? [] : yield* mapInSteps(columns, marksIn);
  const marks = [...new Set(ownMarks.flat())];
  const shown = delimiter === "," ? marks.find((mark) => mark === ".") : marks.length === 1 ? marks[0] : undefined;
  // Where a column shows both orders, the first holds, so that the other is refused.
  return yield* mapInSteps(columns, (cells, at) => ({
    decimal: options.decimal ?? shown,
    doubtsPoint: marks.includes(",") && ownMarks[at]!.join() !== ".",
    dateOrder: options.dateOrder ?? shownIn(cells, orderShownBy)[0],
  }));
}

/**
 * Programs write a row of nulls as empty cells, and spreadsheets write their spacing in the same way. A title shows a
 * sheet that was laid out for people. Windows line ends and semicolons only suggest one.
 */
function emptyRowsOf(hasTitle: boolean, delimiter: string, header: string): CsvDialect["emptyRows"] {
  if (hasTitle) return "skip";
  return delimiter === ";" || /\r\n?$/.test(header) ? "last" : "null";
}

/** `known` names the table's columns. Gives nothing for a file without a header or rows. */
export function* csvDialect(
  head: string,
  isWhole: boolean,
  known: readonly string[],
  options: InputOptions,
  file: string,
  warn: (message: string) => void,
): Steps<(CsvDialect & Start) | undefined> {
  const { headerLine, nullText } = options;
  const [sepLine = "", named] = SEP_LINE.exec(head) ?? [];
  // Under the name of a table's only column, any other delimiter is a part of the values.
  const isSingle = known.length === 1 && /^[^\r\n]*/.exec(head)![0] === known[0];
  const given = options.delimiter ?? named ?? (isSingle ? "," : undefined);
  const candidates = given ? [given] : DELIMITERS;
  const samples = yield* mapInSteps(candidates, (delimiter) => {
    const lines = sampleOf(head, isWhole, delimiter, headerLine || (sepLine ? 2 : 1));
    return { delimiter, lines, fit: fitOf(lines, known) };
  });
  const { delimiter, lines, fit } = samples.reduce((best, other) => (other.fit > best.fit ? other : best));
  const refuse = (line: number, reason: string): LakeError =>
    new LakeError("invalid-input", `${atLine(line, file)}: ${reason}`);
  const header = headerLine === undefined && !isSingle ? headerOf(lines, known) : lines[0];
  if (!header && isWhole && !headerLine) return undefined;
  if (!header || (headerLine && header.line !== headerLine))
    throw refuse(headerLine || 1, isWhole || header ? "the header is empty" : "the header is too long");
  const rival = samples.find((other) => other.fit === fit && fit > 0 && other.delimiter !== delimiter);
  if (rival) {
    const both = [delimiter, rival.delimiter].map(showValue).join(" or ");
    throw refuse(header.line, `the cells could be separated by ${both}; give ${optionName("delimiter")}`);
  }
  const hasHeader = headerLine !== 0;
  const rows = lines.slice(lines.indexOf(header) + Number(hasHeader));
  const sample = [header, ...rows];
  const count = Math.min(header.cells.length, Math.max(header.extent, ...rows.map((row) => row.extent)));
  if (count > MAX_INPUT_FIELDS) throw refuse(header.line, `there are more than ${MAX_INPUT_FIELDS} columns`);
  const names = header.cells.slice(0, hasHeader ? count : Math.max(count, known.length)).map((cell, at) => {
    if (!hasHeader) return known[at] ?? `column${at + 1}`;
    return (known.includes(cell) ? cell : cell.trim()) || `column${at + 1}`;
  });
  const doubt = headerLine === undefined && (yield* doubtOfHeader(lines, header, names, known));
  if (doubt) throw refuse(doubt.line, doubt.reason);
  if (header !== lines[0]) warn(`${file}: taking line ${header.line} for the header, and skipping what is above it`);
  if (isWhole && TOTALS.test(head.slice(head.trimEnd().lastIndexOf("\n") + 1)))
    warn(`${file}: the last line looks like a row of totals, and is taken as any other row; remove it if it is one`);
  const spellings = yield* spellingsOf(rows, names.length, delimiter, options);
  if (!options.decimal && spellings[0]?.decimal === ",") warn(`${file}: taking the comma for the decimal mark`);
  return {
    delimiter,
    trim: header.cells.slice(1).some((cell) => cell.startsWith(" ")) && sample.every((line) => line.isSpaced),
    quotesAll: /^[\w ]+$/.test(header.cells[0]!) && sample.every((line) => line.isQuoted),
    names,
    spellings,
    nullText: nullText === undefined ? undefined : [nullText].flat(),
    emptyRows: options.emptyRows ?? emptyRowsOf(hasHeader && header.line > 1, delimiter, head.slice(0, header.end)),
    skip: encodeUtf8(hasHeader ? head.slice(0, header.end) : sepLine).length,
    line: hasHeader ? header.nextLine : sepLine ? 2 : 1,
  };
}

import { decodeUtf8, encodeUtf8 } from "../../../base/bytes.ts";
import { MIB } from "../../../base/limits.ts";
import type { Arena } from "../../../columns/kernels/arena.ts";
import { Cell, Split, Stop } from "../../../columns/kernels/cell.ts";
import { withArena } from "../../../columns/kernels/instances.ts";
import { isText } from "../exact-scalar.ts";
import { Misfit, showValue } from "../misfit.ts";
import { parseJsonValue } from "../parse-json-value.ts";
import { BATCH_ROWS } from "../part.ts";
import { ROWS_AFTER_REJECT } from "../rejects.ts";
import { isRecord } from "../value-adder.ts";
import type { Block, Progress } from "./blocks.ts";
import { CellTable, spellKey } from "./cell-table.ts";
import type { CsvDialect } from "./csv-dialect.ts";
import type { Spelling } from "./respell.ts";
import { notEncodedAs } from "./text-chunks.ts";

const TABLE_CELLS = MIB;
const LINE_END = /\r\n?|\n/g;
const SHOWN_BYTES = 240;
const [LF, CR] = [10, 13];
/** The words that say how far splitting has come. */
const POSITION = [Split.At, Split.Line, Split.EmptyRows, Split.FirstEmpty];

export interface JsonDialect extends Spelling {
  /** The objects are the items of one array. */
  readonly inArray: boolean;
}

export type Dialect = CsvDialect | JsonDialect;

export function isCsv(dialect: Dialect): dialect is CsvDialect {
  return "delimiter" in dialect;
}

/** The rows of CSV whose cells are all empty, and the line of the first. */
export interface EmptyRows {
  readonly count: number;
  readonly line: number;
}

/** What is done with the records of a block. A misfit's index is a row of the table. */
export interface RecordReader {
  /** Of the table that is to be filled next. */
  columns(): number;
  /** The column of each JSON key as it is written. */
  readonly keys: Map<string, number>;
  /** The columns of an object's keys, of which some are new. */
  place(keys: readonly string[]): readonly number[];
  /** Tells whether it can take more. */
  take(table: CellTable, rows: number, arena: Arena): boolean;
}

function isUtf8(arena: Arena, start: number, end: number): boolean {
  const offsets = arena.copyIn(new Uint8Array(Uint32Array.of(0, end - start).buffer));
  return Boolean(arena.heap.kernels.isUtf8(start, offsets, 1));
}

function linesBeforeBadText(bytes: Uint8Array): number {
  let start = 0;
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] !== 10 && bytes[at] !== 13) continue;
    if (!isText(bytes.subarray(start, at))) break;
    start = at;
  }
  return decodeUtf8(bytes.subarray(0, start + 1)).match(LINE_END)?.length ?? 0;
}

function faultOf(table: CellTable, { heap }: Arena, dialect: Dialect): Misfit {
  const [stop, start, end] = [table.get(Split.Stop), table.get(Split.At), table.get(Split.End)];
  if (stop === Stop.Unclosed) return new Misfit([], "a quote is opened and never closed");
  if (isCsv(dialect)) {
    if (stop === Stop.Syntax) return new Misfit([], 'text follows a closing quote; write a quote within quotes as ""');
    const [found, wanted] = [table.get(Split.Found), dialect.names.length];
    const hint = found > wanted ? `; a cell that holds ${showValue(dialect.delimiter)} must be in quotes` : "";
    return new Misfit(
      [],
      `the row has ${found} ${found === 1 ? "cell" : "cells"}, but the header has ${wanted}${hint}`,
    );
  }
  const text = decodeUtf8(heap.at(start, Math.min(end, table.get(Split.RecordEnd) + SHOWN_BYTES) - start));
  if (!text.startsWith("{"))
    return new Misfit([], `a row must be a JSON object, not ${showValue(text.split("\n")[0])}`);
  try {
    parseJsonValue(text);
  } catch (error) {
    if (error instanceof Misfit) return error;
  }
  return new Misfit([], "the object has two keys for one column");
}

function clearNulls(
  table: CellTable,
  rows: number,
  { names, nullText = [], quotesAll }: CsvDialect,
  arena: Arena,
): void {
  for (const text of (quotesAll ? ["", ...nullText] : nullText).map(encodeUtf8)) {
    const [address, size] = [arena.copyIn(text), text.length | (quotesAll ? Cell.Quoted : 0)];
    for (const at of names.keys()) arena.heap.kernels.clearCells(table.column(at, rows).address, rows, address, size);
  }
}

function learnKeys(table: CellTable, { heap }: Arena, reader: RecordReader): void {
  const [start, key, end] = [table.get(Split.At), table.get(Split.Found), table.get(Split.RecordEnd)];
  const record = parseJsonValue(decodeUtf8(heap.at(start, end - start)));
  const names = isRecord(record) ? Object.keys(record) : [];
  const columns = reader.place(names);
  for (const [at, name] of names.entries()) reader.keys.set(spellKey(name), columns[at]!);
  // The key that stopped the splitter may be written with other escapes.
  const written = /^[^"\\]*(?:\\.[^"\\]*)*/.exec(decodeUtf8(heap.at(key, end - key)))![0];
  reader.keys.set(written, columns[names.indexOf(JSON.parse(`"${written}"`))]!);
}

/**
 * Where the record ends that the splitter has stopped at, counted from the start of `rest`. After a fault in its syntax, the best
 * guess is the end of its line. In JSON that is safe only if each object has a line to itself: an inner one would pass for a row.
 */
function endOfBadRecord(
  table: CellTable,
  dialect: Dialect,
  rest: Uint8Array,
  isLast: boolean,
): number | "later" | "unknown" {
  const stop = table.get(Split.Stop);
  if (stop === Stop.CellCount || stop === Stop.UnknownKey) return table.get(Split.RecordEnd) - table.get(Split.At);
  const found = rest.findIndex((byte) => byte === LF || byte === CR);
  if (found < 0 && !isLast) return "later";
  const end = found < 0 ? rest.length : found + (rest[found] === CR && rest[found + 1] === LF ? 2 : 1);
  return isCsv(dialect) || !(dialect.inArray || /[ \t"}\]]/.test(String.fromCharCode(rest[end] ?? 0)))
    ? end
    : "unknown";
}

/**
 * Gives the block's whole records to the reader, a table at a time. Bad input is reported, not thrown. With `setsAside`, a table
 * that has a bad record is split again in smaller ones, until that record is alone and can be passed over.
 */
export function splitBlock(
  { bytes, isLast }: Block,
  dialect: Dialect,
  reader: RecordReader,
  setsAside = false,
): Progress & { readonly empty: EmptyRows } {
  return withArena((arena) => {
    const { kernels } = arena.heap;
    const start = arena.copyIn(bytes);
    const table = new CellTable(arena);
    table.set(Split.At, start);
    table.set(Split.End, start + bytes.length);
    table.set(Split.IsLast, Number(isLast));
    const rejected: NonNullable<Progress["rejected"]>[number][] = [];
    let mostRows = BATCH_ROWS;

    const reject = (line: number, reason: string, from: number, to: number): undefined => {
      const text = decodeUtf8(bytes.subarray(from - start, to - start));
      rejected.push({ line, reason, text: text.replace(/^[\r\n]+/, "").trimEnd() });
      mostRows = ROWS_AFTER_REJECT;
    };
    const passOver = (reason: string): Partial<Progress> | undefined => {
      const [at, line] = [table.get(Split.At), table.get(Split.Line)];
      const length = setsAside ? endOfBadRecord(table, dialect, bytes.subarray(at - start), isLast) : "unknown";
      if (typeof length === "string") return length === "later" ? {} : { failure: { line, reason } };
      table.set(Split.At, at + length);
      table.set(
        Split.Line,
        line + (decodeUtf8(bytes.subarray(at - start, at - start + length)).match(LINE_END)?.length ?? 0),
      );
      return reject(line, reason, at, at + length);
    };
    const step = (): Partial<Progress> | undefined => {
      const columns = reader.columns();
      const capacity = Math.max(1, Math.min(mostRows, bytes.length, Math.floor(TABLE_CELLS / (columns || 1))));
      table.prepare(columns, capacity, reader.keys);
      const [from, before] = [table.get(Split.At), POSITION.map((word) => table.get(word))];
      const rows = isCsv(dialect)
        ? kernels.splitCsv(table.split, dialect.delimiter.charCodeAt(0), dialect.trim, dialect.emptyRows === "null")
        : kernels.splitJson(table.split, dialect.inArray);
      const stop = table.get(Split.Stop);
      const isWellEncoded = isUtf8(arena, from, table.get(stop === Stop.UnknownKey ? Split.RecordEnd : Split.At));
      if (!isWellEncoded && !setsAside)
        return { failure: { line: linesBeforeBadText(bytes), reason: notEncodedAs("UTF-8") } };
      let isTaken = rows === 0;
      try {
        if (!isWellEncoded) throw new Misfit([], notEncodedAs("UTF-8"), rows >>> 1);
        if (isCsv(dialect)) clearNulls(table, rows, dialect, arena);
        if (rows > 0 && !reader.take(table, rows, arena)) return { isFull: true };
        [isTaken, mostRows] = [true, Math.min(BATCH_ROWS, mostRows * 2)];
        if (stop === Stop.UnknownKey) learnKeys(table, arena, reader);
        else if (stop !== Stop.Done) throw faultOf(table, arena, dialect);
        return stop === Stop.Done && rows < capacity ? {} : undefined;
      } catch (error) {
        if (!(error instanceof Misfit)) throw error;
        if (isTaken) return passOver(error.message);
        if (!setsAside) return { failure: { line: table.lineOf(error.index), reason: error.message } };
        if (capacity === 1) return reject(table.lineOf(0), error.message, from, table.get(Split.At));
        for (const [at, word] of POSITION.entries()) table.set(word, before[at]!);
        mostRows = Math.max(1, error.index);
        return undefined;
      }
    };
    for (;;) {
      const end = arena.scoped(step);
      if (!end) continue;
      const empty = { count: table.get(Split.EmptyRows), line: table.get(Split.FirstEmpty) };
      return { consumed: table.get(Split.At) - start, lines: table.get(Split.Line), empty, rejected, ...end };
    }
  });
}

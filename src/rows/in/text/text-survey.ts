import { isNested } from "../../../base/data-type.ts";
import { parseTimestamp } from "../../../base/temporal.ts";
import type { Arena } from "../../../columns/kernels/arena.ts";
import { CellState } from "../../../columns/kernels/cell.ts";
import { Trait } from "../../../columns/kernels/trait.ts";
import { Misfit, showValue } from "../misfit.ts";
import type { Survey } from "../survey.ts";
import { pointOf, spellingFor } from "./cell-column.ts";
import { type CellTable, csvText, jsonValue } from "./cell-table.ts";
import type { CsvDialect } from "./csv-dialect.ts";
import { ambiguous, BARE_EXPONENT, LEADING_ZERO, NULL_WORD, type Spelling, tidy } from "./respell.ts";
import { type DateOrder, spellClock, spellDate } from "./spell-date.ts";
import { spellNumber } from "./spell-number.ts";
import { type Dialect, isCsv, type RecordReader } from "./split-block.ts";

const NOT_FINITE = /^[+-]?(nan|inf|infinity)$/i;
/** Whole numbers such as (12), +4930 or 555 123, which are more often codes than amounts. */
const CODE = /^(?!-?[\d.,]+$)[^.,e]*$/i;

/** Something about a column, with the line that shows it. */
interface Remark {
  readonly line: number;
  readonly message: string;
}

/** Shows the cells of a file to the survey of an input. */
export class TextSurvey implements RecordReader {
  readonly keys = new Map<string, number>();
  /** The line on which the current block starts. */
  firstLine = 0;
  readonly warnings: Remark[] = [];
  readonly #root: Survey;
  readonly #dialect: Dialect;
  readonly #columns: Survey[];
  /** These count only if their column does not turn out to be text. */
  readonly #doubts = new Map<Survey, Remark>();
  /** These make their column text, unless it also has plain numbers. */
  readonly #codes = new Set<Survey>();
  readonly #plain = new Set<Survey>();
  /** Such as 12E3 make their column text, unless it has other numbers that are not whole. */
  readonly #bareExponents = new Set<Survey>();

  constructor(root: Survey, dialect: Dialect) {
    this.#root = root;
    this.#dialect = dialect;
    this.#columns = isCsv(dialect) ? root.members(dialect.names) : [];
    for (const { profile } of this.#columns) profile.traits |= Trait.Written;
  }

  columns(): number {
    return this.#columns.length;
  }

  place(keys: readonly string[]): number[] {
    const places = new Map(this.#columns.map((column, at) => [column, at]));
    return this.#root.members(keys).map((member) => places.get(member) ?? this.#columns.push(member) - 1);
  }

  take(table: CellTable, rows: number, arena: Arena): boolean {
    for (const at of this.#columns.keys()) arena.scoped(() => this.#takeColumn(table, at, rows, arena));
    return true;
  }

  /** Ends the file, and gives the first ambiguity that matters. */
  finish(): Remark | undefined {
    for (const column of this.#codes) if (!this.#plain.has(column)) column.profile.traits |= Trait.Text;
    for (const { profile } of this.#bareExponents)
      profile.traits |= profile.traits & (Trait.Fraction | Trait.Float) ? Trait.Float : Trait.Text;
    return [...this.#doubts].find(([{ profile, known }]) => !known && profile.type.kind !== "string")?.[1];
  }

  #takeColumn(table: CellTable, at: number, rows: number, arena: Arena): void {
    const [dialect, column, cells, { heap }] = [this.#dialect, this.#columns[at]!, table.column(at, rows), arena];
    const { profile, known } = column;
    if (
      profile.traits & Trait.Text ||
      known?.type.kind === "string" ||
      (isCsv(dialect) && known && isNested(known.type))
    )
      return;
    const [found, states] = [arena.take(12), arena.take(rows)];
    const point = pointOf(dialect, isCsv(dialect) ? dialect.spellings[at]! : {});
    heap.kernels.profileCells(cells.address, rows, !isCsv(dialect), point, found, states);
    profile.traits |= heap.uint32(found);
    profile.wholeDigits = Math.max(profile.wholeDigits, heap.uint32(found + 4));
    profile.scale = Math.max(profile.scale, heap.uint32(found + 8));
    const done = heap.kernels.countLevel(states, rows, CellState.Done);
    if (done > 0) this.#plain.add(column);
    // One value is enough for the survey to know that the column is not nested.
    const first = isCsv(dialect) ? -1 : heap.at(states, rows).indexOf(CellState.Done);
    let row = 0;
    try {
      for (; row < rows; row++) {
        if (heap.bytes[states + row] !== CellState.Odd && row !== first) continue;
        const value = isCsv(dialect) ? csvText(heap, cells, row) : jsonValue(heap, cells, row);
        const line = this.firstLine + table.lineOf(row);
        if (isCsv(dialect)) this.#observeText(column, value as string, line, dialect, dialect.spellings[at]!);
        else column.observe(typeof value === "string" ? this.#asDate(column, value, line, dialect.dateOrder) : value);
        if (!(profile.traits & Trait.Text)) continue;
        if (
          isCsv(dialect) &&
          dialect.names.every((name, other) => csvText(heap, table.column(other, rows), row)?.trim() === name)
        )
          throw new Misfit([], "the header is repeated; give each file by itself");
        const { message } = new Misfit([column], `is taken for text, since it holds ${showValue(value)}`);
        if (!known && done * 2 >= rows) this.warnings.push({ line, message });
        break;
      }
    } catch (error) {
      if (error instanceof Misfit) error.index = row;
      throw error;
    }
  }

  #observeText(column: Survey, written: string, line: number, dialect: CsvDialect, given: Spelling): void {
    const { profile } = column;
    const text = tidy(written);
    if (text === "" || (!dialect.nullText && NULL_WORD.test(text))) return;
    const { decimal, dateOrder } = spellingFor(text, dialect, given);
    const number = LEADING_ZERO.test(text) && !column.known ? undefined : spellNumber(text, decimal);
    if (!column.known && BARE_EXPONENT.test(text)) this.#bareExponents.add(column);
    else if (number) {
      profile.observeNumber(number.text);
      (CODE.test(text) ? this.#codes : this.#plain).add(column);
      const hasComma = !decimal && text.includes(",");
      if (hasComma || number.doubt)
        this.#doubt(column, written, line, number.doubt ?? "a number or text; give `decimal` (--decimal , or .)");
    } else if (NOT_FINITE.test(text)) profile.traits |= Trait.Float;
    else if (/^(true|false)$/i.test(text)) profile.traits |= Trait.Boolean;
    else profile.observeString(spellClock(this.#asDate(column, text, line, dateOrder)));
  }

  /** The text as ISO 8601 has it, if it is a date. */
  #asDate(column: Survey, text: string, line: number, order: DateOrder | undefined): string {
    const date = spellDate(text, order);
    if (!date || parseTimestamp(date.text) === undefined) return text;
    if (date.doubt) this.#doubt(column, text, line, date.doubt);
    return date.text;
  }

  #doubt(column: Survey, text: string, line: number, doubt: string): void {
    if (!this.#doubts.has(column))
      this.#doubts.set(column, { line, message: ambiguous([column], text, doubt).message });
  }
}

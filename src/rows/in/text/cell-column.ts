import { type DataType, isNested, widthOf } from "../../../base/data-type.ts";
import type { Field } from "../../../base/field.ts";
import type { Column } from "../../../columns/column.ts";
import type { Arena } from "../../../columns/kernels/arena.ts";
import { CellState } from "../../../columns/kernels/cell.ts";
import { bitsWhere } from "../bitmaps.ts";
import { ColumnBuilder, writeNumber } from "../column-builder.ts";
import { scalarOfValue } from "../exact-scalar.ts";
import { Misfit } from "../misfit.ts";
import { parseJsonValue } from "../parse-json-value.ts";
import { addMissing, valueAdder } from "../value-adder.ts";
import { type Cells, csvText, isMissing, jsonValue } from "./cell-table.ts";
import { type CellParser, lacksAny, parseCells } from "./parse-cells.ts";
import { NULL_WORD, respeller, type Spelling } from "./respell.ts";
import { type Dialect, isCsv } from "./split-block.ts";

/** No byte of UTF-8, so that kernels leave every fraction alone. */
const NO_POINT = 255;

/** Between semicolons, or beside decimal commas, 1.234 is as likely a thousand as one, until something shows which. */
export function pointOf(dialect: Dialect, { decimal, doubtsPoint }: Spelling): number {
  const isDoubted = doubtsPoint || (isCsv(dialect) && dialect.delimiter === ";");
  return !decimal && isDoubted ? NO_POINT : (decimal ?? ".").charCodeAt(0);
}

/** Elsewhere it is one, and the point is the mark unless the value has a comma. */
export function spellingFor(text: unknown, dialect: Dialect, spelling: Spelling): Spelling {
  const isPlain = pointOf(dialect, spelling) !== NO_POINT && !(typeof text === "string" && text.includes(","));
  return isPlain && !spelling.decimal ? { ...spelling, decimal: "." } : spelling;
}

function csvValue(text: string | null, type: DataType, hasNullText: boolean): unknown {
  if (text === null || type.kind === "string") return text;
  const isBytes = type.kind === "binary" && text === "";
  if (!isBytes && (text.trim() === "" || (!hasNullText && NULL_WORD.test(text.trim())))) return null;
  return isNested(type) ? parseJsonValue(text) : text;
}

/** The column of a top-level field, and with `partial` the rows that lack it. A misfit's index is a row. */
export function cellColumn(
  field: Field,
  cells: Cells,
  arena: Arena,
  dialect: Dialect,
  spelling: Spelling,
  partial: boolean,
): { column: Column; absent: Uint8Array | undefined } {
  const { heap } = arena;
  const { type, nullable, writeDefault = null } = field;
  const isJson = !isCsv(dialect);
  const respell: ReturnType<typeof respeller> = (text, path) =>
    respeller(spellingFor(text, dialect, spelling))(text, path);
  const valueAt = (from: Cells, row: number, of: DataType): unknown =>
    isCsv(dialect)
      ? csvValue(csvText(heap, from, row), of, dialect.nullText !== undefined)
      : jsonValue(heap, from, row);
  const mend: CellParser["mend"] = (leaf, from, values, states) => {
    const [path, width] = [[{ ...field, type: leaf }], widthOf(leaf)];
    try {
      for (let row = 0; row < from.count; row++) {
        if (heap.bytes[states + row] !== CellState.Odd) continue;
        const value = valueAt(from, row, leaf);
        heap.bytes[states + row] = value === null ? CellState.Null : CellState.Done;
        if (value === null) continue;
        const scalar = scalarOfValue(typeof value === "string" ? respell(value, path) : value, leaf);
        if (scalar === undefined) return false;
        writeNumber(heap.view, values + row * width, width, scalar as bigint | number);
      }
      return true;
    } catch (error) {
      if (error instanceof Misfit) return false;
      throw error;
    }
  };
  const lacks = isJson && (partial || writeDefault !== null) && lacksAny(arena, cells);
  const absent = lacks && partial ? bitsWhere(cells.count, (row) => isMissing(heap, cells, row)) : undefined;
  const parser = { arena, isJson, point: pointOf(dialect, spelling), mend };
  const parsed = lacks && !partial ? undefined : parseCells(type, cells, parser);
  if (parsed && (nullable || parsed.nullCount === 0)) return { column: parsed, absent };

  // A value at a time, which reads every type and finds the value at fault.
  const builder = new ColumnBuilder(type, nullable || partial);
  const add = valueAdder([field], builder, respell);
  for (let row = 0; row < cells.count; row++) {
    try {
      if (!isMissing(heap, cells, row)) add(valueAt(cells, row, type));
      else if (partial) builder.addNull();
      else addMissing([field], builder);
    } catch (error) {
      if (!(error instanceof Misfit)) throw error;
      const named = error.message.startsWith("column ") ? error : new Misfit([field], `is amiss: ${error.message}`);
      named.index = row;
      throw named;
    }
  }
  return { column: builder.finish(), absent };
}

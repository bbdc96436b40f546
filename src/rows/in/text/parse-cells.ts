// Columns from cells, by kernels alone. What they cannot do is left to cell-column.ts.

import { type DataType, isNested, type NestedType, type PrimitiveType, widthOf } from "../../../base/data-type.ts";
import type { Field } from "../../../base/field.ts";
import type { Column } from "../../../columns/column.ts";
import type { Arena } from "../../../columns/kernels/arena.ts";
import { Cell, CellState } from "../../../columns/kernels/cell.ts";
import { Trait } from "../../../columns/kernels/trait.ts";
import type { Nulls } from "../bitmaps.ts";
import { rangeOf } from "../exact-scalar.ts";
import { type Cells, CellTable, isMissing, spellKey } from "./cell-table.ts";

const DECIMALS = { ms: 3, us: 6, ns: 9 } as const;
const GREATEST_LONG = 2n ** 63n - 1n;
const MOST_NESTED_CELLS = 2 ** 24;

export interface CellParser {
  readonly arena: Arena;
  readonly isJson: boolean;
  /** Unknown members are passed over, and numbers and words count as strings. */
  readonly picks?: boolean;
  /** The code of the decimal mark. */
  readonly point: number;
  /** Fills in the odd cells of a fixed-width type, or tells that it cannot. */
  mend(type: PrimitiveType, cells: Cells, values: number, states: number): boolean;
}

function packed(arena: Arena, bytes: number, count: number): [address: number, size: number] {
  const bits = arena.takeBits(count);
  arena.heap.kernels.packBits(bytes, count, bits);
  return [bits, Math.ceil(count / 8)];
}

function nullsOfStates(arena: Arena, states: number, length: number): Nulls {
  const nullCount = arena.heap.kernels.countLevel(states, length, CellState.Null);
  return { length, nullCount, validity: nullCount ? arena.heap.copyOut(...packed(arena, states, length)) : undefined };
}

function nullsOfCells(arena: Arena, { address, count }: Cells): Nulls {
  const states = arena.take(count);
  arena.heap.kernels.markCells(address, count, states);
  return nullsOfStates(arena, states, count);
}

function offsetsAt({ heap }: Arena, address: number, count: number): Int32Array {
  return new Int32Array(heap.copyOut(address, (count + 1) * 4).buffer);
}

function fixedColumn(type: PrimitiveType, cells: Cells, parser: CellParser): Column | undefined {
  const { arena, isJson, point } = parser;
  const { kernels } = arena.heap;
  const { address, count } = cells;
  const width = widthOf(type);
  const [values, states] = [arena.take(count * width), arena.take(count)];
  if (type.kind === "boolean") kernels.parseBooleans(address, count, !isJson, values, states);
  else if (type.kind === "date") kernels.parseDates(address, count, values, states);
  else if (type.kind === "float" && width > 2) kernels.parseFloats(address, count, point, width, values, states);
  else if ("unit" in type && width === 8) {
    const kind = type.kind === "time" ? Trait.Time : type.utc ? Trait.Zoned : Trait.Timestamp;
    kernels.parseTimes(address, count, kind, DECIMALS[type.unit], values, states);
  } else if ((type.kind === "integer" && type.signed) || (type.kind === "decimal" && width === 16)) {
    const [, greatest] = rangeOf(type);
    const scale = type.kind === "decimal" ? type.scale : 0;
    kernels.parseExact(
      address,
      count,
      point,
      scale,
      greatest < GREATEST_LONG ? greatest : GREATEST_LONG,
      width,
      values,
      states,
    );
  } else return undefined;
  if (kernels.countLevel(states, count, CellState.Odd) > 0 && !parser.mend(type, cells, values, states))
    return undefined;
  const [data, size] = type.kind === "boolean" ? packed(arena, values, count) : [values, count * width];
  return { ...nullsOfStates(arena, states, count), values: arena.heap.copyOut(data, size) };
}

function stringColumn(cells: Cells, { arena, isJson, picks = false }: CellParser): Column | undefined {
  const { heap } = arena;
  const { address, count } = cells;
  const [offsets, data] = [arena.take((count + 1) * 4), arena.take(heap.kernels.measureCells(address, count))];
  if (!heap.kernels.parseStrings(address, count, isJson, picks, offsets, data)) return undefined;
  const values = heap.copyOut(data, heap.uint32(offsets + count * 4));
  return { ...nullsOfCells(arena, cells), offsets: offsetsAt(arena, offsets, count), values };
}

export function lacksAny({ heap }: Arena, cells: Cells): boolean {
  for (let row = 0; row < cells.count; row++) if (isMissing(heap, cells, row)) return true;
  return false;
}

/** `parentNulls` of the cells lie under a null struct. */
function childColumn(field: Field, cells: Cells, parser: CellParser, parentNulls: number): Column | undefined {
  if ((field.writeDefault ?? null) !== null && lacksAny(parser.arena, cells)) return undefined;
  const column = parseCells(field.type, cells, parser);
  if (!column || field.nullable) return column;
  return column.nullCount > parentNulls ? undefined : { ...column, nullCount: 0, validity: undefined };
}

function nestedColumn({ kind, children: fields }: NestedType, cells: Cells, parser: CellParser): Column | undefined {
  const { arena } = parser;
  const { kernels } = arena.heap;
  const { address, count } = cells;
  const nulls = nullsOfCells(arena, cells);
  let offsets: Int32Array | undefined;
  let inner: Cells[];
  if (kind === "struct") {
    if (count * fields.length > MOST_NESTED_CELLS) return undefined;
    const table = new CellTable(arena);
    table.prepare(fields.length, count, new Map(fields.map(({ name }, at) => [spellKey(name), at])));
    if (!kernels.splitMembers(address, count, table.split, parser.picks ?? false)) return undefined;
    inner = fields.map((_, at) => table.column(at, count));
  } else {
    const room = Math.ceil(kernels.measureCells(address, count) / 2);
    if (room > MOST_NESTED_CELLS || (kind === "map" && isNested(fields[0]!.type))) return undefined;
    const [ends, ...items] = [arena.take((count + 1) * 4), ...fields.map(() => arena.take(room * Cell.Bytes))];
    if (!kernels.splitItems(address, count, ends, kind === "map" ? items[0]! : 0, items.at(-1)!)) return undefined;
    offsets = offsetsAt(arena, ends, count);
    inner = items.map((address) => ({ address, count: offsets![count]! }));
  }
  const children = fields.map((field, at) => childColumn(field, inner[at]!, parser, offsets ? 0 : nulls.nullCount));
  return children.includes(undefined) ? undefined : { ...nulls, offsets, children: children as Column[] };
}

/** A missing cell gives a null. */
export function parseCells(type: DataType, cells: Cells, parser: CellParser): Column | undefined {
  return parser.arena.scoped(() => {
    if (isNested(type)) return parser.isJson && !type.variant ? nestedColumn(type, cells, parser) : undefined;
    if (type.kind === "string") return stringColumn(cells, parser);
    return widthOf(type) > 0 ? fixedColumn(type, cells, parser) : undefined;
  });
}

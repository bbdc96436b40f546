import { familyOf, isNested, LONG, type PrimitiveType, STRING, typeName } from "../base/data-type.ts";
import { type Field, type FieldPath, field, isSingular, leafOf, pathName, walkFields } from "../base/field.ts";
import { compareScalars, type Scalar, type Value } from "../base/scalar.ts";
import { formatScalar } from "../base/scalar-text.ts";
import { type Column, isValid } from "../columns/column.ts";
import type { Arena } from "../columns/kernels/arena.ts";
import { withArena } from "../columns/kernels/instances.ts";
import { scalarReader } from "../columns/read-value.ts";
import { convertValues, copyInColumn, toComparable } from "../columns/values.ts";
import { textCell } from "../rows/out/cells.ts";

export const COLUMN_STATS_FIELDS = [
  field("column", STRING, false),
  field("type", STRING, false),
  field("nulls", LONG, false),
  field("min", STRING),
  field("max", STRING),
];

/** As the kernel numbers them. */
const FAMILIES = { integer: 0, float: 1, bytes: 2 } as const;
const LEAST = 0;
const GREATEST = 2;

export interface Totals {
  readonly path: FieldPath;
  nulls: bigint;
  min?: Scalar;
  max?: Scalar;
}

/** Exact nulls and extremes of every field that has one value in each row. */
export class ColumnStatistics {
  readonly #fields: readonly Field[];
  readonly #totals = new Map<Field, Totals>();

  constructor(fields: readonly Field[]) {
    this.#fields = fields;
    for (const path of walkFields(fields)) if (isSingular(path)) this.#totals.set(leafOf(path), { path, nulls: 0n });
  }

  get totals(): readonly Totals[] {
    return [...this.#totals.values()];
  }

  add(columns: readonly Column[]): void {
    for (const [at, column] of columns.entries()) withArena((arena) => this.#add(this.#fields[at]!, column, 0, arena));
  }

  /** `outer` is the validity of the structs around the column, or 0. */
  #add(counted: Field, column: Column, outer: number, arena: Arena): void {
    const { heap } = arena;
    const { type } = counted;
    const { length } = column;
    const totals = this.#totals.get(counted)!;
    const validity = arena.takeBits(length);
    heap.kernels.fillBits(validity, length, column.validity !== undefined || isValid(column, 0));
    if (column.validity) heap.kernels.andBits(validity, arena.copyIn(column.validity), length);
    if (outer) heap.kernels.andBits(validity, outer, length);
    const present = heap.kernels.countBits(validity, length);
    totals.nulls += BigInt(length - present);
    if (!isNested(type)) {
      if (present > 0 && type.kind !== "geometry") this.#addExtremes(totals, type, column, validity, arena);
    } else if (type.kind === "struct" && !type.variant) {
      for (const [at, child] of type.children.entries()) this.#add(child, column.children![at]!, validity, arena);
    }
  }

  #addExtremes(totals: Totals, type: PrimitiveType, column: Column, validity: number, arena: Arena): void {
    const { data, offsets, width, count } = convertValues(copyInColumn(type, column, arena), toComparable(type), arena);
    const read = scalarReader(type, column);
    const [min, max] = [LEAST, GREATEST].map((outcome) => {
      const value = read(
        arena.heap.kernels.findExtreme(FAMILIES[familyOf(type)], data, offsets, width, validity, count, outcome),
      );
      return typeof value === "object" ? value.slice() : value;
    }) as [Scalar, Scalar];
    if (totals.min === undefined || compareScalars(min, totals.min) < 0) totals.min = min;
    if (totals.max === undefined || compareScalars(max, totals.max) > 0) totals.max = max;
  }

  rows(): Value[][] {
    return this.totals.map(({ path, nulls, min, max }) => {
      const { type } = leafOf(path);
      const bounds = [min, max].map((bound) =>
        textCell(bound === undefined ? null : formatScalar(bound, type as PrimitiveType)),
      );
      return [textCell(pathName(path)), textCell(type.kind === "struct" ? "struct" : typeName(type)), nulls, ...bounds];
    });
  }
}

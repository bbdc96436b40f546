// Plain JSON does not say what kind of number a field holds, so its column takes the kind of the first value: a long for
// `10`. No format can turn a long column into a double without rewriting it and rounding. A later number that the column
// cannot hold therefore moves to a field beside it, such as `price_double`, which evolution then gives a column.
import { converterOf, type Slot } from "./cell.ts";
import type { SinkRecord } from "./record.ts";
import { type Datum, defineSchema, perSchema, type Schema } from "./schema.ts";

/** From the row to a value: the names of fields, and null for an array's element. */
export type ValuePath = readonly (string | null)[];

/** What the column at a path holds, if it holds numbers and may be left empty. */
export type NumberSlotAt = (path: ValuePath) => Slot | undefined;

/** Gives a value's schema one spare field. */
interface Move {
  readonly schema: Schema;
  isNeeded(value: Datum): boolean;
  apply(value: Datum): Datum;
}

type Items = readonly Datum[] | null | undefined;

const SUFFIXES: Partial<Record<Schema["type"], string>> = { float64: "_double", int64: "_long", decimal: "_decimal" };

/** An integer that is too wide for a narrow integer column is left to widening. */
function isOtherKind({ type }: Schema, slot: Slot): boolean {
  if (slot.kind === "float") return type !== "float64" && slot.bytes === 8;
  if (slot.kind !== "number" || slot.scale !== 0) return false;
  return type === "float64" || (type === "decimal" && slot.greatest <= 2n ** 64n);
}

/** For a number, or arrays of them, whose column is of another kind. */
function misfitOf(
  schema: Schema,
  path: ValuePath,
  slotAt: NumberSlotAt,
): { suffix: string; rest: ValuePath; test(value: Datum): boolean } | undefined {
  if (schema.type === "array") {
    const inner = misfitOf(schema.element, [...path, null], slotAt);
    return inner && { ...inner, rest: [null, ...inner.rest], test: (items) => !!(items as Items)?.some(inner.test) };
  }
  const suffix = schema.inferred && SUFFIXES[schema.type];
  const slot = suffix && slotAt(path);
  if (!suffix || !slot || !isOtherKind(schema, slot)) return undefined;
  const convert = converterOf(schema, slot);
  return { suffix, rest: [], test: (value) => value !== null && value !== undefined && convert(value) === undefined };
}

function movesOf(schema: Schema, path: ValuePath, slotAt: NumberSlotAt): Move[] {
  if (schema.type === "array") {
    return movesOf(schema.element, [...path, null], slotAt).map((move) => ({
      schema: defineSchema({ ...schema, element: move.schema }),
      isNeeded: (items) => !!(items as Items)?.some(move.isNeeded),
      apply: (items) => items && (items as Datum[]).map(move.apply),
    }));
  }
  if (schema.type !== "struct") return [];
  const { fields } = schema;
  return fields.flatMap(({ name, schema: inner }, at): Move[] => {
    const misfit = misfitOf(inner, [...path, name], slotAt);
    if (!misfit) {
      return movesOf(inner, [...path, name], slotAt).map((move) => ({
        schema: defineSchema({ ...schema, fields: fields.with(at, { name, schema: move.schema }) }),
        isNeeded: (values) => move.isNeeded((values as Items)?.[at]),
        apply: (values) => values && (values as Datum[]).with(at, move.apply((values as Datum[])[at])),
      }));
    }
    const spare = name + misfit.suffix;
    if (fields.some((field) => field.name === spare)) return [];
    // Once the column is there, every record has the field: else n such fields could give 2^n schemas.
    const hasColumn = slotAt([...path, spare, ...misfit.rest]) !== undefined;
    const move: Move = {
      schema: defineSchema({ ...schema, fields: [...fields, { name: spare, schema: inner }] }),
      isNeeded: (values) => hasColumn || misfit.test((values as Items)?.[at]),
      apply(given) {
        const values = given as Items;
        if (!values) return values;
        return misfit.test(values[at]) ? [...values.with(at, null), values[at]] : [...values, undefined];
      },
    };
    return [move];
  });
}

/** For one state of a table's columns. It gives the record itself if all its numbers fit, and else a copy. */
export function spareColumnsFor(slotAt: NumberSlotAt): (record: SinkRecord) => SinkRecord {
  const movesFor = perSchema((schema) => movesOf(schema, [], slotAt));
  return function moved(record): SinkRecord {
    for (const { schema, isNeeded, apply } of movesFor(record.valueSchema))
      if (isNeeded(record.value)) return moved({ ...record, valueSchema: schema, value: apply(record.value) });
    return record;
  };
}

import { type DataType, isNested, type NestedType } from "../../base/data-type.ts";
import { type Field, type FieldPath, leafOf } from "../../base/field.ts";
import { constantColumn } from "../../columns/build-column.ts";
import { type Batch, type Column, isValid } from "../../columns/column.ts";
import { allBits, type Nulls, nullsOf } from "./bitmaps.ts";
import { convertPrimitive } from "./convert-primitive.ts";
import type { InputBatch, InputRequest } from "./input.ts";
import { sourcesOf } from "./match-names.ts";
import { locating, Misfit, nullInRequired, wrongType } from "./misfit.ts";
import { takeColumn } from "./take-column.ts";

function findSlot(length: number, test: (index: number) => boolean): number {
  for (let index = 0; index < length; index++) if (test(index)) return index;
  return -1;
}

/** Arrow lets a null string or list span data, which is no part of the value. */
function withEmptyNulls(type: DataType, column: Column): Column {
  const { length, offsets, nullCount } = column;
  if (!offsets || nullCount === 0) return column;
  if (findSlot(length, (at) => offsets[at] !== offsets[at + 1] && !isValid(column, at)) < 0) return column;
  const everySlot = new Int32Array(length).map((_, at) => at);
  return takeColumn(type, column, everySlot);
}

/** Runs `work` on the items of a list, and makes a misfit among them one of the list that holds it. */
export function inItems<T>(offsets: Int32Array, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof Misfit) error.index = Math.max(0, offsets.findIndex((offset) => offset > error.index) - 1);
    throw error;
  }
}

function convertChildren(from: NestedType, column: Column, path: FieldPath): Column[] {
  const { children } = leafOf(path).type as NestedType;
  if (from.kind === "struct") return convertMembers(from.children, column.children!, children, path, column);
  return inItems(column.offsets!, () =>
    children.map((child, at) => {
      const items = column.children![at]!;
      return convertColumn(from.children[at]!.type, items, [...path, child], nullsOf(items.length));
    }),
  );
}

/** `parent` has the nulls of the struct around the column. What lies under them is never looked at. */
function convertColumn(from: DataType, given: Column, path: FieldPath, parent: Nulls): Column {
  const { type: to, nullable } = leafOf(path);
  const { length } = given;
  const masked = parent.nullCount > 0 && from.kind !== "null";
  const column = withEmptyNulls(
    from,
    masked ? { ...given, ...nullsOf(length, given.validity, parent.validity) } : given,
  );
  if (!nullable && column.nullCount > parent.nullCount) {
    throw nullInRequired(
      path,
      findSlot(length, (at) => isValid(parent, at) && !isValid(column, at)),
    );
  }
  let converted: Column;
  if (!isNested(from) && !isNested(to) && from.kind !== "null") converted = convertPrimitive(from, column, path);
  else if (isNested(from) && isNested(to) && from.kind === to.kind && from.variant === to.variant) {
    converted = { ...column, children: convertChildren(from, column, path) };
  } else if (column.nullCount === length) converted = constantColumn(to, null, length);
  else {
    throw wrongType(
      path,
      from,
      findSlot(length, (at) => isValid(column, at)),
    );
  }
  return nullable ? converted : { ...converted, nullCount: 0, validity: undefined };
}

/** The column of a field that the input lacks. */
export function missingColumn(path: FieldPath, parent: Nulls): Column {
  const { type, writeDefault = null } = leafOf(path);
  return convertColumn(type, constantColumn(type, writeDefault, parent.length), path, parent);
}

function convertMembers(
  given: readonly Field[],
  columns: readonly Column[],
  fields: readonly Field[],
  parents: FieldPath,
  parent: Nulls,
  missing = missingColumn,
): Column[] {
  const names = given.map((field) => field.name);
  return sourcesOf(fields, names, parents).map((source, at) => {
    const path = [...parents, fields[at]!];
    return source < 0 ? missing(path, parent) : convertColumn(given[source]!.type, columns[source]!, path, parent);
  });
}

/** A batch of the fields `given` in the layout of `fields`. */
export function convertBatch(
  given: readonly Field[],
  { rows, columns }: Batch,
  fields: readonly Field[],
  { partial }: Partial<InputRequest>,
  locate: (row: number) => string,
): InputBatch {
  const lacking = new Set<Field>();
  const leaveOut = ([field]: FieldPath): Column => {
    lacking.add(field!);
    return constantColumn(field!.type, null, rows);
  };
  return locating(locate, () => ({
    rows,
    columns: convertMembers(given, columns, fields, [], nullsOf(rows), partial ? leaveOut : missingColumn),
    absent: partial ? fields.map((field) => (lacking.has(field) ? allBits(rows) : undefined)) : undefined,
    locate,
  }));
}

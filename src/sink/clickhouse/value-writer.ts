// Writers of RowBinary, each made once for a schema and a column's type.
import { CellMisfit } from "../model/cell.ts";
import { entriesOf, isEmpty } from "../model/entries.ts";
import type { Datum, Schema, UnionValue } from "../model/schema.ts";
import { bareTypeOf, type ColumnType, parseMember, parseType } from "./column-type.ts";
import type { RowBuffer } from "./row-buffer.ts";
import { scalarColumnOf, type TextRules } from "./scalar-column.ts";

/** Throws a `CellMisfit` for a value that does not fit, and may have written part of it by then. */
export type Write = (out: RowBuffer, value: Datum) => void;
type WritePresent = (out: RowBuffer, value: never) => void;

export interface WriterContext extends TextRules {
  readonly column: string;
  onDropped(field: string): void;
}

const NULL_VARIANT = 255;

export function holdsNull({ name }: ColumnType): boolean {
  return name === "Nullable" || name === "Variant";
}

/** Writes what a tuple's member holds when the record lacks it. */
function zeroWriter(type: ColumnType, context: WriterContext): (out: RowBuffer) => void {
  const mark = { Nullable: 1, Variant: NULL_VARIANT, Array: 0, Map: 0 }[type.name];
  if (mark !== undefined) return (out) => out.byte(mark);
  if (type.name === "Tuple") {
    const members = type.args.map((arg) => zeroWriter(parseMember(arg).type, context));
    return (out) => members.forEach((write) => void write(out));
  }
  const scalar = scalarColumnOf(type, context);
  return scalar
    ? (out) => scalar.put(out, scalar.zero)
    : (out) => refusing({ type: "null" } as Schema, type, context)(out, null);
}

function refusing(schema: Schema, type: ColumnType, { column }: WriterContext): Write {
  return (_, value) => {
    throw new CellMisfit(column, type.text, schema, value);
  };
}

/** From the narrowest to the widest. */
const FAMILIES = [/^U?Int/, /^Float/, /^Decimal/, /^(U?Int|Float|Decimal)/, /^DateTime/, /^Date/];

/** The lower, the better a Variant's member suits values whose own type is `own`. */
function rankOf(member: string, own = ""): number {
  if (member === own) return -1;
  const family = FAMILIES.findIndex((pattern) => pattern.test(member) && pattern.test(own));
  return family >= 0 ? family : FAMILIES.length + Number(member === "String");
}

/** A value goes to the nearest member that holds it. A Bool could hold the number 1, and a Date any small one. */
function variantWriter(schema: Schema, type: ColumnType, context: WriterContext): WritePresent {
  const own = bareTypeOf(schema, "", true);
  const members = type.args.map(parseType).map((member, tag) => ({
    tag,
    rank: rankOf(member.text, own),
    write: writerOf(schema, member, context),
  }));
  members.sort((left, right) => left.rank - right.rank);
  return (out, value) => {
    const start = out.length;
    for (const { tag, write } of members) {
      try {
        out.byte(tag);
        return write(out, value);
      } catch {
        out.length = start;
      }
    }
    refusing(schema, type, context)(out, value);
  };
}

function tupleWriter(schema: Schema, type: ColumnType, context: WriterContext): WritePresent | undefined {
  const members = type.args.map(parseMember);
  if (schema.type === "array") {
    const writers = members.map((member) => writerOf(schema.element, member.type, context));
    const refuse = refusing(schema, type, context);
    return (out, items: readonly Datum[]) =>
      items.length === writers.length ? writers.forEach((write, at) => void write(out, items[at])) : refuse(out, items);
  }
  if (schema.type !== "struct") return undefined;
  const parts = members.map((member, place) => {
    const at = member.name === undefined ? place : schema.fields.findIndex(({ name }) => name === member.name);
    const field = schema.fields[at];
    return { at, zero: zeroWriter(member.type, context), write: field && writerOf(field.schema, member.type, context) };
  });
  const left = [...schema.fields.keys()].filter((at) => !parts.some((part) => part.at === at));
  return (out, values: readonly Datum[]) => {
    for (const { at, zero, write } of parts) {
      if (values[at] === null || values[at] === undefined) zero(out);
      else write!(out, values[at]);
    }
    for (const at of left) if (!isEmpty(values[at])) context.onDropped(`${context.column}.${schema.fields[at]!.name}`);
  };
}

function presentWriter(schema: Schema, type: ColumnType, context: WriterContext): WritePresent | undefined {
  const inner = (from: Schema, at: number): Write => writerOf(from, parseType(type.args[at]!), context);
  if (schema.type === "union") {
    const branches = schema.branches.map((branch) => writerOf(branch.schema, type, context));
    return (out, { branch, value }: UnionValue) => branches[branch]!(out, value);
  }
  if (type.name === "Nullable") {
    const write = presentWriter(schema, parseType(type.args[0]!), context);
    if (!write) return undefined;
    return (out, value) => {
      out.byte(0);
      write(out, value);
    };
  }
  if (type.name === "Variant") return variantWriter(schema, type, context);
  if (type.name === "Tuple") return tupleWriter(schema, type, context);
  if (type.name === "Array" && schema.type === "array") {
    const [write, zero] = [inner(schema.element, 0), zeroWriter(parseType(type.args[0]!), context)];
    return (out, items: readonly Datum[]) => {
      out.varint(items.length);
      for (const item of items) {
        // An object of a `Nested` column may lack this member.
        if (item === undefined) zero(out);
        else write(out, item);
      }
    };
  }
  const entries =
    type.name === "Map" &&
    entriesOf(
      schema,
      (key) => inner(key, 0),
      (value) => inner(value, 1),
    );
  if (entries) {
    return (out, map) => {
      const all = entries(map);
      out.varint(all.length);
      for (const [writeKey, key, writeValue, value] of all) {
        writeKey(out, key);
        writeValue(out, value);
      }
    };
  }
  const scalar = scalarColumnOf(type, context);
  if (!scalar) return undefined;
  const [convert, { put }, refuse] = [scalar.convert(schema), scalar, refusing(schema, type, context)];
  return (out, value) => {
    const cell = convert(value);
    if (cell === undefined) refuse(out, value);
    else put(out, cell);
  };
}

/** A null array or map is written as an empty one. */
export function writerOf(schema: Schema, type: ColumnType, context: WriterContext): Write {
  const refuse = refusing(schema, type, context);
  const present = presentWriter(schema, type, context) ?? refuse;
  const absent = holdsNull(type) || type.name === "Array" || type.name === "Map" ? zeroWriter(type, context) : refuse;
  return (out, value) => (value === null || value === undefined ? absent(out, null) : present(out, value as never));
}

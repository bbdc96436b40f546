import { isNested, type PrimitiveType } from "../../base/data-type.ts";
import { childrenOf, type Field, type FieldPath, leafOf } from "../../base/field.ts";
import { JsonNumber } from "../../base/json.ts";
import { LakeError } from "../../base/lake-error.ts";
import { encodeVariant } from "../../files/codecs/variant-encoder.ts";
import type { ColumnBuilder } from "./column-builder.ts";
import { rangeOf, scalarOfValue } from "./exact-scalar.ts";
import { byKeys, NameIndex, unknownColumn } from "./match-names.ts";
import { cannotHold, Misfit, nullInRequired, showValue } from "./misfit.ts";
import { parseJsonValue } from "./parse-json-value.ts";

/** Checks a JavaScript value against a field and adds it to the field's column, or throws a `Misfit`. */
export type Adder = (value: unknown) => void;

/** Turns the text of a value into the spelling that `scan` has for it. */
export type Respell = (text: string, path: FieldPath) => string;

const LONGEST_ASCII_COPY = 200;

/** Whether a value is an object whose properties are its data, unlike an array, a Date or a Promise. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]" && !(value instanceof JsonNumber);
}

/** The elements of an array, a typed array or a Set. */
export function elementsOf(value: unknown): Iterable<unknown> | undefined {
  const typed = ArrayBuffer.isView(value) && Symbol.iterator in value;
  return Array.isArray(value) || typed || value instanceof Set ? (value as Iterable<unknown>) : undefined;
}

function refuse(path: FieldPath, value: unknown): never {
  const unsafe = typeof value === "number" && Number.isInteger(value) && !Number.isSafeInteger(value);
  const hint = unsafe ? "; a number this large may have been rounded, so pass a bigint or a string" : "";
  throw cannotHold(path, showValue(value) + hint);
}

function scalarAdder(path: FieldPath, type: PrimitiveType, builder: ColumnBuilder, respell?: Respell): Adder {
  const add: Adder = (value) => {
    const respelled = respell && typeof value === "string" ? respell(value, path) : value;
    builder.addScalar(scalarOfValue(respelled, type) ?? refuse(path, value));
  };
  if (type.kind === "string") {
    return (value) => {
      if (typeof value !== "string" || value.length > LONGEST_ASCII_COPY || !builder.addAscii(value)) add(value);
    };
  }
  if (type.kind === "boolean") return (value) => (typeof value === "boolean" ? builder.addScalar(+value) : add(value));
  if (type.kind !== "integer" || type.bytes < 4) return add;
  const [least, greatest] = rangeOf(type);
  const [low, high] = [Number(least), Number(greatest)];
  return (value) => {
    if (Number.isSafeInteger(value) && (value as number) >= low && (value as number) <= high) {
      builder.addInteger(value as number);
    } else if (typeof value === "bigint" && value >= least && value <= greatest) builder.addScalar(value);
    else add(value);
  };
}

/** Adds what a field holds when the input lacks it. */
export function addMissing(path: FieldPath, builder: ColumnBuilder): void {
  const { writeDefault = null, nullable } = leafOf(path);
  if (writeDefault === null && !nullable) throw nullInRequired(path);
  builder.addValue(writeDefault);
}

/** Adds the properties of an object to the columns of `fields`. One that is `undefined` counts as missing. */
export function membersAdder(
  fields: readonly Field[],
  builders: readonly ColumnBuilder[],
  parents: FieldPath,
  respell?: Respell,
  onMissing = (at: number): void => addMissing([...parents, fields[at]!], builders[at]!),
): (record: Record<string, unknown>) => void {
  const adders = fields.map((field, at) => valueAdder([...parents, field], builders[at]!, respell));
  const index = new NameIndex(fields);
  const planFor = byKeys((keys) => {
    const plan = { keys: fields.map((): string | undefined => undefined), unknown: [] as string[] };
    for (const [source, at] of index.match(keys, parents).entries()) {
      if (at < 0) plan.unknown.push(keys[source]!);
      else plan.keys[at] = keys[source];
    }
    return plan;
  });
  return (record) => {
    const { keys, unknown } = planFor(Object.keys(record));
    for (const key of unknown) if (record[key] !== undefined) throw unknownColumn(parents, key);
    for (let at = 0; at < adders.length; at++) {
      const value = keys[at] === undefined ? undefined : record[keys[at]!];
      if (value === undefined) onMissing(at);
      else adders[at]!(value);
    }
  };
}

function entriesOf(value: unknown, key: Field): Iterable<unknown> | undefined {
  if (value instanceof Map || Array.isArray(value)) return value;
  if (!isRecord(value)) return undefined;
  const entries = Object.entries(value);
  // An object's keys are text, so a key that is itself nested is spelled as JSON.
  return isNested(key.type) ? entries.map(([text, item]) => [parseJsonValue(text), item]) : entries;
}

function variantAdder(path: FieldPath, builder: ColumnBuilder): Adder {
  return (value) => {
    try {
      const encoded = encodeVariant(value);
      builder.addValue([encoded.metadata, encoded.value]);
    } catch (error) {
      throw error instanceof LakeError ? new Misfit(path, `is amiss: ${error.reason}`) : error;
    }
  };
}

function presentAdder(path: FieldPath, builder: ColumnBuilder, respell?: Respell): Adder {
  const { type } = leafOf(path);
  if (!isNested(type)) return scalarAdder(path, type, builder, respell);
  if (type.variant) return variantAdder(path, builder);
  if (type.kind === "struct") {
    const addMembers = membersAdder(type.children, builder.children, path, respell);
    return (value) => {
      addMembers(isRecord(value) ? value : refuse(path, value));
      builder.addNested();
    };
  }
  const children = childrenOf(leafOf(path));
  const [first, second] = children.map((child, at) => valueAdder([...path, child], builder.children[at]!, respell));
  return (value) => {
    for (const item of (second ? entriesOf(value, children[0]!) : elementsOf(value)) ?? refuse(path, value)) {
      if (!second) first!(item);
      else if (!Array.isArray(item) || item.length !== 2) refuse(path, value);
      else {
        first!(item[0]);
        second(item[1]);
      }
    }
    builder.addNested();
  };
}

export function valueAdder(path: FieldPath, builder: ColumnBuilder, respell?: Respell): Adder {
  const add = presentAdder(path, builder, respell);
  const { nullable } = leafOf(path);
  return (value) => {
    if (value !== null && value !== undefined) add(value);
    else if (nullable) builder.addNull();
    else throw nullInRequired(path);
  };
}

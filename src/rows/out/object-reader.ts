import { concatBytes, decodeUtf8 } from "../../base/bytes.ts";
import { type DataType, isNested, type PrimitiveType, widthOf } from "../../base/data-type.ts";
import { type Field, field } from "../../base/field.ts";
import { formatFloat } from "../../base/float.ts";
import type { Batch, Column } from "../../columns/column.ts";
import { itemsReader, numberReader, orNull, type Reader, scalarReader } from "../../columns/read-value.ts";
import { textReader } from "../../files/text/text-reader.ts";
import { variantObjectReader } from "../../files/text/variant-reader.ts";
import { printBatch } from "./print-batch.ts";

/** One row as a plain object. docs/reference/types.md lists what each type becomes. */
export type Row = Record<string, unknown>;

/** Fewer values are formatted sooner one by one, and more would make too long a string. */
const [FEWEST_PRINTED, MOST_PRINTED] = [256, 2 ** 20];

/** Prints the whole column on kernels, a value to a line. The type's text is ASCII, and never needs quotes. */
function printedReader(type: PrimitiveType, column: Column): Reader<string> {
  const { length } = column;
  if (length < FEWEST_PRINTED || length > MOST_PRINTED) return textReader(type, column);
  const format = { fields: [field("", type)], format: "csv", escapeFormulas: false } as const;
  const chunks = printBatch(format, { rows: length, columns: [column] });
  const bytes = chunks.length === 1 ? chunks[0]! : concatBytes(chunks);
  const starts = new Int32Array(length + 1);
  for (let at = 0, row = 1; at < bytes.length; at++) if (bytes[at] === 10) starts[row++] = at + 1;
  const text = decodeUtf8(bytes);
  return (index) => text.slice(starts[index], starts[index + 1]! - 1);
}

/** Rates, percentages and quantities have few values, which fit so many bits. */
const FEW_BITS = 14;

/** Formats each value once, if all are that small. */
function fewValuesReader(type: PrimitiveType, column: Column): Reader<string> | undefined {
  const [{ length, values }, step] = [column, widthOf(type) / 4];
  if (length < FEWEST_PRINTED || !values || values.byteOffset % 4 !== 0) return undefined;
  const words = new Int32Array(values.buffer, values.byteOffset, length * step);
  for (let word = 0; word < step; word++) if (bitsIn(words, word, step) >>> (word ? 0 : FEW_BITS)) return undefined;
  const [texts, read] = [new Array<string | undefined>(2 ** FEW_BITS), textReader(type, column)];
  return (index) => (texts[words[index * step]!] ??= read(index));
}

function bitsIn(words: Int32Array, first: number, step: number): number {
  let bits = 0;
  for (let at = first; at < words.length; at += step) bits |= words[at]!;
  return bits;
}

function primitiveReader(type: PrimitiveType, column: Column, json: boolean): Reader<unknown> {
  const { values = new Uint8Array() } = column;
  switch (type.kind) {
    case "boolean": {
      const read = numberReader(type, values);
      return (index) => read(index) === 1;
    }
    case "integer":
      if (type.bytes < 8) return numberReader(type, values);
      return json ? printedReader(type, column) : scalarReader(type, column);
    case "float": {
      const read = numberReader(type, values);
      if (!json) return read;
      return (index) => {
        const value = read(index);
        if (!Number.isFinite(value)) return String(value);
        return type.bytes === 4 ? Number(formatFloat(value, 4)) : value;
      };
    }
    case "binary":
    case "fixed":
    case "geometry": {
      const read = scalarReader(type, column);
      return json ? textReader(type, column) : (index) => (read(index) as Uint8Array).slice();
    }
    case "decimal":
      return fewValuesReader(type, column) ?? printedReader(type, column);
    case "time":
    case "timestamp":
    case "uuid":
      return printedReader(type, column);
    default:
      return textReader(type, column);
  }
}

type Maker = (...readers: Reader<unknown>[]) => Reader<Row>;

/** Fewer rows are read sooner than code for them is compiled, and more members gain nothing by it. */
const [COMPILED_ROWS, COMPILED_MEMBERS] = [1000, 500];
const makers = new WeakMap<readonly Field[], Maker>();
let mayCompile = true;

/** An object literal for these fields, where generating code is allowed. Each name goes in as a string literal. */
function makerOf(fields: readonly Field[]): Maker | undefined {
  if (!mayCompile || makers.has(fields)) return makers.get(fields);
  // Only as a computed key is `__proto__` an ordinary property.
  const keyOf = (name: string): string => (name === "__proto__" ? '["__proto__"]' : JSON.stringify(name));
  const members = fields.map(({ name }, at) => `${keyOf(name)}: read${at}(index)`);
  try {
    makers.set(
      fields,
      new Function(...fields.map((_, at) => `read${at}`), `return (index) => ({${members}})`) as Maker,
    );
  } catch {
    mayCompile = false;
  }
  return makers.get(fields);
}

function structReader(fields: readonly Field[], columns: readonly Column[], json: boolean): Reader<Row> {
  const names = fields.map((field) => field.name);
  const readers = fields.map((field, at) => objectReader(field.type, columns[at]!, json));
  const pays = (columns[0]?.length ?? 0) >= COMPILED_ROWS && fields.length <= COMPILED_MEMBERS;
  const maker = pays ? makerOf(fields) : undefined;
  if (maker) return maker(...readers);
  // Copying a template gives every row one shape, and makes `__proto__` an ordinary property.
  const template: Row = Object.fromEntries(names.map((name) => [name, null]));
  return (index) => {
    const row = { ...template };
    for (let at = 0; at < names.length; at++) row[names[at]!] = readers[at]!(index);
    return row;
  };
}

function objectReader(type: DataType, column: Column, json: boolean): Reader<unknown> {
  if (!isNested(type)) return orNull(column, primitiveReader(type, column, json), null);
  if (type.variant) return orNull(column, variantObjectReader(column, json), null);
  if (type.kind === "struct") return orNull(column, structReader(type.children, column.children!, json), null);
  const [first, second] = type.children.map((child, at) => objectReader(child.type, column.children![at]!, json));
  if (!second) return orNull(column, itemsReader(column, first!), null);
  const entries = itemsReader(column, (at) => [first!(at), second(at)] as const);
  if (!json) return orNull(column, (index) => new Map(entries(index)), null);
  const keyText = (key: unknown): string => (typeof key === "string" ? key : JSON.stringify(key));
  return orNull(
    column,
    (index) => Object.fromEntries(entries(index).map(([key, value]) => [keyText(key), value])),
    null,
  );
}

/** With `json`, every value survives `JSON.stringify`. */
export function rowReader(fields: readonly Field[], { columns }: Batch, json: boolean): Reader<Row> {
  return structReader(fields, columns, json);
}

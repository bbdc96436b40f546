import { encodeUtf8 } from "../../api/extension.ts";
import { isEmpty } from "../model/entries.ts";
import { badRecord, type SinkRecord } from "../model/record.ts";
import { type Datum, perSchema, type Schema } from "../model/schema.ts";
import { fieldOf, partOf } from "../transform/transform.ts";
import { parseType } from "./column-type.ts";
import { quoteName } from "./connection.ts";
import { RowBuffer } from "./row-buffer.ts";
import { type ServerColumn, TYPED_FORMAT } from "./server.ts";
import type { Settings } from "./settings.ts";
import { holdsNull, type Write, type WriterContext, writerOf } from "./value-writer.ts";

/** How one insert's rows are written. */
export interface RowFormat {
  readonly name: string;
  /** In brackets, or empty. */
  readonly columns: string;
  readonly header: Uint8Array;
  readonly settings: Settings;
  writerFor(schema: Schema): Write;
}

export interface EncodedRows {
  readonly records: readonly SinkRecord[];
  readonly bytes: Uint8Array;
  /** Where each row starts, and where the last one ends. */
  readonly starts: readonly number[];
  readonly misfits: readonly { readonly record: SinkRecord; readonly cause: unknown }[];
}

function rowWriter(
  schema: Schema,
  columns: readonly ServerColumn[],
  contextOf: (column: string) => WriterContext,
): Write {
  if (schema.type !== "struct") throw badRecord(`a row needs a record with fields, not one of type ${schema.type}`);
  const places = new Map(schema.fields.map(({ name }, at) => [name, at]));
  const cells = columns.map((column) => {
    const [at = -1, type] = [places.get(column.name), parseType(column.type)];
    places.delete(column.name);
    return {
      at,
      takesNull: holdsNull(type),
      write: at < 0 ? undefined : writerOf(schema.fields[at]!.schema, type, contextOf(column.name)),
    };
  });
  const [left, { onDropped }] = [[...places], contextOf("")];
  return (out, row) => {
    const values = row as readonly Datum[];
    for (let index = 0; index < cells.length; index++) {
      const { at, takesNull, write } = cells[index]!;
      const value = write && values[at];
      const isDefault = value === undefined || (value === null && !takesNull);
      out.byte(isDefault ? 1 : 0);
      if (!isDefault) write!(out, value);
    }
    for (const [name, at] of left) if (!isEmpty(values[at])) onDropped(name);
  };
}

/** A field that a record lacks, or a null where the column has none, takes the column's default. */
export function binaryFormat(
  columns: readonly ServerColumn[],
  isTyped: boolean,
  contextOf: (column: string) => WriterContext,
): RowFormat {
  const header = new RowBuffer();
  if (isTyped) {
    header.varint(columns.length);
    for (const key of ["name", "type"] as const) for (const column of columns) header.string(column[key]);
  }
  return {
    name: isTyped ? TYPED_FORMAT : "RowBinaryWithDefaults",
    columns: ` (${columns.map(({ name }) => quoteName(name)).join(", ")})`,
    header: header.written,
    settings: columns.some(({ type }) => /\bJSON\b/.test(type)) ? { input_format_binary_read_json_as_string: "1" } : {},
    writerFor: perSchema((schema) => rowWriter(schema, columns, contextOf)),
  };
}

export function textFormat(name: string): RowFormat {
  const writeLine: Write = (out, value) => {
    if (typeof value !== "string")
      throw badRecord("customInsertFormat needs values that are strings; use StringConverter");
    out.raw(encodeUtf8(value.endsWith("\n") ? value : `${value}\n`));
  };
  return { name, columns: "", header: new Uint8Array(), settings: {}, writerFor: () => writeLine };
}

export function encodeRows(given: readonly SinkRecord[], format: RowFormat): EncodedRows {
  const out = new RowBuffer();
  const [records, starts, misfits]: [SinkRecord[], number[], EncodedRows["misfits"][number][]] = [[], [0], []];
  for (const record of given) {
    try {
      format.writerFor(record.valueSchema)(out, record.value);
      records.push(record);
      starts.push(out.length);
    } catch (cause) {
      out.length = starts.at(-1)!;
      misfits.push({ record, cause });
    }
  }
  return { records, bytes: out.written, starts, misfits };
}

/** The rows from `from` up to `to`, in the order of these fields' values. */
export function sortedBy(rows: EncodedRows, names: readonly string[], from: number, to: number): EncodedRows {
  const keyed = rows.records.slice(from, to).map((record, at) => ({
    at: from + at,
    key: names.map((name) => (fieldOf(partOf(record, "value"), name).value ?? "") as string),
  }));
  keyed.sort(({ key: left }, { key: right }) => {
    const at = left.findIndex((value, place) => value < right[place]! || value > right[place]!);
    return at < 0 ? 0 : left[at]! < right[at]! ? -1 : 1;
  });
  const [out, starts] = [new RowBuffer(), [0]];
  for (const { at } of keyed) {
    out.raw(rows.bytes.subarray(rows.starts[at], rows.starts[at + 1]));
    starts.push(out.length);
  }
  return { records: keyed.map(({ at }) => rows.records[at]!), bytes: out.written, starts, misfits: [] };
}

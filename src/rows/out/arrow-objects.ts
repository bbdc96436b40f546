// Importing apache-arrow takes longer than a small scan, so this is loaded on first use, and leaves out its IPC half.
import { Data } from "apache-arrow/data";
import { Type } from "apache-arrow/enum";
import { RecordBatch } from "apache-arrow/recordbatch";
import { Field as ArrowField, Schema } from "apache-arrow/schema";
import { Table } from "apache-arrow/table";
import * as arrow from "apache-arrow/type";
import { widthOf } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import type { Batch, Column } from "../../columns/column.ts";
import { freeBatch } from "../../columns/free-batch.ts";
import { ARROW_TIME_UNITS, arrowChildren, arrowMetadata, widenOffsets } from "./arrow-field.ts";
import type { ScanBatch } from "./scan-batch.ts";

const SIGNED = { 1: arrow.Int8, 2: arrow.Int16, 4: arrow.Int32, 8: arrow.Int64 };
const UNSIGNED = { 1: arrow.Uint8, 2: arrow.Uint16, 4: arrow.Uint32, 8: arrow.Uint64 };
const FLOATS = { 2: arrow.Float16, 4: arrow.Float32, 8: arrow.Float64 };
const TIMES = { ms: arrow.TimeMillisecond, us: arrow.TimeMicrosecond, ns: arrow.TimeNanosecond };

function toType({ type }: Field, children: ArrowField[], largeLists: boolean): arrow.DataType {
  switch (type.kind) {
    case "boolean":
      return new arrow.Bool();
    case "integer":
      return new (type.signed ? SIGNED : UNSIGNED)[type.bytes]();
    case "float":
      return new FLOATS[type.bytes]();
    case "decimal":
      return new arrow.Decimal(type.scale, type.precision, widthOf(type) * 8);
    case "date":
      return new arrow.DateDay();
    case "time":
      return new TIMES[type.unit]();
    case "timestamp":
      return new arrow.Timestamp(ARROW_TIME_UNITS[type.unit], type.utc ? "UTC" : null);
    case "string":
      return new arrow.Utf8();
    case "binary":
    case "geometry":
      return new arrow.Binary();
    case "fixed":
    case "uuid":
      return new arrow.FixedSizeBinary(widthOf(type));
    case "struct":
      return new arrow.Struct(children);
    case "list":
      return new (largeLists ? arrow.LargeList : arrow.List)(children[0]!);
    case "map":
      return new arrow.Map_(children[0]!, false);
    default:
      return new arrow.Null();
  }
}

function toField(field: Field, largeLists: boolean): ArrowField {
  const children = arrowChildren(field).map((child) => toField(child, largeLists));
  return new ArrowField(field.name, toType(field, children, largeLists), field.nullable, arrowMetadata(field));
}

export function toSchema(fields: readonly Field[], largeLists: boolean): Schema {
  return new Schema(fields.map((field) => toField(field, largeLists)));
}

function toData(type: arrow.DataType, column: Column): Data {
  const { length, nullCount, validity, offsets, values, children = [] } = column;
  const inner = type.typeId === Type.Map ? [{ length: children[0]!.length, nullCount: 0, children }] : children;
  const childData = inner.map((child, at) => toData(type.children[at]!.type, child));
  const valueOffsets = offsets && type.typeId === Type.LargeList ? widenOffsets(offsets) : offsets;
  const data =
    values && new type.ArrayType(values.buffer, values.byteOffset, values.length / type.ArrayType.BYTES_PER_ELEMENT);
  const buffers = [valueOffsets, data, validity ?? new Uint8Array()] as unknown as Data["buffers"];
  return new Data(type, 0, length, nullCount, buffers as never, childData);
}

/** Compilers use the registered symbol where an engine has none of its own. */
const DISPOSE: symbol = Symbol.dispose ?? Symbol.for("Symbol.dispose");

function refuseReleased(): never {
  throw new LakeError("closed", "the batch has been released");
}

/** Lets the record batch's holder free `batch`, which it wraps. */
export function releasable(record: RecordBatch, batch: Batch): ScanBatch {
  let held: Batch | undefined = batch;
  const release = (): void => {
    if (held) freeBatch(held);
    held = undefined;
    Object.defineProperty(record, "data", { get: refuseReleased, configurable: true, enumerable: false });
  };
  return Object.defineProperties(record, { release: { value: release }, [DISPOSE]: { value: release } }) as ScanBatch;
}

/** Wraps the batch's buffers without copying them. */
export function toRecordBatch(schema: Schema, { rows, columns }: Batch): RecordBatch {
  const data = toData(new arrow.Struct(schema.fields), { length: rows, nullCount: 0, children: columns });
  // The constructor would merge the fields into a new schema, in time quadratic in their number.
  return Object.assign(new RecordBatch(new Schema(), undefined), { schema, data });
}

export function toTable(schema: Schema, batches: readonly RecordBatch[]): Table {
  return new Table(schema, batches as RecordBatch[]);
}

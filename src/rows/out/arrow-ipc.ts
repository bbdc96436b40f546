// Arrow's IPC stream format. It is written here because loading apache-arrow would double a small command's time.
import { Builder } from "flatbuffers";
import { concatBytes, viewOf } from "../../base/bytes.ts";
import { widthOf } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { KIB } from "../../base/limits.ts";
import type { Batch, Column } from "../../columns/column.ts";
import { ARROW_PRECISIONS, ARROW_TIME_UNITS, arrowChildren, arrowMetadata, widenOffsets } from "./arrow-field.ts";

const METADATA_V5 = 4;
const SCHEMA_MESSAGE = 1;
const RECORD_BATCH_MESSAGE = 3;
const CONTINUATION = -1;
/** Smaller buffers are joined, to spare the consumer a write for each. */
const JOIN_BELOW = 32 * KIB;
export const END_OF_STREAM = Uint8Array.of(255, 255, 255, 255, 0, 0, 0, 0);

/** Schema.fbs's union `Type`. */
const TYPE_IDS = {
  null: 1,
  unreadable: 1,
  integer: 2,
  float: 3,
  binary: 4,
  geometry: 4,
  string: 5,
  boolean: 6,
  decimal: 7,
  date: 8,
  time: 9,
  timestamp: 10,
  list: 12,
  struct: 13,
  fixed: 15,
  uuid: 15,
  map: 17,
  largeList: 21,
} as const;

type Slot = readonly [width: 1 | 2 | 4 | 8 | "offset", value: number] | undefined;

/** A table from its fields in order. Defaults are written too, so none has to be known. */
function table(builder: Builder, slots: readonly Slot[]): number {
  builder.startObject(slots.length);
  for (const [at, slot] of slots.entries()) {
    if (!slot) continue;
    const [width, value] = slot;
    if (width === "offset") builder.addFieldOffset(at, value, 0);
    else if (width === 8) builder.addFieldInt64(at, BigInt(value), -1n);
    else builder[width === 1 ? "addFieldInt8" : width === 2 ? "addFieldInt16" : "addFieldInt32"](at, value, Number.NaN);
  }
  return builder.endObject();
}

function tables(builder: Builder, offsets: readonly number[]): Slot {
  builder.startVector(4, offsets.length, 4);
  for (const offset of offsets.toReversed()) builder.addOffset(offset);
  return ["offset", builder.endVector()];
}

/** A vector of structs of two longs, as field nodes and buffers both are. */
function pairs(builder: Builder, longs: readonly number[]): Slot {
  builder.startVector(16, longs.length / 2, 8);
  for (const value of longs.toReversed()) builder.writeInt64(BigInt(value));
  return ["offset", builder.endVector()];
}

function text(builder: Builder, value: string): Slot {
  return ["offset", builder.createString(value)];
}

function typeSlots(builder: Builder, { type }: Field): Slot[] {
  switch (type.kind) {
    case "integer":
      return [
        [4, type.bytes * 8],
        [1, Number(type.signed)],
      ];
    case "float":
      return [[2, ARROW_PRECISIONS[type.bytes]]];
    case "decimal":
      return [
        [4, type.precision],
        [4, type.scale],
        [4, widthOf(type) * 8],
      ];
    case "date":
      return [[2, 0]];
    case "time":
      return [
        [2, ARROW_TIME_UNITS[type.unit]],
        [4, widthOf(type) * 8],
      ];
    case "timestamp":
      return [[2, ARROW_TIME_UNITS[type.unit]], type.utc ? text(builder, "UTC") : undefined];
    case "fixed":
    case "uuid":
      return [[4, widthOf(type)]];
    default:
      return [];
  }
}

function writeField(builder: Builder, field: Field, largeLists: boolean): number {
  const { kind } = field.type;
  const metadata = [...arrowMetadata(field)].map((entry) =>
    table(
      builder,
      entry.map((part) => text(builder, part)),
    ),
  );
  return table(builder, [
    text(builder, field.name),
    [1, Number(field.nullable)],
    [1, TYPE_IDS[kind === "list" && largeLists ? "largeList" : kind]],
    ["offset", table(builder, typeSlots(builder, field))],
    undefined,
    tables(
      builder,
      arrowChildren(field).map((child) => writeField(builder, child, largeLists)),
    ),
    metadata.length > 0 ? tables(builder, metadata) : undefined,
  ]);
}

function padded(length: number): number {
  return Math.ceil(length / 8) * 8;
}

function message(builder: Builder, type: number, header: number, bodyLength: number): Uint8Array {
  builder.finish(
    table(builder, [
      [2, METADATA_V5],
      [1, type],
      ["offset", header],
      [8, bodyLength],
    ]),
  );
  const metadata = builder.asUint8Array();
  const framed = new Uint8Array(8 + padded(metadata.length));
  viewOf(framed).setInt32(0, CONTINUATION, true);
  viewOf(framed).setInt32(4, framed.length - 8, true);
  framed.set(metadata, 8);
  return framed;
}

export function encodeSchema(fields: readonly Field[], largeLists: boolean): Uint8Array {
  const builder = new Builder();
  const list = tables(
    builder,
    fields.map((field) => writeField(builder, field, largeLists)),
  );
  return message(builder, SCHEMA_MESSAGE, table(builder, [undefined, list]), 0);
}

/** A batch's message, in chunks. The large ones are the batch's own buffers. */
export function encodeBatch(fields: readonly Field[], { rows, columns }: Batch, largeLists: boolean): Uint8Array[] {
  const nodes: number[] = [];
  const places: number[] = [];
  const body: Uint8Array[] = [];
  let bodyLength = 0;
  const addBuffer = (view: ArrayBufferView = new Uint8Array()): void => {
    const { byteLength } = view;
    places.push(bodyLength, byteLength);
    body.push(
      new Uint8Array(view.buffer, view.byteOffset, byteLength),
      new Uint8Array(padded(byteLength) - byteLength),
    );
    bodyLength += padded(byteLength);
  };
  const addColumn = (field: Field, { length, nullCount, validity, offsets, values, children = [] }: Column): void => {
    const { kind } = field.type;
    nodes.push(length, nullCount);
    if (kind !== "null") addBuffer(validity);
    if (offsets) addBuffer(kind === "list" && largeLists ? widenOffsets(offsets) : offsets);
    if (values) addBuffer(values);
    const inner = kind === "map" ? [{ length: children[0]!.length, nullCount: 0, children }] : children;
    for (const [at, child] of arrowChildren(field).entries()) addColumn(child, inner[at]!);
  };
  for (const [at, field] of fields.entries()) addColumn(field, columns[at]!);

  const builder = new Builder();
  const header = table(builder, [[8, rows], pairs(builder, nodes), pairs(builder, places)]);
  const chunks: Uint8Array[] = [];
  let small = [message(builder, RECORD_BATCH_MESSAGE, header, bodyLength)];
  for (const part of body) {
    if (part.length < JOIN_BELOW) small.push(part);
    else {
      chunks.push(concatBytes(small), part);
      small = [];
    }
  }
  return [...chunks, concatBytes(small)].filter((chunk) => chunk.length > 0);
}

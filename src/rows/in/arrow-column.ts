import type { Data, Vector } from "apache-arrow";
import { viewOf } from "../../base/bytes.ts";
import { type DataType, isNested, type PrimitiveType, typeName, widthOf } from "../../base/data-type.ts";
import { childrenOf, type FieldPath, leafOf } from "../../base/field.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { type Column, isValid } from "../../columns/column.ts";
import { withArena } from "../../columns/kernels/instances.ts";
import { numberReader, scalarReader, valueReader } from "../../columns/read-value.ts";
import { type ArrowType, ArrowTypeId } from "./arrow-schema.ts";
import { type Nulls, nullsOf, sliceBits } from "./bitmaps.ts";
import { ColumnBuilder } from "./column-builder.ts";
import { inItems } from "./convert-batch.ts";
import { rangeOf } from "./exact-scalar.ts";
import { Misfit } from "./misfit.ts";
import { copyBytes, takeColumn } from "./take-column.ts";

const VIEW_BYTES = 16;
const INLINE_BYTES = 12;
const MILLISECONDS_PER_DAY = 86_400_000n;

const damaged = (path: FieldPath): Misfit => new Misfit(path, "has Arrow buffers that do not match its length");
const typeOf = (data: Data): ArrowType => data.type as unknown as ArrowType;
const isView = ({ typeId }: ArrowType): boolean => typeId === ArrowTypeId.Utf8View || typeId === ArrowTypeId.BinaryView;

function bytesOf(buffer: ArrayBufferView | undefined, start: number, length: number, path: FieldPath): Uint8Array {
  if (length === 0) return new Uint8Array();
  if (!buffer || !(start >= 0 && length > 0 && start + length <= buffer.byteLength)) throw damaged(path);
  return new Uint8Array(buffer.buffer, buffer.byteOffset + start, length);
}

/** Slicing a `Data` cuts its other buffers, but leaves bitmaps whole and counts in `offset`. */
function bitsOf(data: Data, bits: Uint8Array, start: number, length: number, path: FieldPath): Uint8Array {
  const first = data.offset + start;
  return sliceBits(bytesOf(bits, 0, Math.ceil((first + length) / 8), path), first, length);
}

/** Which items, or bytes, the slots from `start` on span. */
function spanOf(data: Data, start: number, length: number): [first: number, count: number] {
  const { typeId, listSize } = typeOf(data);
  if (typeId === ArrowTypeId.FixedSizeList) return [start * listSize, length * listSize];
  if (!data.valueOffsets) return [start, length];
  const first = Number(data.valueOffsets[start]);
  return length === 0 ? [0, 0] : [first, Number(data.valueOffsets[start + length]) - first];
}

function offsetsOf(data: Data, start: number, length: number, path: FieldPath): Int32Array {
  const { typeId, listSize } = typeOf(data);
  if (typeId === ArrowTypeId.FixedSizeList || length === 0) {
    return new Int32Array(length + 1).map((_, at) => at && at * listSize);
  }
  const width = data.valueOffsets.BYTES_PER_ELEMENT;
  const given = bytesOf(data.valueOffsets, start * width, (length + 1) * width, path);
  return withArena((arena) => {
    const at = arena.copyIn(given);
    if (!arena.heap.kernels.narrowOffsets(at, width, length)) throw damaged(path);
    const offsets = data.valueOffsets;
    if (offsets instanceof Int32Array && offsets[start] === 0) return offsets.subarray(start, start + length + 1);
    return new Int32Array(arena.heap.copyOut(at, (length + 1) * 4).buffer);
  });
}

function viewColumn(data: Data, start: number, nulls: Nulls, path: FieldPath): Column {
  const { length } = nulls;
  const views = bytesOf(data.values, start * VIEW_BYTES, length * VIEW_BYTES, path);
  const words = viewOf(views);
  const offsets = new Int32Array(length + 1);
  for (let at = 0, total = 0; at < length; at++) {
    if (isValid(nulls, at)) total += words.getUint32(at * VIEW_BYTES, true);
    if (total > LIMITS.rowBytes) checkLimit("the size of one row", total, LIMITS.rowBytes);
    offsets[at + 1] = total;
  }
  const values = new Uint8Array(offsets[length]!);
  for (let at = 0; at < length; at++) {
    const size = offsets[at + 1]! - offsets[at]!;
    const inline = size <= INLINE_BYTES;
    const buffer = inline ? views : data.variadicBuffers[words.getUint32(at * VIEW_BYTES + 8, true)];
    const from = inline ? at * VIEW_BYTES + 4 : words.getUint32(at * VIEW_BYTES + 12, true);
    if (!buffer || from + size > buffer.length) throw damaged(path);
    copyBytes(buffer, from, size, values, offsets[at]!);
  }
  return { ...nulls, offsets, values };
}

const dictionaries = new WeakMap<Vector, Column>();

function dictionaryOf(vector: Vector, path: FieldPath): Column {
  const known = dictionaries.get(vector);
  if (known) return known;
  const { type } = leafOf(path);
  const chunks = vector.data.map((chunk) => arrowColumn(chunk, 0, chunk.length, path));
  const builder = new ColumnBuilder(type, true);
  for (const chunk of chunks.length > 1 ? chunks : []) {
    const read = valueReader(type, chunk);
    for (let at = 0; at < chunk.length; at++) builder.addValue(read(at));
  }
  const column = chunks.length === 1 ? chunks[0]! : builder.finish();
  dictionaries.set(vector, column);
  return column;
}

function nullsOfData(data: Data, start: number, length: number, path: FieldPath): Nulls {
  const some = data.nullBitmap?.length > 0 && data.nullCount !== 0;
  return nullsOf(length, some ? bitsOf(data, data.nullBitmap, start, length, path) : undefined);
}

/** Places in the dictionary, and -1 for nulls. */
function indexesOf(data: Data, start: number, length: number, path: FieldPath): Int32Array {
  const { bitWidth, isSigned } = typeOf(data).indices;
  const type = { kind: "integer", bytes: bitWidth / 8, signed: isSigned } as PrimitiveType;
  const values = bytesOf(data.values, start * widthOf(type), length * widthOf(type), path);
  const nulls = nullsOfData(data, start, length, path);
  const read = bitWidth > 32 ? scalarReader(type, { ...nulls, values }) : numberReader(type, values);
  const entries = data.dictionary?.length ?? 0;
  return new Int32Array(length).map((_, at) => {
    if (!isValid(nulls, at)) return -1;
    const index = Number(read(at));
    if (index < 0 || index >= entries) throw new Misfit(path, "has an index outside its dictionary", at);
    return index;
  });
}

/** Arrow has more widths and units than lakekit: seconds, dates in milliseconds, and four widths of decimal. */
function fixedColumn(data: Data, start: number, nulls: Nulls, path: FieldPath): Column {
  const type = leafOf(path).type as PrimitiveType;
  const { unit, bitWidth = 128 } = typeOf(data);
  const inMilliseconds = type.kind === "date" && unit !== 0;
  const inSeconds = "unit" in type && unit === 0;
  const width = type.kind === "decimal" ? bitWidth / 8 : inMilliseconds ? 8 : widthOf(type);
  const values = bytesOf(data.values, start * width, nulls.length * width, path);
  if (width === widthOf(type) && !inSeconds) return { ...nulls, values };
  const read = scalarReader({ kind: "integer", bytes: width as 8, signed: true }, { ...nulls, values });
  const [least, greatest] = rangeOf(type);
  const [factor, divisor] = [inSeconds ? 1000n : 1n, inMilliseconds ? MILLISECONDS_PER_DAY : 1n];
  const builder = new ColumnBuilder(type, true);
  for (let at = 0; at < nulls.length; at++) {
    const stored = isValid(nulls, at) ? (read(at) as bigint) : 0n;
    const value = (stored * factor) / divisor;
    if (stored % divisor !== 0n || value < least || value > greatest) {
      throw new Misfit(path, `holds ${stored}, which as ${data.type} is not a valid ${typeName(type)}`, at);
    }
    builder.addScalar(value);
  }
  return { ...builder.finish(), ...nulls };
}

/** The `Data` of each child of the type. */
function childrenOfData(data: Data, type: DataType): readonly Data[] {
  return type.kind === "map" ? data.children[0]!.children : data.children;
}

/** Slots of Arrow data as a column of the field at `path`, which `fieldsOfSchema` gave. Values are not copied. */
export function arrowColumn(data: Data, start: number, length: number, path: FieldPath): Column {
  const { type } = leafOf(path);
  if (type.kind === "null") return { length, nullCount: length };
  if (!(start >= 0 && length >= 0 && start + length <= data.length)) throw damaged(path);
  if (data.type.typeId === ArrowTypeId.Dictionary) {
    return takeColumn(type, dictionaryOf(data.dictionary!, path), indexesOf(data, start, length, path));
  }
  const nulls = nullsOfData(data, start, length, path);
  if (isView(typeOf(data))) return viewColumn(data, start, nulls, path);
  if (type.kind === "boolean") return { ...nulls, values: bitsOf(data, data.values, start, length, path) };
  if (!isNested(type) && widthOf(type) > 0) return fixedColumn(data, start, nulls, path);
  const [first, count] = spanOf(data, start, length);
  const children = (): Column[] =>
    childrenOf(leafOf(path)).map((child, at) =>
      arrowColumn(childrenOfData(data, type)[at]!, first, count, [...path, child]),
    );
  if (type.kind === "struct") return { ...nulls, children: children() };
  const offsets = offsetsOf(data, start, length, path);
  if (isNested(type)) return { ...nulls, offsets, children: inItems(offsets, children) };
  return { ...nulls, offsets, values: bytesOf(data.values, first, count, path) };
}

/** About how many bytes `arrowColumn` would give. */
export function arrowSize(data: Data, start: number, length: number, path: FieldPath): number {
  const { type } = leafOf(path);
  if (!isNested(type) && (widthOf(type) > 0 || type.kind === "null")) return length * widthOf(type);
  let size = length * 4;
  if (data.type.typeId === ArrowTypeId.Dictionary) {
    const { offsets } = dictionaryOf(data.dictionary!, path);
    for (const index of offsets ? indexesOf(data, start, length, path) : []) {
      if (index >= 0) size += offsets![index + 1]! - offsets![index]!;
    }
  } else if (isView(typeOf(data))) {
    const words = viewOf(bytesOf(data.values, start * VIEW_BYTES, length * VIEW_BYTES, path));
    for (let at = 0; at < length; at++) size += words.getUint32(at * VIEW_BYTES, true);
  } else {
    const [first, count] = spanOf(data, start, length);
    if (!isNested(type)) return size + count;
    for (const [at, child] of type.children.entries()) {
      size += arrowSize(childrenOfData(data, type)[at]!, first, count, [...path, child]);
    }
  }
  return size;
}

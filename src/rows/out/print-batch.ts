import { encodeUtf8 } from "../../base/bytes.ts";
import { type DataType, isNested, widthOf } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { MIB } from "../../base/limits.ts";
import type { Batch, Column } from "../../columns/column.ts";
import { freeBatch } from "../../columns/free-batch.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import { withArena } from "../../columns/kernels/instances.ts";
import { Print, PrintNode } from "../../columns/kernels/print-node.ts";
import type { Reader } from "../../columns/read-value.ts";
import type { Reply } from "../../engine/scheduler/channel.ts";
import { csvReader, jsonReader } from "../../files/text/cell-text.ts";

const CHUNK_BYTES = MIB / 2;
const SLOT_BYTES = 32;
const DECIMALS = { ms: 3, us: 6, ns: 9 } as const;
const KINDS: Partial<Record<DataType["kind"], Print>> = {
  null: Print.Null,
  boolean: Print.Boolean,
  string: Print.String,
  binary: Print.Hex,
  fixed: Print.Hex,
  geometry: Print.Hex,
  uuid: Print.Uuid,
  date: Print.Date,
  time: Print.Time,
  list: Print.List,
};

export interface TextFormat {
  readonly fields: readonly Field[];
  readonly format: "csv" | "jsonl";
  readonly escapeFormulas: boolean;
}

export interface PrintRequest {
  readonly print: TextFormat;
  readonly batch: Batch;
}

function kindOf(type: DataType): Print {
  switch (type.kind) {
    case "integer":
      return type.signed ? Print.Signed : Print.Unsigned;
    case "decimal":
      return type.precision <= 38 && type.scale >= 0 && type.scale <= 38 ? Print.Signed : Print.Ready;
    case "float":
      return type.bytes > 2 ? Print.Slots : Print.Ready;
    case "timestamp":
      return type.utc ? Print.Zoned : Print.Timestamp;
    case "struct":
      return type.variant ? Print.Ready : Print.Struct;
    case "map": {
      // Such a key may or may not be in quotes already.
      const key = type.children[0]!.type;
      return isNested(key) || [Print.Slots, Print.Ready].includes(kindOf(key)) ? Print.Ready : Print.Map;
    }
    default:
      return KINDS[type.kind] ?? Print.Ready;
  }
}

function copyInOffsets(offsets: Int32Array, arena: Arena): number {
  return arena.copyIn(new Uint8Array(offsets.buffer, offsets.byteOffset, offsets.byteLength));
}

function readyText(length: number, read: Reader<string>, arena: Arena): [offsets: number, values: number] {
  const offsets = new Int32Array(length + 1);
  const region = arena.region();
  for (let index = 0; index < length; index++) {
    const [text, start] = [encodeUtf8(read(index)), offsets[index]!];
    offsets[index + 1] = start + text.length;
    const address = region.reserve(start + text.length, start);
    arena.heap.bytes.set(text, address + start);
  }
  return [copyInOffsets(offsets, arena), region.address];
}

function floatSlots({ length, values }: Column, width: number, read: Reader<string>, arena: Arena): number {
  const { heap } = arena;
  const slots = arena.take(length * SLOT_BYTES);
  if (heap.kernels.printFloats(arena.copyIn(values!), width, length, slots) === 0) return slots;
  for (let index = 0, at = slots; index < length; index++, at += SLOT_BYTES) {
    if (heap.bytes[at + SLOT_BYTES - 1] !== 0) continue;
    const text = read(index);
    for (let place = 0; place < text.length; place++) heap.bytes[at + place] = text.charCodeAt(place);
    heap.bytes[at + SLOT_BYTES - 1] = text.length;
  }
  return slots;
}

type ReaderOf = (type: DataType, column: Column) => Reader<string>;

/** Puts the column in the heap, and describes it at `node`. `readerOf` prints what kernels cannot. */
function describe(
  node: number,
  type: DataType,
  column: Column,
  arena: Arena,
  readerOf: ReaderOf,
  inner: ReaderOf = jsonReader,
): void {
  const set = (word: PrintNode, value: number, at = node): void => arena.heap.setUint32(at + word, value);
  const kind = column.nullCount === column.length ? Print.Null : kindOf(type);
  set(PrintNode.Kind, kind);
  if (kind === Print.Null) return;
  if (column.validity) set(PrintNode.Validity, arena.copyIn(column.validity));
  if (kind === Print.Ready) {
    const [offsets, values] = readyText(column.length, readerOf(type, column), arena);
    set(PrintNode.Offsets, offsets);
    set(PrintNode.Values, values);
    return;
  }
  if (column.offsets) set(PrintNode.Offsets, copyInOffsets(column.offsets, arena));
  if (!isNested(type)) {
    const isFloat = kind === Print.Slots;
    set(
      PrintNode.Values,
      isFloat ? floatSlots(column, widthOf(type), readerOf(type, column), arena) : arena.copyIn(column.values!),
    );
    set(PrintNode.Width, isFloat ? SLOT_BYTES : widthOf(type));
    set(PrintNode.Scale, "unit" in type ? DECIMALS[type.unit] : "scale" in type ? type.scale : 0);
    return;
  }
  const first = takeNodes(type.children.length, arena);
  set(PrintNode.Children, first);
  set(PrintNode.ChildCount, type.children.length);
  for (const [at, child] of type.children.entries()) {
    const prefix = encodeUtf8(`${at > 0 ? "," : ""}${JSON.stringify(child.name)}:`);
    const address = first + at * PrintNode.Bytes;
    set(PrintNode.Prefix, arena.copyIn(prefix), address);
    set(PrintNode.PrefixLength, prefix.length, address);
    describe(address, child.type, column.children![at]!, arena, inner);
  }
}

function takeNodes(count: number, arena: Arena): number {
  const address = arena.take(count * PrintNode.Bytes);
  arena.heap.at(address, count * PrintNode.Bytes).fill(0);
  return address;
}

/** The rows as text, in chunks that end with a line. */
export function printBatch(
  { fields, format, escapeFormulas }: TextFormat,
  { rows, columns }: Batch,
): Uint8Array<ArrayBuffer>[] {
  return withArena((arena) => {
    const { heap } = arena;
    const root = takeNodes(1, arena);
    const cells: ReaderOf = format === "csv" ? (type, column) => csvReader(type, column, escapeFormulas) : jsonReader;
    describe(
      root,
      { kind: "struct", children: fields },
      { length: rows, nullCount: 0, children: columns },
      arena,
      jsonReader,
      cells,
    );
    const chunks: Uint8Array<ArrayBuffer>[] = [];
    const output = arena.region();
    for (let row = 0, size = CHUNK_BYTES; row < rows; ) {
      const to = output.reserve(size);
      const next = heap.kernels.printRows(root, row, rows, format === "csv", escapeFormulas, to, size);
      if (next > row) chunks.push(heap.copyOut(to, heap.kernels.cursor() - to));
      else size *= 2;
      row = next;
    }
    return chunks;
  });
}

/** A worker's side. */
export function servePrinting({ print, batch }: PrintRequest): Reply {
  const chunks = printBatch(print, batch);
  freeBatch(batch);
  return { value: chunks, transfer: chunks.map((chunk) => chunk.buffer) };
}

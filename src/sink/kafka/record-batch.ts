// Kafka's record batches (format 2), read without a copy or a BigInt for each record.

import {
  ByteCursor,
  concatBytes,
  corrupt,
  decodeUtf8,
  decompressBytes,
  hasMagic,
  MIB,
  unsupported,
  viewOf,
} from "../../api/extension.ts";
import type { Header, Message, TopicPartition } from "../model/record.ts";
import { asBuffer } from "../node.ts";
import { kafka } from "./client.ts";

const AT = {
  length: 8,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastDelta: 23,
  firstTime: 27,
  lastTime: 35,
  producer: 43,
  count: 57,
  records: 61,
};
const [CODEC_MASK, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL] = [7, 8, 16, 32];
const CODECS = [undefined, "gzip", "snappy", "lz4-frame", "zstd"] as const;
const MOST_BATCH_BYTES = 256 * MIB;
const XERIAL_HEADER = 16;
const NO_HEADERS: readonly Header[] = [];

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: number;
}

export interface RawBatch {
  readonly nextOffset: number;
  /** `undefined` for a transaction's marker, and for records that were aborted. */
  readonly bytes: Uint8Array | undefined;
}

/** Cuts a fetch into batches. A broker may end it with part of one. */
export function splitBatches(bytes: Uint8Array, aborted: readonly AbortedTransaction[]): RawBatch[] {
  const view = viewOf(bytes);
  const batches: RawBatch[] = [];
  const coming = aborted.toSorted((left, right) => right.firstOffset - left.firstOffset);
  const aborting = new Set<bigint>();
  for (let at = 0; at + AT.magic < bytes.length; ) {
    const end = at + AT.length + 4 + view.getUint32(at + AT.length);
    if (end > bytes.length) break;
    if (bytes[at + AT.magic] !== 2) throw unsupported("the topic has records in the format of Kafka before 0.11");
    if (end < at + AT.records) throw corrupt("a batch of records is shorter than its header");
    const nextOffset = Number(view.getBigInt64(at)) + view.getInt32(at + AT.lastDelta) + 1;
    const [attributes, producer] = [view.getInt16(at + AT.attributes), view.getBigInt64(at + AT.producer)];
    while (coming.length > 0 && coming.at(-1)!.firstOffset < nextOffset) aborting.add(coming.pop()!.producerId);
    if (attributes & CONTROL) aborting.delete(producer);
    const isSkipped = attributes & CONTROL || (attributes & TRANSACTIONAL && aborting.has(producer));
    batches.push({ nextOffset, bytes: isSkipped ? undefined : bytes.subarray(at, end) });
    at = end;
  }
  return batches;
}

/** Java's producer frames Snappy in blocks, and others do not. */
function decompressRecords(codec: number, bytes: Uint8Array): Uint8Array {
  const name = CODECS[codec];
  if (codec === 0) return bytes;
  if (!name) throw unsupported(`a batch of records has the unknown compression ${codec}`);
  if (name !== "snappy" || !hasMagic(bytes, 0, "\x82SNAPPY\0"))
    return decompressBytes(name, bytes, MOST_BATCH_BYTES, "a batch of records");
  const blocks: Uint8Array[] = [];
  const cursor = new ByteCursor(bytes, XERIAL_HEADER);
  for (let room = MOST_BATCH_BYTES; cursor.remaining > 0; room -= blocks.at(-1)!.length)
    blocks.push(decompressBytes(name, cursor.take(viewOf(cursor.take(4)).getUint32(0)), room, "a batch of records"));
  return concatBytes(blocks);
}

function readBytes(cursor: ByteCursor): Uint8Array | null {
  const length = cursor.integer();
  return length < 0 ? null : cursor.take(length);
}

function readHeaders(cursor: ByteCursor): readonly Header[] {
  const count = cursor.integer();
  if (count <= 0) return NO_HEADERS;
  const headers: Header[] = [];
  while (headers.length < count)
    headers.push({ name: decodeUtf8(cursor.take(cursor.integer())), value: readBytes(cursor) });
  return headers;
}

/** Adds the batch's messages from the offset `from` on, and returns its size once decompressed. */
export function readMessages(
  batch: Uint8Array,
  { topic, partition }: TopicPartition,
  from: number,
  messages: Message[],
): number {
  const view = viewOf(batch);
  const [base, attributes] = [Number(view.getBigInt64(0)), view.getInt16(AT.attributes)];
  if (kafka.crc32c(asBuffer(batch.subarray(AT.attributes))) >>> 0 !== view.getUint32(AT.crc))
    throw corrupt(`the records at offset ${base} of ${topic}-${partition} fail their checksum`);
  const isAppendTime = (attributes & LOG_APPEND_TIME) !== 0;
  const time = Number(view.getBigInt64(isAppendTime ? AT.lastTime : AT.firstTime));
  const cursor = new ByteCursor(decompressRecords(attributes & CODEC_MASK, batch.subarray(AT.records)));
  for (let left = view.getInt32(AT.count); left > 0; left--) {
    cursor.integer();
    cursor.byte();
    const delay = Number(cursor.zigzag());
    const offset = base + cursor.integer();
    const timestamp = isAppendTime ? time : time + delay;
    const message = {
      topic,
      partition,
      offset,
      timestamp,
      key: readBytes(cursor),
      value: readBytes(cursor),
      headers: readHeaders(cursor),
    };
    if (offset >= from) messages.push(message);
  }
  return cursor.bytes.length;
}

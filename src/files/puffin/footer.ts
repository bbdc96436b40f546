// Iceberg's Puffin files, which hold deletion vectors and statistics as blobs. See the Puffin specification.
import { hasMagic, viewOf } from "../../base/bytes.ts";
import { parseJson } from "../../base/json.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";
import { checkLimit, KIB, LIMITS } from "../../base/limits.ts";
import { asArray, asInteger, asLong, asObject, asObjects, asString, asStrings, optional } from "../../base/shape.ts";
import { decompressBytes } from "../codecs/compression.ts";

export const PUFFIN_MAGIC = "PFA1";
export const DELETION_VECTOR = "deletion-vector-v1";
const MAGIC_BYTES = 4;
/** The payload's size, the flags and the magic. */
const TRAILER_BYTES = 12;
const COMPRESSED = 1;
const TAIL_GUESS = 16 * KIB;

export type ReadRange = (offset: number, length: number) => Promise<Uint8Array>;

export interface Blob {
  readonly type: string;
  readonly fields: readonly number[];
  readonly snapshotId: bigint;
  readonly sequenceNumber: bigint;
  readonly offset: bigint;
  readonly length: bigint;
  readonly compression: string | undefined;
  readonly properties: ReadonlyMap<string, string>;
}

export interface PuffinFooter {
  readonly blobs: readonly Blob[];
  /** Where the blobs end and the footer starts. */
  readonly start: number;
}

function parseBlobs(payload: Uint8Array): Blob[] {
  const footer = asObject(parseJson(payload, "the Puffin footer"), "the Puffin footer");
  return asObjects(footer.blobs, "the footer's list of blobs").map((blob) => ({
    type: asString(blob.type, "a blob's type in the footer"),
    fields: asArray(blob.fields, "a blob's fields in the footer").map((id) =>
      asInteger(id, "a blob's field id in the footer"),
    ),
    snapshotId: asLong(blob["snapshot-id"], "a blob's snapshot-id in the footer"),
    sequenceNumber: asLong(blob["sequence-number"], "a blob's sequence-number in the footer"),
    offset: asLong(blob.offset, "a blob's offset in the footer"),
    length: asLong(blob.length, "a blob's length in the footer"),
    compression: optional(asString, blob["compression-codec"], "a blob's compression-codec in the footer"),
    properties: asStrings(blob.properties, "a blob's properties in the footer"),
  }));
}

/** The caller has checked the magic at the start of the file. */
export async function readPuffinFooter(size: number, read: ReadRange): Promise<PuffinFooter> {
  if (size < MAGIC_BYTES * 2 + TRAILER_BYTES)
    throw corrupt(`the Puffin file is truncated: ${size} bytes are too short for a footer`);
  const tail = await read(Math.max(0, size - TAIL_GUESS), Math.min(size, TAIL_GUESS));
  if (!hasMagic(tail, tail.length - MAGIC_BYTES, PUFFIN_MAGIC)) {
    throw corrupt("the Puffin file does not end with its magic, so its footer is damaged or it is truncated");
  }
  const length = viewOf(tail).getInt32(tail.length - TRAILER_BYTES, true);
  const flags = viewOf(tail).getUint32(tail.length - TRAILER_BYTES + 4, true);
  if (flags & ~COMPRESSED) throw unsupported(`the Puffin footer has unknown flags (${flags})`);
  checkLimit("the size of the Puffin footer", length, LIMITS.puffinFooterBytes);
  const start = size - TRAILER_BYTES - length - MAGIC_BYTES;
  if (start < MAGIC_BYTES) throw corrupt(`the size of the Puffin footer, ${length}, is more than the file holds`);
  const inTail = start - (size - tail.length);
  const footer = inTail >= 0 ? tail.subarray(inTail, -TRAILER_BYTES) : await read(start, length + MAGIC_BYTES);
  if (!hasMagic(footer, 0, PUFFIN_MAGIC)) throw corrupt("the Puffin footer does not start with its magic");
  const stored = footer.subarray(MAGIC_BYTES);
  const payload = flags ? decompressBytes("lz4-frame", stored, LIMITS.puffinFooterBytes, "the Puffin footer") : stored;
  return { blobs: parseBlobs(payload), start };
}

export interface VectorBlob {
  readonly offset: number;
  readonly length: number;
  readonly referencedFile: string;
  readonly cardinality: number;
}

/** What the footer says of a deletion vector, checked. */
export function describeVector(blob: Blob, footer: PuffinFooter): VectorBlob {
  const [offset, length] = [Number(blob.offset), Number(blob.length)];
  const referencedFile = blob.properties.get("referenced-data-file");
  const cardinality = blob.properties.get("cardinality") ?? "";
  checkLimit("the length of a deletion vector", length, LIMITS.blobBytes);
  if (offset < MAGIC_BYTES || offset + length > footer.start) {
    throw corrupt(`a deletion vector at offset ${blob.offset} with length ${length} lies outside the file's blobs`);
  }
  if (blob.compression !== undefined) throw corrupt("a deletion vector is marked as compressed, which it may not be");
  if (referencedFile === undefined) throw corrupt("a deletion vector lacks the property referenced-data-file");
  if (!/^\d{1,19}$/.test(cardinality)) throw corrupt("a deletion vector lacks a valid property cardinality");
  return { offset, length, referencedFile, cardinality: Number(cardinality) };
}

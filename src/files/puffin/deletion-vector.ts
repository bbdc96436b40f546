// The frame that Iceberg and Delta both store a deletion vector in: length, magic, bitmap, CRC-32.

import { concatBytes, hasMagic, viewOf } from "../../base/bytes.ts";
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS, MIB } from "../../base/limits.ts";
import { crc32 } from "../codecs/checksum.ts";
import { RoaringBitmap } from "../codecs/roaring.ts";
import type { ReadRange } from "./footer.ts";

const MAGIC = "\xd1\xd3\x39\x64";
/** The length before the magic, and the checksum behind the bitmap. */
export const FRAME_BYTES = 8;
/** A longer vector's length and magic are read and checked first, before memory is taken for the rest. */
const ONE_READ_BYTES = MIB;

function checkMagic(bytes: Uint8Array, at: number): void {
  if (!hasMagic(bytes, at, MAGIC)) throw corrupt("a deletion vector does not start with its magic bytes");
}

/** Decodes the magic and the bitmap, which is all that an inline vector has. */
export function decodeVector(bytes: Uint8Array, cardinality: number): RoaringBitmap {
  checkMagic(bytes, 0);
  const bitmap = new RoaringBitmap(bytes.slice(MAGIC.length));
  if (bitmap.cardinality !== cardinality) {
    throw corrupt(
      `a deletion vector's cardinality is recorded as ${cardinality}, but it holds ${bitmap.cardinality} rows`,
    );
  }
  return bitmap;
}

export async function readVector(
  { offset, length, cardinality }: { readonly offset: number; readonly length: number; readonly cardinality: number },
  fileSize: number,
  read: ReadRange,
): Promise<RoaringBitmap> {
  checkLimit("the length of a deletion vector", length, LIMITS.blobBytes);
  if (length < FRAME_BYTES + MAGIC.length) throw corrupt(`a length of ${length} is too short for a deletion vector`);
  if (offset < 0 || offset + length > fileSize) {
    throw corrupt(
      `a deletion vector at offset ${offset} with length ${length} runs past the end of the file, which may be truncated`,
    );
  }
  const head = await read(offset, length <= ONE_READ_BYTES ? length : FRAME_BYTES);
  const declared = viewOf(head).getUint32(0);
  if (declared !== length - FRAME_BYTES) {
    throw corrupt(`a deletion vector gives its length as ${declared}, but ${length - FRAME_BYTES} is recorded for it`);
  }
  checkMagic(head, 4);
  const frame = head.length === length ? head : await read(offset, length);
  const content = frame.subarray(4, -4);
  if (crc32(content) !== viewOf(frame).getInt32(length - 4)) throw corrupt("a deletion vector fails its CRC checksum");
  return decodeVector(content, cardinality);
}

/** The inverse of `decodeVector`. */
export function encodeVector(bitmap: RoaringBitmap): Uint8Array {
  return concatBytes([Uint8Array.from(MAGIC, (character) => character.charCodeAt(0)), bitmap.toBytes()]);
}

export function frameVector(bitmap: RoaringBitmap): Uint8Array {
  const content = encodeVector(bitmap);
  const frame = new Uint8Array(content.length + FRAME_BYTES);
  viewOf(frame).setUint32(0, content.length);
  frame.set(content, 4);
  viewOf(frame).setInt32(frame.length - 4, crc32(content));
  return frame;
}

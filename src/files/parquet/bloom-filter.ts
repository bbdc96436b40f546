import { littleEndianBytes, viewOf } from "../../base/bytes.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { Scalar } from "../../base/scalar.ts";
import { scalarBytes } from "../../columns/build-column.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import { ByteCursor } from "../codecs/byte-cursor.ts";
import type { Decoding } from "../reader/decoding.ts";
import type { LeafNode } from "../reader/file-node.ts";
import { PhysicalType } from "../reader/physical-type.ts";
import { type Chunk, checkRange, type ParquetFile } from "./footer.ts";
import { bloomFilterHeader } from "./format.ts";

const HEADER_GUESS = 64;
const BLOCK_BYTES = 32;
const SALTS = [0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31];
/** For up to this many values, reading their blocks alone beats reading the whole filter. */
const FEW_VALUES = 4;

/** The bytes that a writer hashed for this value, if there is only one way to store it. */
function storedBytes(value: Scalar, { physical, type, width }: LeafNode): Uint8Array | undefined {
  if (physical === PhysicalType.BOOLEAN || physical === PhysicalType.INT96) return undefined;
  if (typeof value === "number") return value === 0 || width === 2 ? undefined : scalarBytes(value, type);
  if (typeof value !== "bigint") return value;
  if (physical === PhysicalType.BYTE_ARRAY) return undefined;
  const bytes = littleEndianBytes(value, width);
  return physical === PhysicalType.FIXED_LEN_BYTE_ARRAY ? bytes.reverse() : bytes;
}

/** False if the chunk's split-block bloom filter proves that it holds none of `values`, which are in the file's type. */
export function* bloomMayContain(
  file: ParquetFile,
  chunk: Chunk,
  values: readonly Scalar[],
  arena: Arena,
): Decoding<boolean> {
  const start = chunk.meta.bloomFilterOffset;
  if (!start) return true;
  const keys = values.map((value) => storedBytes(value, chunk.leaf));
  if (keys.includes(undefined)) return true;
  const what = "a bloom filter";
  const cursor = new ByteCursor(
    yield checkRange(file, { offset: start, length: Math.min(HEADER_GUESS, file.size - start) }, what),
  );
  const { numBytes, algorithm, hash, compression } = bloomFilterHeader.read(cursor);
  if (!algorithm.known || !hash.known || !compression.known || numBytes === 0 || numBytes % BLOCK_BYTES) return true;
  checkLimit("the size of a bloom filter", numBytes, LIMITS.indexBytes);
  const range = checkRange(file, { offset: start + cursor.position, length: numBytes }, what);
  const whole = keys.length > FEW_VALUES ? yield range : undefined;
  for (const key of keys) {
    const hashed = BigInt.asUintN(
      64,
      arena.scoped(() => arena.heap.kernels.xxHash64(arena.copyIn(key!), key!.length)),
    );
    const at = Number(((hashed >> 32n) * BigInt(numBytes / BLOCK_BYTES)) >> 32n) * BLOCK_BYTES;
    const block = viewOf(
      whole?.subarray(at, at + BLOCK_BYTES) ?? (yield { offset: range.offset + at, length: BLOCK_BYTES }),
    );
    const low = Number(BigInt.asIntN(32, hashed));
    if (SALTS.every((salt, word) => block.getInt32(word * 4, true) & (1 << (Math.imul(low, salt) >>> 27)))) return true;
  }
  return false;
}

import { concatBytes, littleEndianBytes, viewOf } from "../../base/bytes.ts";
import { remember } from "../../base/remember.ts";
import {
  BLOCK_BYTES,
  BLOCK_VALUES,
  COOKIE_WITH_RUNS,
  COOKIE_WITHOUT_RUNS,
  LARGEST_ARRAY,
  OFFSETS_THRESHOLD,
  RoaringBitmap,
} from "./roaring.ts";

interface Container {
  readonly key: number;
  readonly count: number;
  readonly isRuns: boolean;
  readonly bytes: Uint8Array;
}

const values = new Uint16Array(BLOCK_VALUES);

/** The smallest of the three forms. */
function encodeContainer(bits: Uint8Array, key: number): Container | undefined {
  let count = 0;
  const runs: number[] = [];
  for (let at = 0; at < bits.length; at++) {
    for (let byte = bits[at]!; byte !== 0; byte &= byte - 1) {
      const value = at * 8 + 31 - Math.clz32(byte & -byte);
      if (count > 0 && values[count - 1] === value - 1) runs[runs.length - 1]!++;
      else runs.push(value, 0);
      values[count++] = value;
    }
  }
  if (count === 0) return undefined;
  const isRuns = 2 + runs.length * 2 < Math.min(count * 2, BLOCK_BYTES);
  if (!isRuns && count > LARGEST_ARRAY)
    return { key, count, isRuns, bytes: concatBytes([bits, new Uint8Array(BLOCK_BYTES - bits.length)]) };
  const shorts = isRuns ? Uint16Array.from([runs.length / 2].concat(runs)) : values.slice(0, count);
  return { key, count, isRuns, bytes: new Uint8Array(shorts.buffer) };
}

function encodeBucket(high: number, containers: readonly Container[]): Uint8Array[] {
  const { length } = containers;
  const hasRuns = containers.some(({ isRuns }) => isRuns);
  const descriptions = hasRuns ? 4 + Math.ceil(length / 8) : 8;
  const hasOffsets = !hasRuns || length >= OFFSETS_THRESHOLD;
  const header = new Uint8Array(descriptions + length * (hasOffsets ? 8 : 4));
  const view = viewOf(header);
  view.setUint32(0, hasRuns ? COOKIE_WITH_RUNS + (length - 1) * 65_536 : COOKIE_WITHOUT_RUNS, true);
  if (!hasRuns) view.setUint32(4, length, true);
  let offset = header.length;
  for (const [at, { key, count, isRuns, bytes }] of containers.entries()) {
    if (isRuns) header[4 + (at >>> 3)]! |= 1 << (at & 7);
    view.setUint16(descriptions + at * 4, key, true);
    view.setUint16(descriptions + at * 4 + 2, count - 1, true);
    if (hasOffsets) view.setUint32(descriptions + (length + at) * 4, offset, true);
    offset += bytes.length;
  }
  return [littleEndianBytes(BigInt(high), 4), header, ...containers.map(({ bytes }) => bytes)];
}

/** The positions that are set in a plain bitmap. */
export function encodeRoaring(bits: Uint8Array): RoaringBitmap {
  const buckets = new Map<number, Container[]>();
  for (let block = 0; block * BLOCK_BYTES < bits.length; block++) {
    const container = encodeContainer(
      bits.subarray(block * BLOCK_BYTES, (block + 1) * BLOCK_BYTES),
      block % BLOCK_VALUES,
    );
    if (container) remember(buckets, Math.floor(block / BLOCK_VALUES), () => []).push(container);
  }
  const parts = [...buckets].flatMap(([high, containers]) => encodeBucket(high, containers));
  return new RoaringBitmap(concatBytes([littleEndianBytes(BigInt(buckets.size), 8), ...parts]));
}

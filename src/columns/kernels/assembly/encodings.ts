// Parquet's value encodings, other than the hybrid. Byte arrays are appended behind the offset at `toOffsets`.
import { Fault } from "../fault";
import { copyValue } from "./gather";
import { cursor, fail, readVarint, setCursor } from "./host";

/** Decodes until `count` values are done or `capacity` is reached. Returns how many, and sets the cursor. */
export function readPlainBytes(
  from: usize,
  end: usize,
  count: usize,
  toOffsets: usize,
  toData: usize,
  capacity: usize,
): usize {
  let size = <usize>load<u32>(toOffsets);
  let done: usize = 0;
  for (; done < count; done++, toOffsets += 4) {
    const length = <usize>load<u32>(from);
    if (<u64>from + 4 + <u64>length > <u64>end) {
      fail(Fault.Truncated);
      unreachable();
    }
    if (length > capacity - size) break;
    inline.always(copyValue(toData + size, from + 4, length));
    from += 4 + length;
    size += length;
    store<u32>(toOffsets, <u32>size, 4);
  }
  setCursor(from);
  return done;
}

export function skipPlainBytes(from: usize, end: usize, count: usize): usize {
  for (; count; count--) {
    const next = <u64>from + 4 + <u64>load<u32>(from);
    if (next > <u64>end) fail(Fault.Truncated);
    from = <usize>next;
  }
  return from;
}

function nextVarint(end: usize): u64 {
  const value = readVarint(cursor(), end);
  if (cursor() > end) fail(Fault.Truncated);
  return value;
}

function nextZigzag(end: usize): u64 {
  const value = nextVarint(end);
  return (value >> 1) ^ (0 - (value & 1));
}

function readDeltas<T>(from: usize, end: usize, to: usize, capacity: usize): usize {
  setCursor(from);
  const blockSize = nextVarint(end);
  const miniblocks = nextVarint(end);
  const total = nextVarint(end);
  let value = nextZigzag(end);
  if (blockSize - 1 >= 1 << 24 || miniblocks - 1 >= blockSize || total > <u64>capacity) fail(Fault.BadDelta);
  if (blockSize % (miniblocks * 8)) fail(Fault.BadDelta);
  if (total === 0) return 0;
  const perMiniblock = <usize>(blockSize / miniblocks);
  store<T>(to, <T>value);
  for (let left = <usize>total - 1; left; setCursor(from)) {
    const minimum = nextZigzag(end);
    const widths = cursor();
    from = widths + <usize>miniblocks;
    if (from > end) fail(Fault.Truncated);
    for (let miniblock: usize = 0; miniblock < <usize>miniblocks && left; miniblock++) {
      const width = <usize>load<u8>(widths + miniblock);
      const count = min<usize>(left, perMiniblock);
      if (width > 64) fail(Fault.BadDelta);
      if (from + ((count * width + 7) >> 3) > end) fail(Fault.Truncated);
      const mask = width === 64 ? u64.MAX_VALUE : ((<u64>1) << (<u64>width)) - 1;
      for (let index: usize = 0, bit: usize = 0; index < count; index++, bit += width) {
        const at = from + (bit >> 3);
        let delta = load<u64>(at) >> <u64>(bit & 7);
        if (width > 56) delta |= ((<u64>load<u8>(at, 8)) << 1) << (<u64>(63 - (bit & 7)));
        value += minimum + (delta & mask);
        to += sizeof<T>();
        store<T>(to, <T>value);
      }
      from = min<usize>(from + (perMiniblock >> 3) * width, end);
      left -= count;
    }
  }
  return <usize>total;
}

/** DELTA_BINARY_PACKED, all of it. Returns how many values there were, and sets the cursor. */
export function readDeltaIntegers(from: usize, end: usize, to: usize, width: usize, capacity: usize): usize {
  return width === 4 ? readDeltas<u32>(from, end, to, capacity) : readDeltas<u64>(from, end, to, capacity);
}

/** A float, because it may pass 32 bits. A negative length counts as a huge one. */
export function sumLengths(lengths: usize, count: usize): f64 {
  let total: u64 = 0;
  for (const end = lengths + count * 4; lengths < end; lengths += 4) total += <u64>load<u32>(lengths);
  return <f64>total;
}

export function lengthsToOffsets(lengths: usize, count: usize, toOffsets: usize): void {
  let size = load<u32>(toOffsets);
  for (let at: usize = 0; at < count * 4; at += 4) {
    size += load<u32>(lengths + at);
    store<u32>(toOffsets + at, size, 4);
  }
}

/**
 * DELTA_BYTE_ARRAY: each value is a prefix of the one before and a suffix from `from`. With `toOffsets` 0, every
 * value must be `width` long. Returns the length of the last one.
 */
export function joinPrefixes(
  prefixes: usize,
  suffixes: usize,
  count: usize,
  from: usize,
  previous: usize,
  previousLength: usize,
  to: usize,
  toOffsets: usize,
  width: usize,
): usize {
  for (let at: usize = 0; at < count * 4; at += 4) {
    const prefix = <usize>load<u32>(prefixes + at);
    const suffix = <usize>load<u32>(suffixes + at);
    if (prefix > previousLength) fail(Fault.BadDelta);
    // The bytes that count all lie before `to`, so the overlap of whole vectors harms only the excess.
    inline.always(copyValue(to, previous, prefix));
    inline.always(copyValue(to + prefix, from, suffix));
    from += suffix;
    previous = to;
    previousLength = prefix + suffix;
    to += previousLength;
    if (toOffsets) store<u32>(toOffsets + at, load<u32>(toOffsets + at) + <u32>previousLength, 4);
    else if (previousLength !== width) fail(Fault.BadLength);
  }
  return previousLength;
}

/** BYTE_STREAM_SPLIT: byte `k` of each value comes from the stream `k * stride` bytes behind `from`. */
export function joinByteStreams(from: usize, stride: usize, width: usize, count: usize, to: usize): void {
  for (let stream: usize = 0; stream < width; stream++, from += stride) {
    for (let at = from, end = from + count, byte = to + stream; at < end; at++, byte += width) {
      store<u8>(byte, load<u8>(at));
    }
  }
}

/** Steps over DELTA_BYTE_ARRAY values, keeping only the last at `previous`. Returns its length. */
export function skipPrefixes(
  prefixes: usize,
  suffixes: usize,
  count: usize,
  from: usize,
  previous: usize,
  length: usize,
): usize {
  for (let at: usize = 0; at < count * 4; at += 4) {
    const prefix = <usize>load<u32>(prefixes + at);
    const suffix = <usize>load<u32>(suffixes + at);
    if (prefix > length) fail(Fault.BadDelta);
    inline.always(copyValue(previous + prefix, from, suffix));
    from += suffix;
    length = prefix + suffix;
  }
  return length;
}

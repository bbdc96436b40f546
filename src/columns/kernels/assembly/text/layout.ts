/** Turns `count + 1` offsets of `width` bytes into 32-bit ones from 0, in place. Tells whether they ascend and fit. */
export function narrowOffsets(at: usize, width: usize, count: usize): bool {
  const first = width === 8 ? load<i64>(at) : <i64>load<i32>(at);
  let last = first;
  let faults = first;
  for (let index: usize = 0; index <= count; index++) {
    const offset = width === 8 ? load<i64>(at + index * 8) : <i64>load<i32>(at + index * 4);
    faults |= offset | (offset - last);
    last = offset;
    store<i32>(at + index * 4, <i32>(offset - first));
  }
  return faults >= 0 && last - first <= <i64>i32.MAX_VALUE;
}

export function sameBytes(left: usize, right: usize, length: usize): bool {
  let at: usize = 0;
  for (; at + 8 <= length; at += 8) if (load<u64>(left + at) !== load<u64>(right + at)) return false;
  const spare = <u64>(length - at) * 8;
  return ((load<u64>(left + at) ^ load<u64>(right + at)) & (((<u64>1) << spare) - 1)) === 0;
}

// Parquet's split-block bloom filters. See BloomFilter.md in apache/parquet-format.
import { xxHash64 } from "../checksum";

/** Hashes values of one width, or else those between `offsets`. */
export function hashForBloom(data: usize, offsets: usize, width: usize, count: usize, to: usize): void {
  for (let at: usize = 0; at < count; at++) {
    const start: usize = width ? at * width : <usize>load<u32>(offsets + at * 4);
    const size: usize = width ? width : <usize>load<u32>(offsets + at * 4, 4) - start;
    store<u64>(to + at * 8, xxHash64(data + start, size));
  }
}

export function addToBloom(hashes: usize, count: usize, filter: usize, blocks: u32): void {
  const low = i32x4(0x47b6137b, 0x44974d91, <i32>0x8824ad5b, <i32>0xa2b7289d);
  const high = i32x4(0x705495c7, 0x2df1424b, <i32>0x9efc4947, 0x5c6bfb31);
  const masks = memory.data(32, 16);
  for (let at: usize = 0; at < count; at++) {
    const hash = load<u64>(hashes + at * 8);
    const block = filter + <usize>(((hash >> 32) * <u64>blocks) >> 32) * 32;
    const key = i32x4.splat(<i32>hash);
    v128.store(masks, i32x4.shr_u(i32x4.mul(key, low), 27));
    v128.store(masks, i32x4.shr_u(i32x4.mul(key, high), 27), 16);
    for (let word: usize = 0; word < 32; word += 4)
      store<u32>(block + word, load<u32>(block + word) | (1 << load<u32>(masks + word)));
  }
}

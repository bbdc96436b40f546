function isAscii(at: usize, end: usize): bool {
  let seen = i8x16.splat(0);
  for (; at + 64 <= end; at += 64) {
    const low = v128.or(v128.load(at), v128.load(at, 16));
    seen = v128.or(seen, v128.or(low, v128.or(v128.load(at, 32), v128.load(at, 48))));
  }
  let rest: u32 = 0;
  for (; at < end; at++) rest |= <u32>load<u8>(at);
  return rest < 128 && i8x16.bitmask(seen) === 0;
}

function isWellFormed(at: usize, end: usize): bool {
  while (at < end) {
    const word = load<u32>(at);
    if ((word & 0x80) === 0) {
      const plain = <usize>ctz<u32>(<u32>i8x16.bitmask(v128.load(at)) | 0x10000);
      at = min<usize>(at + plain, end);
    } else if ((word & 0xc0e0) === 0x80c0) {
      if ((word & 0x1e) === 0) return false;
      at += 2;
    } else if ((word & 0xc0c0f0) === 0x8080e0) {
      // Neither an overlong form nor a surrogate.
      if ((word & 0x200f) === 0 || (word & 0x200f) === 0x200d) return false;
      at += 3;
    } else if ((word & 0xc0c0c0f8) === 0x808080f0) {
      const plane = ((word & 7) << 2) | ((word >> 12) & 3);
      if (plane === 0 || plane > 16) return false;
      at += 4;
    } else return false;
  }
  return at === end;
}

/** Whether each of `count` strings is UTF-8: the whole is, and none starts inside a character. */
export function isUtf8(data: usize, offsets: usize, count: usize): bool {
  const end = data + <usize>load<u32>(offsets + count * 4);
  if (isAscii(data, end)) return true;
  for (let index: usize = 1; index < count; index++) {
    const start = data + <usize>load<u32>(offsets + index * 4);
    if (start < end && (load<u8>(start) & 0xc0) === 0x80) return false;
  }
  return isWellFormed(data, end);
}

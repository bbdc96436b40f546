/** Writes an unsigned LEB128 number, and returns its end. */
export function writeVarint(to: usize, value: usize): usize {
  for (; value > 127; value >>= 7) store<u8>(to++, <u8>(value | 128));
  store<u8>(to, <u8>value);
  return to + 1;
}

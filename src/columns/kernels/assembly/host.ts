// Every kernel may read and write up to 64 bytes past the end of a buffer: the heap leaves that much slack.

/** Throws in the caller, so it never returns. */
export declare function fail(fault: i32): void;

let position: usize = 0;

/** Where the last kernel that also returns a count stopped reading. */
export function cursor(): usize {
  return position;
}

export function setCursor(at: usize): void {
  position = at;
}

/** Reads an unsigned LEB128 number and leaves the cursor behind it. Returns all ones if it runs past `end`. */
export function readVarint(at: usize, end: usize): u64 {
  let value: u64 = 0;
  for (let shift: u64 = 0; shift < 70 && at < end; shift += 7) {
    const byte = <u64>load<u8>(at++);
    value |= (byte & 127) << shift;
    if (byte < 128) {
      position = at;
      return value;
    }
  }
  position = end + 1;
  return u64.MAX_VALUE;
}

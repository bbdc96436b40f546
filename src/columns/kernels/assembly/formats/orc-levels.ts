// From ORC's presence and length streams to Parquet's levels, one node of the schema at a time.

/** Raises the levels that stand at `level` where the next byte of `present`, if given, is 1. Returns how many. */
export function defineLevels(definitions: usize, count: usize, level: u8, present: usize): u32 {
  let raised: u32 = 0;
  for (const end = definitions + count; definitions < end; definitions++) {
    if (load<u8>(definitions) !== level) continue;
    const step = present ? load<u8>(present++) : <u8>1;
    store<u8>(definitions, level + step);
    raised += <u32>step;
  }
  return raised;
}

/** Turns each level that stands at `level` into one for each of its items, if it has any. Returns the new count. */
export function repeatLevels(
  definitions: usize,
  repetitions: usize,
  count: usize,
  level: u8,
  repetition: u8,
  lengths: usize,
  toDefinitions: usize,
  toRepetitions: usize,
): usize {
  let written: usize = 0;
  for (let index: usize = 0; index < count; index++) {
    const definition = load<u8>(definitions + index);
    let items: usize = 0;
    if (definition === level) {
      items = <usize>load<u32>(lengths);
      lengths += 8;
    }
    store<u8>(toDefinitions + written, definition + <u8>(items > 0));
    store<u8>(toRepetitions + written++, repetitions ? load<u8>(repetitions + index) : 0);
    for (; items > 1; items--) {
      store<u8>(toDefinitions + written, level + 1);
      store<u8>(toRepetitions + written++, repetition);
    }
  }
  return written;
}

// From validity and offsets to levels, a node of the path at a time. There is a slot for each level: the index of an
// item of the current node, or the complement of its definition level once a null or an empty list has ended it.
import { bitAt } from "../bitmap";

export function startSlots(slots: usize, count: usize): void {
  let next = i32x4(0, 1, 2, 3);
  for (const end = slots + count * 4; slots < end; slots += 16, next = i32x4.add(next, i32x4.splat(4))) {
    v128.store(slots, next);
  }
}

/** Ends the slots whose items are null, and returns how many. Item 0 has bit `first` of `validity`. */
export function maskSlots(slots: usize, count: usize, validity: usize, first: usize, definition: i32): u32 {
  let nulls: u32 = 0;
  for (const end = slots + count * 4; slots < end; slots += 4) {
    const slot = load<i32>(slots);
    const isNull = <u32>(slot >= 0) & ~inline.always(bitAt(validity, first + <usize>max<i32>(slot, 0)));
    store<i32>(slots, select<i32>(~definition, slot, isNull));
    nulls += isNull;
  }
  return nulls;
}

/** Replaces each slot of a list by one for each of its elements. Returns the new count. */
export function expandSlots(
  slots: usize,
  repetitions: usize,
  count: usize,
  offsets: usize,
  definition: i32,
  repetition: u8,
  toSlots: usize,
  toRepetitions: usize,
): usize {
  let made: usize = 0;
  for (let index: usize = 0; index < count; index++) {
    const slot = load<i32>(slots + index * 4);
    const entry = offsets + <usize>max<i32>(slot, 0) * 4;
    const first = load<i32>(entry);
    const length = select<usize>(<usize>(load<i32>(entry, 4) - first), 0, slot >= 0);
    let elements = i32x4.add(i32x4.splat(first), i32x4(0, 1, 2, 3));
    let at = made;
    do {
      v128.store(toSlots + at * 4, elements);
      v128.store(toSlots + at * 4, i32x4.add(elements, i32x4.splat(4)), 16);
      v128.store(toRepetitions + at, i8x16.splat(repetition));
      elements = i32x4.add(elements, i32x4.splat(8));
      at += 8;
    } while (at < made + length);
    store<i32>(toSlots + made * 4, select<i32>(first, select<i32>(~definition, slot, slot >= 0), length));
    store<u8>(toRepetitions + made, load<u8>(repetitions + index));
    made += max<usize>(length, 1);
  }
  return made;
}

/** Writes the definition levels, and keeps in `slots` only the indexes of values. Returns how many. */
export function finishSlots(slots: usize, count: usize, definition: i32, definitions: usize): usize {
  let kept: usize = 0;
  for (let index: usize = 0; index < count; index++) {
    const slot = load<i32>(slots + index * 4);
    store<u8>(definitions + index, <u8>select<i32>(definition, ~slot, slot >= 0));
    store<i32>(slots + kept * 4, slot);
    kept += <usize>(slot >= 0);
  }
  return kept;
}

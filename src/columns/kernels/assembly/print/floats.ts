import { floatTenTo, nearestDouble, productError } from "../text/numbers";
import { putDecimal } from "./digits";

/** The fewest digits that read back as `size`, as JavaScript prints them. Returns 0 where that is not certain. */
function putShortest(size: f64, isDouble: bool, to: usize): usize {
  const tooLarge = isDouble ? 1e15 : 1e6;
  if (!(size >= 1e-6) || size >= tooLarge) return 0;
  let exponent = 0;
  if (size >= 1) while (size >= floatTenTo(exponent + 1)) exponent++;
  else while (exponent > -6 && size * floatTenTo(-exponent) < 1) exponent--;
  for (let count = isDouble ? 15 : 6; count <= (isDouble ? 17 : 9); count++) {
    let scale = count - 1 - exponent;
    const scaled = size * floatTenTo(scale);
    const rest = scaled - floor(scaled) + inline.always(productError(size, floatTenTo(scale))) + 0.5;
    if (count > 15 && abs(rest - nearest(rest)) < 1e-6) return 0;
    let digits = <u64>(<i64>floor(scaled) + <i64>floor(rest));
    const back = nearestDouble(digits, scale);
    if (isDouble ? back === size : <f32>back === <f32>size) {
      for (; scale >= 4 && digits % 10000 === 0; scale -= 4) digits /= 10000;
      for (; scale > 0 && digits % 10 === 0; scale--) digits /= 10;
      return putDecimal(digits, scale, to);
    }
    // Doubles lie closer together below a power of two than above it, so farther digits might do.
    if (!(back > 0) || (count === 16 && reinterpret<u64>(size) << 12 === 0)) return 0;
  }
  return 0;
}

/** Fills the slots that `Print.Slots` has, and returns how many were left empty. */
export function printFloats(values: usize, width: usize, count: usize, slots: usize): u32 {
  let empty: u32 = 0;
  for (; count; count--, values += width, slots += 32) {
    const value = width === 8 ? load<f64>(values) : <f64>load<f32>(values);
    store<u8>(slots, value < 0 ? 45 : 48);
    const end = reinterpret<u64>(value) ? putShortest(abs(value), width === 8, slots + <usize>(value < 0)) : slots + 1;
    store<u8>(slots, end ? <u8>(end - slots) : 0, 31);
    empty += <u32>!end;
  }
  return empty;
}

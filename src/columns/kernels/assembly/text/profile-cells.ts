import { Cell, CellState } from "../../cell";
import { Trait } from "../../trait";
import { fractionDigits, NOT_DIGITS, readUnsigned, SAFE_INTEGER, wholeDigits } from "./numbers";
import { readBoolean, sizeOf, textOf } from "./parse-cells";
import { nanos, readMoment } from "./times";

const DOUBLE_DIGITS = 15;

function integerTraits(size: u64): u32 {
  const beyond =
    select<u32>(Trait.BeyondByte, 0, size > 127) |
    select<u32>(Trait.BeyondShort, 0, size > 32767) |
    select<u32>(Trait.BeyondInt, 0, size > 2147483647);
  return Trait.Integer | beyond;
}

/**
 * Does for the usual spellings what `Profile` does, and writes its traits, whole digits and scale to `profile`. In
 * JSON, only quoted cells can be times, and only others can be numbers.
 */
export function profileCells(
  cells: usize,
  count: usize,
  isJson: bool,
  point: i32,
  profile: usize,
  states: usize,
): void {
  const points = i8x16.splat(<i8>point);
  let traits: u32 = 0;
  let mostWhole = 0;
  let scale = 0;
  for (let index: usize = 0; index < count; index++) {
    const at = textOf(cells, index);
    const length = <i32>(sizeOf(cells, index) & Cell.Length);
    const isQuoted = sizeOf(cells, index) > <u32>Cell.Length;
    let found: u32 = 0;
    if (!isJson || !isQuoted) {
      const sign = <i32>(load<u8>(at) === 45);
      const digits = inline.always(readUnsigned(at + sign, length - sign, points));
      if (digits === NOT_DIGITS) found = readBoolean(at, length, !isJson) >= 0 ? Trait.Boolean : 0;
      else if (!fractionDigits && digits - 1 < <u64>i64.MAX_VALUE) {
        found = integerTraits(digits - <u64>sign) | select<u32>(Trait.BeyondDouble, 0, digits > SAFE_INTEGER);
      } else if (!fractionDigits) found = digits ? 0 : Trait.Integer;
      else if (wholeDigits + fractionDigits <= DOUBLE_DIGITS) {
        found = Trait.Fraction | select<u32>(Trait.Padded, 0, fractionDigits > 1 && load<u8>(at + length - 1) === 48);
      }
      if (found & (Trait.Integer | Trait.Fraction)) {
        mostWhole = max(mostWhole, wholeDigits - <i32>(load<u8>(at + sign) === 48));
        scale = max(scale, fractionDigits);
      }
    }
    if (!found && (!isJson || isQuoted)) {
      found = readMoment(at, <usize>length);
      if (found && <u32>nanos % 1000) found |= Trait.Nanoseconds;
    }
    traits |= found;
    store<u8>(states + index, found ? CellState.Done : sizeOf(cells, index) ? CellState.Odd : CellState.Null);
  }
  store<u32>(profile, traits);
  store<i32>(profile, mostWhole, 4);
  store<i32>(profile, scale, 8);
}

// From cells to values. Each kernel writes a `CellState` and a value for every cell, which is 0 unless it is done.
import { Cell, CellState } from "../../cell";
import { Trait } from "../../trait";
import {
  fractionDigits,
  NOT_DIGITS,
  nearestDouble,
  readDigits,
  readUnsigned,
  SAFE_INTEGER,
  tenTo,
  wholeDigits,
} from "./numbers";
import { NO_DAY, nanos, readClock, readDate, readMoment, seconds, zoneMinutes } from "./times";

const MINUS = 45;

export function textOf(cells: usize, index: usize): usize {
  return load<usize>(cells + index * Cell.Bytes);
}

export function sizeOf(cells: usize, index: usize): u32 {
  return load<u32>(cells + index * Cell.Bytes, 4);
}

function lengthOf(cells: usize, index: usize): i32 {
  return <i32>(sizeOf(cells, index) & Cell.Length);
}

function setState(states: usize, cells: usize, index: usize, isDone: bool): void {
  store<u8>(states + index, isDone ? CellState.Done : sizeOf(cells, index) ? CellState.Odd : CellState.Null);
}

/** Integers and decimals of `width` bytes, up to 16. Only those from `-greatest` to `greatest` are done. */
export function parseExact(
  cells: usize,
  count: usize,
  point: i32,
  scale: i32,
  greatest: i64,
  width: usize,
  to: usize,
  states: usize,
): void {
  const points = i8x16.splat(<i8>point);
  for (let index: usize = 0; index < count; index++, to += width) {
    const at = textOf(cells, index);
    const sign = <i32>(load<u8>(at) === MINUS);
    const digits = inline.always(readUnsigned(at + sign, lengthOf(cells, index) - sign, points));
    const zeros = scale - fractionDigits;
    const fits = digits !== NOT_DIGITS && zeros >= 0 && wholeDigits + scale <= 19;
    const size = fits ? digits * tenTo(zeros) : NOT_DIGITS;
    const isDone = size <= <u64>greatest;
    const value = select<i64>((<i64>size ^ -(<i64>sign)) + <i64>sign, 0, isDone);
    store<i64>(to, value);
    if (width === 16) store<i64>(to, value >> 63, 8);
    inline.always(setState(states, cells, index, isDone));
  }
}

/** NaN unless the nearest double is certain. A whole number above `greatestWhole` might lose digits. */
function readFloat(at: usize, length: i32, points: v128, greatestWhole: u64): f64 {
  let exponent = 0;
  let end = length;
  const marks = <u32>(
    i8x16.bitmask(i8x16.eq(v128.or(v128.load(at + max(length - 5, 0)), i8x16.splat(32)), i8x16.splat(101)))
  );
  const mark = max(length - 5, 0) + <i32>ctz<u32>(marks);
  if (mark < length) {
    const sign = <i32>load<u8>(at + mark, 1);
    const first = mark + 1 + <i32>(sign === MINUS || sign === 43);
    const size = first < length ? readDigits(at + first, length - first) : NOT_DIGITS;
    if (size === NOT_DIGITS) return NaN;
    exponent = sign === MINUS ? -(<i32>size) : <i32>size;
    end = mark;
  }
  const digits = inline.always(readUnsigned(at, end, points));
  if (digits === NOT_DIGITS || (wholeDigits === length && digits > greatestWhole)) return NaN;
  return inline.always(nearestDouble(digits, fractionDigits - exponent));
}

export function parseFloats(cells: usize, count: usize, point: i32, width: usize, to: usize, states: usize): void {
  const points = i8x16.splat(<i8>point);
  for (let index: usize = 0; index < count; index++, to += width) {
    const at = textOf(cells, index);
    const sign = <i32>(load<u8>(at) === MINUS);
    const size = inline.always(
      readFloat(at + sign, lengthOf(cells, index) - sign, points, width === 8 ? SAFE_INTEGER : 1 << 24),
    );
    // Rounding a second time goes wrong only from exactly between two floats.
    const isDone = size >= 0 && (width === 8 || (size < 3e38 && (reinterpret<u64>(size) & 0x1fffffff) !== 0x10000000));
    const value = isDone ? (sign ? -size : size) : 0;
    if (width === 8) store<f64>(to, value);
    else store<f32>(to, <f32>value);
    inline.always(setState(states, cells, index, isDone));
  }
}

/** 1 for true, 0 for false and -1 for neither. JSON has them in lower case only. */
export function readBoolean(at: usize, length: i32, anyCase: bool): i32 {
  const word = load<u64>(at) | (anyCase ? 0x2020202020 : 0);
  if (length === 4 && <u32>word === 0x65757274) return 1;
  return length === 5 && (word & 0xffffffffff) === 0x65736c6166 ? 0 : -1;
}

export function parseBooleans(cells: usize, count: usize, anyCase: bool, to: usize, states: usize): void {
  for (let index: usize = 0; index < count; index++) {
    const value = readBoolean(textOf(cells, index), lengthOf(cells, index), anyCase);
    store<u8>(to + index, <u8>(value > 0));
    setState(states, cells, index, value >= 0);
  }
}

export function parseDates(cells: usize, count: usize, to: usize, states: usize): void {
  for (let index: usize = 0; index < count; index++) {
    const day = lengthOf(cells, index) === 10 ? inline.always(readDate(textOf(cells, index))) : NO_DAY;
    store<i32>(to + index * 4, select<i32>(day, 0, day !== NO_DAY));
    inline.always(setState(states, cells, index, day !== NO_DAY));
  }
}

/** `kind` is the trait of the column: a time, a timestamp or one with a zone. Each value takes eight bytes. */
export function parseTimes(cells: usize, count: usize, kind: u32, decimals: i32, to: usize, states: usize): void {
  const perSecond = <i64>tenTo(decimals);
  const nanosPerTick = <u32>tenTo(9 - decimals);
  const mostSeconds = i64.MAX_VALUE / perSecond - 1;
  for (let index: usize = 0; index < count; index++) {
    const at = textOf(cells, index);
    const length = <usize>lengthOf(cells, index);
    const isRead =
      kind === Trait.Time
        ? length > 0 && readClock(at, at + length) === at + length
        : readMoment(at, length) !== 0 && (kind === Trait.Zoned || zoneMinutes === 0);
    const ticks = <u32>nanos / nanosPerTick;
    const isDone = isRead && ticks * nanosPerTick === <u32>nanos && abs(seconds) < mostSeconds;
    store<i64>(to + index * 8, isDone ? seconds * perSecond + <i64>ticks : 0);
    setState(states, cells, index, isDone);
  }
}

/** A null or a value, for a cell of any type. */
export function markCells(cells: usize, count: usize, states: usize): void {
  for (let index: usize = 0; index < count; index++) store<u8>(states + index, <u8>(sizeOf(cells, index) !== 0));
}

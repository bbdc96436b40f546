// Reading and ordering single values, for the other kernels.
import { Layout } from "../../layout";
import { orderBytes, orderFloats } from "../compare";

export function isValidAt(valid: usize, index: usize): bool {
  return !valid || load<u8>(valid + index) !== 0;
}

export function indexAt(indexes: usize, at: usize): usize {
  return <usize>load<u32>(indexes + at * 4);
}

export function startAt(views: usize, index: usize): usize {
  return <usize>load<u32>(views + index * 8);
}

export function lengthAt(views: usize, index: usize): usize {
  return <usize>load<u32>(views + index * 8, 4);
}

export function setView(views: usize, index: usize, start: usize, length: usize): void {
  store<u64>(views + index * 8, <u64>start | ((<u64>length) << 32));
}

/** Writes nothing behind the copy, where another value may already stand. */
export function copyExactly(to: usize, from: usize, length: usize): void {
  if (length > 32) memory.copy(to, from, length);
  else if (length >= 16) {
    v128.store(to, v128.load(from));
    v128.store(to + length - 16, v128.load(from + length - 16));
  } else if (length >= 8) {
    store<u64>(to, load<u64>(from));
    store<u64>(to + length - 8, load<u64>(from + length - 8));
  } else for (let at: usize = 0; at < length; at++) store<u8>(to + at, load<u8>(from + at));
}

function orderLongs(a: i64, b: i64): u32 {
  return <u32>(a >= b) + <u32>(a > b);
}

/** 0 less, 1 equal, 2 greater, of the value `a` of `left` and the value `b` of `right`. */
export function orderAt(layout: Layout, left: usize, a: usize, right: usize, b: usize): u32 {
  if (layout === Layout.Long) return orderLongs(load<i64>(left + a * 8), load<i64>(right + b * 8));
  if (layout === Layout.Double) return orderFloats(load<f64>(left + a * 8), load<f64>(right + b * 8));
  if (layout === Layout.View)
    return orderBytes(startAt(left, a), lengthAt(left, a), startAt(right, b), lengthAt(right, b));
  if (layout === Layout.Byte) return orderLongs(<i64>load<u8>(left + a), <i64>load<u8>(right + b));
  const high = orderLongs(load<i64>(left + a * 16, 8), load<i64>(right + b * 16, 8));
  return high !== 1
    ? high
    : orderLongs(load<i64>(left + a * 16) ^ i64.MIN_VALUE, load<i64>(right + b * 16) ^ i64.MIN_VALUE);
}

/** `width` is 1, 8 or 16. */
export function moveValue(to: usize, from: usize, width: usize): void {
  if (width === 8) store<u64>(to, load<u64>(from));
  else if (width === 1) store<u8>(to, load<u8>(from));
  else v128.store(to, v128.load(from));
}

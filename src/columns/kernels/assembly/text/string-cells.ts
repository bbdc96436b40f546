import { Cell } from "../../cell";
import { copyValue } from "../gather";
import { sameBytes } from "./layout";

const QUOTE = 34;
const BACKSLASH = 92;
const OPEN_OBJECT = 123;

function undoubleQuotes(at: usize, end: usize, to: usize): usize {
  while (at < end) {
    const byte = load<u8>(at);
    store<u8>(to++, byte);
    at += 1 + <usize>(byte === QUOTE);
  }
  return to;
}

/** Negative unless there are four hexadecimal digits. */
function readHex(at: usize): i32 {
  let value = 0;
  for (const end = at + 4; at < end; at++) {
    const digit = <u32>load<u8>(at) - 48;
    const letter = (<u32>load<u8>(at) | 32) - 97;
    value = (value << 4) | (digit < 10 ? <i32>digit : letter < 6 ? <i32>letter + 10 : -1);
  }
  return value;
}

function writeCodePoint(code: u32, to: usize): usize {
  const more = <u32>(code >= 0x80) + <u32>(code >= 0x800) + <u32>(code >= 0x10000);
  store<u8>(to++, more ? (0xff80 >> more) | (code >> (more * 6)) : code);
  for (let left = more; left; left--) store<u8>(to++, 0x80 | ((code >> ((left - 1) * 6)) & 63));
  return to;
}

function escaped(letter: i32): i32 {
  if (letter === QUOTE || letter === BACKSLASH || letter === 47) return letter;
  return letter === 110 ? 10 : letter === 116 ? 9 : letter === 114 ? 13 : letter === 98 ? 8 : letter === 102 ? 12 : -1;
}

/** Returns 0 for an invalid escape, or half a surrogate pair. */
function unescapeJson(at: usize, end: usize, to: usize): usize {
  while (at < end) {
    const byte = load<u8>(at++);
    if (byte !== BACKSLASH) {
      store<u8>(to++, byte);
      continue;
    }
    const isHex = load<u8>(at++) === 117;
    let code = isHex ? readHex(at) : escaped(<i32>load<u8>(at - 1));
    if (isHex) at += 4;
    if (code >> 10 === 0x36 && load<u16>(at) === 0x755c && readHex(at + 2) >> 10 === 0x37) {
      code = 0x10000 + ((code & 1023) << 10) + (readHex(at + 2) & 1023);
      at += 6;
    }
    if (code < 0 || code >> 11 === 0x1b) return 0;
    to = writeCodePoint(<u32>code, to);
  }
  return to;
}

/** Needs room for the cells as they are spelled. Tells whether each was null, a string, or if so allowed a word. */
export function parseStrings(
  cells: usize,
  count: usize,
  isJson: bool,
  takesWords: bool,
  offsets: usize,
  data: usize,
): bool {
  let to = data;
  store<u32>(offsets, 0);
  for (; count; count--, cells += Cell.Bytes, offsets += 4) {
    const at = load<usize>(cells);
    const size = load<u32>(cells, 4);
    const length = <usize>(size & Cell.Length);
    if (isJson && size - 1 < <u32>Cell.Length && (!takesWords || (load<u8>(at) | 32) === OPEN_OBJECT)) return false;
    if (size & Cell.Escaped) {
      to = isJson ? unescapeJson(at, at + length, to) : undoubleQuotes(at, at + length, to);
      if (!to) return false;
    } else {
      inline.always(copyValue(to, at, length));
      to += length;
    }
    store<u32>(offsets, <u32>(to - data), 4);
  }
  return true;
}

/** Makes nulls of the cells that are this text, with the flags in `size`. */
export function clearCells(cells: usize, count: usize, text: usize, size: u32): void {
  const length = <usize>(size & Cell.Length);
  for (; count; count--, cells += Cell.Bytes) {
    if (load<u32>(cells, 4) === size && sameBytes(load<usize>(cells), text, length)) store<u32>(cells, 0, 4);
  }
}

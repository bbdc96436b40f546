import { Cell, Split, Stop } from "../../cell";

const QUOTE = 34;
const SPACE = 32;
const LF = 10;
const CR = 13;

function marks16(at: usize, delimiters: v128): u64 {
  const bytes = v128.load(at);
  const ends = v128.or(i8x16.eq(bytes, i8x16.splat(<i8>LF)), i8x16.eq(bytes, i8x16.splat(<i8>CR)));
  return <u64>(<u32>i8x16.bitmask(v128.or(ends, i8x16.eq(bytes, delimiters))));
}

/** A bit for each of 64 bytes that can end a cell. */
function marks64(at: usize, delimiters: v128): u64 {
  const low = inline.always(marks16(at, delimiters)) | (inline.always(marks16(at + 16, delimiters)) << 16);
  const high = inline.always(marks16(at + 32, delimiters)) | (inline.always(marks16(at + 48, delimiters)) << 16);
  return low | (high << 32);
}

function isBlank(at: usize, end: usize): bool {
  for (; at < end; at++) if (load<u8>(at) !== SPACE && load<u8>(at) !== 9) return false;
  return true;
}

function countEmptyRow(split: usize): void {
  const before = load<u32>(split, Split.EmptyRows);
  if (!before) store<u32>(split, load<u32>(split, Split.Line), Split.FirstEmpty);
  store<u32>(split, before + 1, Split.EmptyRows);
}

/**
 * Fills the table with whole records, and returns how many. `trim` skips a cell's first spaces. An empty record is left
 * out, unless it has all its cells and `keepsEmpty` is set.
 */
export function splitCsv(split: usize, delimiter: u32, trim: bool, keepsEmpty: bool): u32 {
  const end = load<usize>(split, Split.End);
  const isLast = load<bool>(split, Split.IsLast);
  const stride = load<usize>(split, Split.Stride);
  const columns = load<u32>(split, Split.Columns);
  const capacity = load<u32>(split, Split.Capacity);
  const delimiters = i8x16.splat(<i8>delimiter);
  let at = load<usize>(split, Split.At);
  let line = load<u32>(split, Split.Line);
  let rows: u32 = 0;
  store<u16>(end, LF);
  let base = at;
  let marks = marks64(base, delimiters);
  store<u32>(split, Stop.Done, Split.Stop);
  while (rows < capacity && at < end) {
    const record = at;
    let cell = load<usize>(split, Split.Table) + <usize>rows * Cell.Bytes;
    let count: u32 = 0;
    let filled: u32 = 0;
    let surplus: u32 = 0;
    let stop: usize;
    do {
      if (trim) while (load<u8>(at) === SPACE) at++;
      let start = at;
      let size: u32 = 0;
      if (load<u8>(at) === QUOTE) {
        size = Cell.Quoted;
        for (start = ++at; ; at++) {
          const found = inline.always(marks16(at, i8x16.splat(<i8>QUOTE)));
          at += found ? <usize>ctz<u64>(found) : 15;
          if (!found) continue;
          if (at >= end) {
            if (isLast) store<u32>(split, Stop.Unclosed, Split.Stop);
            return rows;
          }
          if (load<u8>(at) !== QUOTE) line += <u32>(load<u16>(at) !== (LF << 8) + CR);
          else if (load<u8>(at, 1) !== QUOTE) break;
          else {
            size |= Cell.Escaped;
            at++;
          }
        }
        size |= <u32>(at++ - start);
        while (load<u8>(at) === SPACE && delimiter !== SPACE) at++;
        const next = <u32>load<u8>(at);
        if (next !== delimiter && next !== LF && next !== CR) {
          store<u32>(split, Stop.Syntax, Split.Stop);
          return rows;
        }
        if (at - base < 64) marks &= u64.MAX_VALUE << (<u64>(at - base));
        else {
          base = at;
          marks = inline.always(marks64(base, delimiters));
        }
      }
      while (!marks) {
        base += 64;
        marks = inline.always(marks64(base, delimiters));
      }
      stop = base + <usize>ctz<u64>(marks);
      marks &= marks - 1;
      size = select<u32>(size, <u32>(stop - start), size);
      if (count < columns) store<u64>(cell, <u64>start | ((<u64>size) << 32));
      else surplus |= size & Cell.Length;
      filled |= size;
      cell += stride;
      count++;
      at = stop + 1;
    } while (<u32>load<u8>(stop) === delimiter);
    if (stop === end && !isLast) break;
    if (load<u16>(stop) === (LF << 8) + CR) {
      if (marks) marks &= marks - 1;
      else {
        base = at + 1;
        marks = marks64(base, delimiters);
      }
      at++;
    }
    let isRow = true;
    if (!filled || (count === 1 && columns > 1 && isBlank(record, stop))) {
      isRow = keepsEmpty && count >= columns;
      if (count >= columns) countEmptyRow(split);
    } else if (count < columns || surplus) {
      store<u32>(split, Stop.CellCount, Split.Stop);
      store<u32>(split, count, Split.Found);
      store<usize>(split, min<usize>(at, end), Split.RecordEnd);
      break;
    }
    if (isRow) store<u32>(load<usize>(split, Split.Lines) + rows++ * 4, load<u32>(split, Split.Line));
    store<usize>(split, min<usize>(at, end), Split.At);
    store<u32>(split, ++line, Split.Line);
  }
  return rows;
}

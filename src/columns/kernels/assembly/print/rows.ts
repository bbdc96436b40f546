// Rows as JSON Lines or CSV. Each step returns where its text ends, or 0 if that might be past `limit`, behind which
// there is room for any one number.
import { Print, PrintNode } from "../../print-node";
import { bitAt } from "../bitmap";
import { copyValue } from "../gather";
import { setCursor } from "../host";
import { putDecimal, putWideDecimal } from "./digits";
import { copyCell, putHex, putJsonString, putUuid, quoteCell, startsFormula } from "./strings";
import { putDate, putTime, putTimestamp } from "./times";

const QUOTE = 34;
const COMMA = 44;

let limit: usize = 0;

function put(byte: i32, to: usize): usize {
  store<u8>(to, <u8>byte);
  return to + 1;
}

function isNull(node: usize, index: usize): bool {
  const validity = load<usize>(node, PrintNode.Validity);
  return validity ? !inline.always(bitAt(validity, index)) : load<i32>(node, PrintNode.Kind) === Print.Null;
}

function offsetOf(node: usize, index: usize): usize {
  return load<usize>(load<usize>(node, PrintNode.Offsets) + index * 4);
}

function putSigned(at: usize, width: usize, scale: i32, to: usize): usize {
  const spare = <i64>(64 - min<usize>(width, 8) * 8);
  const low = (load<i64>(at) << spare) >> spare;
  const high = width === 16 ? load<i64>(at, 8) : low >> 63;
  const sign = high >> 63;
  store<u8>(to, 45);
  to -= <usize>sign;
  if (high === low >> 63) return inline.always(putDecimal(<u64>((low ^ sign) - sign), scale, to));
  return putWideDecimal(<u64>((low ^ sign) - sign), <u64>((high ^ sign) + (sign & <i64>(low === 0))), scale, to);
}

/** A value that is neither nested nor a string, without quotes. */
function putPlain(node: usize, kind: i32, index: usize, to: usize): usize {
  const width = load<usize>(node, PrintNode.Width);
  const scale = load<i32>(node, PrintNode.Scale);
  const values = load<usize>(node, PrintNode.Values);
  const at = values + index * width;
  if (kind === Print.Signed) return inline.always(putSigned(at, width, scale, to));
  if (kind === Print.Date) return putDate(<i64>load<i32>(at), to);
  if (kind === Print.Slots) {
    inline.always(copyValue(to, at, 32));
    return to + <usize>load<u8>(at, 31);
  }
  if (kind === Print.Timestamp) return putTimestamp(load<i64>(at), scale, to);
  if (kind === Print.Zoned) return put(90, putTimestamp(load<i64>(at), scale, to));
  if (kind === Print.Boolean) {
    const bit = bitAt(values, index);
    store<u64>(to, select<u64>(0x65757274, 0x65736c6166, bit));
    return to + 5 - <usize>bit;
  }
  if (kind === Print.Uuid) return putUuid(at, to);
  const unsigned = load<u64>(at) & (u64.MAX_VALUE >> <u64>(64 - width * 8));
  if (kind === Print.Unsigned) return putDecimal(unsigned, 0, to);
  if (kind === Print.Time) return putTime(unsigned, scale, to);
  const start = width ? at : values + offsetOf(node, index);
  const length = width ? width : offsetOf(node, index + 1) - offsetOf(node, index);
  if (length * 2 > limit - to) return 0;
  if (kind === Print.Hex) return putHex(start, length, to);
  memory.copy(to, start, length);
  return to + length;
}

function putItems(node: usize, isMap: bool, index: usize, to: usize): usize {
  const first = load<usize>(node, PrintNode.Children);
  const kind = load<i32>(first, PrintNode.Kind);
  const start = offsetOf(node, index);
  const end = offsetOf(node, index + 1);
  to = put(isMap ? 123 : 91, to);
  for (let item = start; item < end; item++) {
    if (item > start) to = put(COMMA, to);
    const addsQuotes = isMap && kind < Print.String;
    to = putJson(first, item, addsQuotes ? put(QUOTE, to) : to);
    if (to && isMap) to = putJson(first + PrintNode.Bytes, item, put(58, addsQuotes ? put(QUOTE, to) : to));
    if (!to) return 0;
  }
  return to > limit ? 0 : put(isMap ? 125 : 93, to);
}

function putMembers(node: usize, index: usize, to: usize): usize {
  let child = load<usize>(node, PrintNode.Children);
  to = put(123, to);
  for (let left = load<u32>(node, PrintNode.ChildCount); left; left--, child += PrintNode.Bytes) {
    const length = load<usize>(child, PrintNode.PrefixLength);
    if (to + length > limit) return 0;
    inline.always(copyValue(to, load<usize>(child, PrintNode.Prefix), length));
    to = putJson(child, index, to + length);
    if (!to) return 0;
  }
  return to > limit ? 0 : put(125, to);
}

function putJson(node: usize, index: usize, to: usize): usize {
  const kind = load<i32>(node, PrintNode.Kind);
  if (to >= limit) return 0;
  if (inline.always(isNull(node, index))) {
    store<u32>(to, 0x6c6c756e);
    return to + 4;
  }
  if (kind === Print.String) {
    const at = load<usize>(node, PrintNode.Values) + offsetOf(node, index);
    const length = offsetOf(node, index + 1) - offsetOf(node, index);
    return length > limit - to ? 0 : inline.always(putJsonString(at, at + length, to, limit));
  }
  if (kind === Print.Struct) return putMembers(node, index, to);
  if (kind === Print.List || kind === Print.Map) return putItems(node, kind === Print.Map, index, to);
  const isQuoted = kind >= Print.Hex;
  store<u8>(to, QUOTE);
  to = inline.always(putPlain(node, kind, index, to + <usize>isQuoted));
  return to && isQuoted ? put(QUOTE, to) : to;
}

function putCells(node: usize, index: usize, escapeFormulas: bool, to: usize): usize {
  let child = load<usize>(node, PrintNode.Children);
  const row = to;
  for (let left = load<u32>(node, PrintNode.ChildCount); left; left--, child += PrintNode.Bytes) {
    const kind = load<i32>(child, PrintNode.Kind);
    const start = to;
    let needsQuotes = false;
    if (to >= limit) return 0;
    if (inline.always(isNull(child, index))) {
      to = put(COMMA, to);
      continue;
    }
    if (kind === Print.String) {
      const at = load<usize>(child, PrintNode.Values) + offsetOf(child, index);
      const length = offsetOf(child, index + 1) - offsetOf(child, index);
      if (length > limit - to) return 0;
      if (escapeFormulas && length && startsFormula(<u32>load<u8>(at))) to = put(39, to);
      needsQuotes = inline.always(copyCell(at, length, to));
      to += length;
    } else if (kind >= Print.List && kind <= Print.Struct) {
      to = putJson(child, index, to);
      needsQuotes = to !== 0 && copyCell(start, to - start, start);
    } else {
      to = inline.always(putPlain(child, kind, index, to));
      needsQuotes = to === start;
    }
    if (!to || (needsQuotes && to + (to - start) > limit)) return 0;
    to = put(COMMA, needsQuotes ? quoteCell(start, to) : to);
  }
  return max<usize>(to - 1, row);
}

/** Prints the rows from `first` on that fit `size` bytes, and returns the next row. The cursor is behind the text. */
export function printRows(
  root: usize,
  first: usize,
  count: usize,
  isCsv: bool,
  escapeFormulas: bool,
  to: usize,
  size: usize,
): usize {
  limit = to + size - 128;
  for (; first < count && to < limit; first++) {
    const end = isCsv ? putCells(root, first, escapeFormulas, to) : putMembers(root, first, to);
    if (!end) break;
    to = put(10, end);
  }
  setCursor(to);
  return first;
}

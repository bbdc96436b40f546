import { concatBytes, decodeUtf8, encodeUtf8 } from "../../../base/bytes.ts";

const LAST_CODE_POINT = 0x10ffff;

/** At most `length` bytes that sort no later than `bytes`. Text is cut between characters. */
export function truncateLower(bytes: Uint8Array, length: number, isText: boolean): Uint8Array {
  if (bytes.length <= length) return bytes;
  while (isText && length > 0 && (bytes[length]! & 0xc0) === 0x80) length--;
  return bytes.subarray(0, length);
}

/** About `length` bytes that sort no earlier than `bytes`, or `undefined` if the start of it is the greatest there is. */
export function truncateUpper(bytes: Uint8Array, length: number, isText: boolean): Uint8Array | undefined {
  if (bytes.length <= length) return bytes;
  for (let head = truncateLower(bytes, length, isText); head.length > 0; ) {
    const rest = truncateLower(head, head.length - 1, isText);
    const next = successor(head.subarray(rest.length), isText);
    if (next) return concatBytes([rest, next]);
    head = rest;
  }
  return undefined;
}

/** The character or byte after this one. Bytes that are not a character have none. */
function successor(unit: Uint8Array, isText: boolean): Uint8Array | undefined {
  if (!isText) return unit[0] === 255 ? undefined : Uint8Array.of(unit[0]! + 1);
  const point = decodeUtf8(unit).codePointAt(0)!;
  if (point === LAST_CODE_POINT || point === 0xfffd) return undefined;
  return encodeUtf8(String.fromCodePoint(point === 0xd7ff ? 0xe000 : point + 1));
}

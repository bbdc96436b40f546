// The encodings in which Connect's parser reads JSON. Its first two characters are ASCII, so zeros give them away.
import { viewOf } from "../../api/extension.ts";
import { badRecord } from "../model/record.ts";
import { asBuffer, utf8At } from "../node.ts";
import { textOf } from "./decoder.ts";

/** In Latin-1: half of a surrogate pair as three bytes, and NUL as two. Java's "modified UTF-8" writes both. */
const MODIFIED = /\xed[\xa0-\xbf][\x80-\xbf]|\xc0\x80/g;

function fromUtf32(bytes: Uint8Array, isLittle: boolean): string {
  if (bytes.length % 4 !== 0) throw new RangeError();
  const view = viewOf(bytes);
  let text = "";
  for (let at = 0; at < bytes.length; at += 4) text += String.fromCodePoint(view.getUint32(at, isLittle));
  return text;
}

function fromWide(bytes: Uint8Array): string {
  const isLittle = bytes[0] !== 0 && bytes[0] !== 0xfe;
  const isUtf32 = isLittle ? bytes[2] === 0 && bytes[3] === 0 : bytes[0] === 0 && bytes[1] === 0;
  try {
    if (isUtf32) return fromUtf32(bytes, isLittle);
    return new TextDecoder(isLittle ? "utf-16le" : "utf-16be", { fatal: true }).decode(bytes);
  } catch {
    throw badRecord("the record is not JSON text; is the converter the right one?");
  }
}

/** Such bytes can stand only in a string, so they are spelled as escapes. */
function fromModifiedUtf8(bytes: Uint8Array): string {
  const spell = (found: string): string => {
    const unit = found.length === 2 ? 0 : 0xd000 | ((found.charCodeAt(1) & 63) << 6) | (found.charCodeAt(2) & 63);
    return `\\u${unit.toString(16).padStart(4, "0")}`;
  };
  const escaped = asBuffer(bytes).toString("latin1").replace(MODIFIED, spell);
  return textOf(Uint8Array.from(escaped, (letter) => letter.charCodeAt(0)));
}

/** A value with nothing but white space is null, as in Connect. */
export function jsonTextOf(bytes: Uint8Array): string {
  const isWide = bytes[0] === 0 || bytes[1] === 0 || bytes[0]! >= 0xfe;
  const text = isWide ? fromWide(bytes) : (utf8At(bytes, 0, bytes.length) ?? fromModifiedUtf8(bytes));
  return text.charCodeAt(0) > 32 || /[^ \t\r\n]/.test(text) ? text : "null";
}

import { viewOf } from "../../base/bytes.ts";
import { corrupt } from "../../base/lake-error.ts";

const ALPHABET = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/** ZeroMQ's Base85: five characters for each four bytes. */
export function decodeZ85(text: string): Uint8Array {
  const view = new DataView(new ArrayBuffer(Math.ceil(text.length / 5) * 4));
  for (let at = 0; at < text.length; at += 5) {
    // Rust's encoder starts a short last group with a # for each missing byte, as no whole group can start.
    const missing = at + 5 === text.length ? /^#{0,3}/.exec(text.slice(at))![0].length : 0;
    let word = 0;
    for (let index = at + missing; index < at + 5; index++) {
      const digit = ALPHABET.indexOf(text[index] ?? " ");
      word = digit < 0 ? Infinity : word * 85 + digit;
    }
    word *= 256 ** missing;
    if (word >= 2 ** 32) throw corrupt("a deletion vector's Z85 text is invalid");
    view.setUint32((at / 5) * 4, word);
  }
  return new Uint8Array(view.buffer);
}

/** For a multiple of four bytes. */
export function encodeZ85(bytes: Uint8Array): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += 4) {
    const word = viewOf(bytes).getUint32(at);
    for (let power = 4; power >= 0; power--) text += ALPHABET[Math.floor(word / 85 ** power) % 85];
  }
  return text;
}

const [QUOTE, BACKSLASH] = [34, 92];

/** The tokens of a JSON text. Every JSON parser outside the kernels reads through this. */
export class JsonCursor {
  text = "";
  at = 0;
  readonly #invalid: (rest: string, at: number) => Error;

  /** `invalid` makes the error for a text that goes wrong where `rest` begins. */
  constructor(invalid: (rest: string, at: number) => Error) {
    this.#invalid = invalid;
  }

  fault(): Error {
    return this.#invalid(this.text.slice(this.at), this.at);
  }

  /** The code of the next character that is not white space, or -1. */
  peek(): number {
    const { text } = this;
    for (; this.at < text.length; this.at++) {
      const code = text.charCodeAt(this.at);
      if (code > 32 || (code !== 32 && code !== 10 && code !== 13 && code !== 9)) return code;
    }
    return -1;
  }

  take(code: number): boolean {
    if (this.peek() !== code) return false;
    this.at++;
    return true;
  }

  /** Takes exactly this text, if it comes next. */
  takeText(expected: string): boolean {
    const { text, at } = this;
    if (at + expected.length > text.length) return false;
    for (let index = 0; index < expected.length; index++)
      if (text.charCodeAt(at + index) !== expected.charCodeAt(index)) return false;
    this.at += expected.length;
    return true;
  }

  string(): string {
    const { text, at } = this;
    let isPlain = true;
    let end = at + 1;
    for (; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (code === QUOTE) break;
      if (code === BACKSLASH) end++;
      if (code === BACKSLASH || code < 32) isPlain = false;
    }
    if (end >= text.length || text.charCodeAt(at) !== QUOTE) throw this.fault();
    const value = isPlain ? text.slice(at + 1, end) : this.unescape(text.slice(at, end + 1));
    this.at = end + 1;
    return value;
  }

  protected unescape(quoted: string): string {
    try {
      return JSON.parse(quoted);
    } catch {
      throw this.fault();
    }
  }
}

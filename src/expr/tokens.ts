import { LakeError, type LakeErrorCode } from "../base/lake-error.ts";
import type { Literal, LiteralRun, Piece } from "./sql.ts";

export interface Token {
  /** A `word` is bare, and so may be a keyword; a `name` was quoted. A `run` stands only in the list of an IN. */
  readonly kind: "word" | "name" | "symbol" | "literal" | "run" | "end";
  /** With where each of its literals starts, if they were in the text. */
  readonly run?: LiteralRun & { readonly places?: readonly number[] };
  readonly text: string;
  readonly type?: Literal["type"];
  readonly isPassed?: Literal["isPassed"];
  /** Where it starts in the source. */
  readonly at: number;
}

const TOKEN =
  /(?<space>\s+|\/\*[\s\S]*?\*\/)|(?<comment>--.*)|[xX]'(?<bytes>[^']*)'|(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?![\p{L}_\d])|(?<word>[\p{L}_][\p{L}\p{M}\p{N}_$]*)|'(?<string>[^']*(?:''[^']*)*)'|"(?<name>[^"]*(?:""[^"]*)*)"|(?<symbol><=|>=|<>|!=|==|=>|::|\|\||->>?|!?~\*?|\/\/|\/(?!\*)|[=<>(),.:;[\]{}+*%^-])/uy;
const RUNS = [
  ["number", /(\s*)(-?\d+(?:\.\d+)?)\s*,/y],
  ["string", /(\s*)'([^']*)'\s*,/y],
] as const;
const CONTEXT = 60;
const CODES: Partial<Record<string, LakeErrorCode>> = { filter: "invalid-filter", query: "invalid-query" };

function tokenOf(piece: Exclude<Piece, string>, at: number): Token {
  if ("texts" in piece) return { kind: "run", text: "", run: piece, at };
  return "name" in piece ? { kind: "name", text: piece.name, at } : { kind: "literal", ...piece, at };
}

/** The tokens of a filter, a schema or the like, and a position in them. Errors name the `subject`. */
export class Tokens {
  readonly #tokens: Token[] = [];
  readonly #source: string;
  readonly #subject: string;
  #next = 0;
  /** A comment that reaches the end of a piece goes on through the values behind it. */
  #inComment = false;

  constructor(pieces: readonly Piece[], subject: string) {
    this.#subject = subject;
    // Values are shown as "?", since they may be private.
    this.#source = pieces.map((piece) => (typeof piece === "string" ? piece : "?")).join("");
    let at = 0;
    for (const piece of pieces) {
      if (typeof piece === "string") this.#scan(piece, at);
      else if (!this.#inComment) this.#tokens.push(tokenOf(piece, at));
      at += typeof piece === "string" ? piece.length : 1;
    }
    this.#tokens.push({ kind: "end", text: "", at });
  }

  #scan(text: string, base: number): void {
    const first = this.#inComment ? text.search(/[\r\n]|$/) : 0;
    this.#inComment &&= first === text.length;
    for (let start = first; start < text.length; start = this.#scanRun(text, TOKEN.lastIndex, base)) {
      TOKEN.lastIndex = start;
      const at = base + start;
      const groups = TOKEN.exec(text)?.groups;
      if (!groups) throw this.error(describeStray(text[start]!), at);
      const { bytes, number, word, string, name, symbol, comment } = groups;
      this.#inComment = comment !== undefined && TOKEN.lastIndex === text.length;
      if (bytes !== undefined) this.#tokens.push({ kind: "literal", type: "bytes", text: bytes, at });
      else if (number) this.#tokens.push({ kind: "literal", type: "number", text: number, at });
      else if (string !== undefined)
        this.#tokens.push({ kind: "literal", type: "string", text: string.replaceAll("''", "'"), at });
      else if (name !== undefined) this.#tokens.push({ kind: "name", text: name.replaceAll('""', '"'), at });
      else if (word || symbol) this.#tokens.push({ kind: word ? "word" : "symbol", text: (word ?? symbol)!, at });
    }
  }

  /** Takes the plain numbers or strings that open the list of an IN, each with its comma, and returns where they end. */
  #scanRun(text: string, start: number, base: number): number {
    const [word, bracket] = [this.#tokens.at(-2), this.#tokens.at(-1)];
    if (
      text[start - 1] !== "(" ||
      bracket?.kind !== "symbol" ||
      word?.kind !== "word" ||
      word.text.toUpperCase() !== "IN"
    )
      return start;
    for (const [type, pattern] of RUNS) {
      const run = { type, texts: [] as string[], places: [] as number[] };
      let end = start;
      pattern.lastIndex = start;
      for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
        run.texts.push(match[2]!);
        run.places.push(base + match.index + match[1]!.length);
        end = pattern.lastIndex;
      }
      if (end === start) continue;
      this.#tokens.push({ kind: "run", text: "", run, at: run.places[0]! });
      // The last comma is an ordinary token.
      return end - 1;
    }
    return start;
  }

  peek(ahead = 0): Token {
    return this.#tokens[this.#next + ahead] ?? this.#tokens.at(-1)!;
  }

  take(): Token {
    const token = this.peek();
    this.#next++;
    return token;
  }

  /** Whether these keywords or symbols come next. They are in upper case, with spaces between them. */
  isAt(words: string, ahead = 0): boolean {
    const { kind, text } = this.peek(ahead);
    if ((kind !== "word" && kind !== "symbol") || !words.startsWith(text.toUpperCase())) return false;
    return (
      words.length === text.length || (words[text.length] === " " && this.isAt(words.slice(text.length + 1), ahead + 1))
    );
  }

  /** Takes them if they do. */
  accept(words: string): boolean {
    const found = this.isAt(words);
    if (found) this.#next += words.split(" ").length;
    return found;
  }

  /** Refuses by name what is SQL, but not lakekit's. */
  refuse(...forms: readonly string[]): void {
    const found = forms.find((words) => this.isAt(words));
    if (found) throw this.error(`${found} is not supported`, undefined, "unsupported");
  }

  expect(text: string): void {
    if (!this.accept(text)) throw this.error(`expected ${text}`);
  }

  expectEnd(otherwise: string): void {
    if (this.peek().kind !== "end") throw this.error(`expected ${otherwise}`);
  }

  name(): Token {
    if (this.peek().kind !== "word" && this.peek().kind !== "name") throw this.error("expected a column's name");
    return this.take();
  }

  /** A column's name, dotted into structs. */
  path(): Token[] {
    const names = [this.name()];
    while (this.accept(".")) names.push(this.name());
    return names;
  }

  /** The text from a place up to the next token, with a `?` for each value of a template. */
  textSince(at: number): string {
    return this.#source.slice(at, this.peek().at).trim();
  }

  /** Items separated by commas. */
  list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.accept(",")) items.push(item());
    return items;
  }

  /** An error that points at the place. */
  error(reason: string, at = this.peek().at, code?: LakeErrorCode): LakeError {
    const start = Math.max(0, at - CONTEXT);
    const line = this.#source.slice(start, at + CONTEXT).replace(/\s/g, " ");
    const fallback = CODES[this.#subject] ?? "invalid-argument";
    const lines = this.#source.slice(0, at).split("\n");
    const place =
      lines.length > 1 ? `line ${lines.length}, position ${lines.at(-1)!.length + 1}` : `position ${at + 1}`;
    const message = `in the ${this.#subject} at ${place}: ${reason}\n  ${line}\n  ${blanksUnder(line.slice(0, at - start))}^`;
    return new LakeError(code ?? fallback, message, { position: at });
  }
}

/** As wide as the text is in a terminal, where an accent takes no cell, and an emoji or an East Asian character two. */
function blanksUnder(text: string): string {
  const wide = /[\p{Emoji_Presentation}\p{Ideographic}\u3000-\u30ff\uac00-\ud7a3\uff01-\uff60]/gu;
  return text.replace(/\p{M}/gu, "").replace(wide, "  ").replace(/./gsu, " ");
}

function describeStray(character: string): string {
  if (character === "'" || character === '"') return "this quote is never closed";
  if (character === "/") return "this comment is never closed";
  if (/[`‘’“”]/.test(character))
    return `unexpected ${character}; put names in "double quotes" and text in 'single quotes'`;
  if (/\d/.test(character)) return "this is not a number; put a name that starts with a digit in double quotes";
  return `unexpected ${character}`;
}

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
  /(?<space>\s+)|[xX]'(?<bytes>[^']*)'|(?<number>[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?![\p{L}_\d])|(?<word>[\p{L}_][\p{L}\p{M}\p{N}_$]*)|'(?<string>[^']*(?:''[^']*)*)'|"(?<name>[^"]*(?:""[^"]*)*)"|(?<symbol><=|>=|<>|!=|==|[=<>(),.:[\]])/uy;
const RUNS = [
  ["number", /(\s*)(-?\d+(?:\.\d+)?)\s*,/y],
  ["string", /(\s*)'([^']*)'\s*,/y],
] as const;
const CONTEXT = 60;

/** The tokens of a filter, a schema or the like, and a position in them. Errors name the `subject`. */
export class Tokens {
  readonly #tokens: Token[] = [];
  readonly #source: string;
  readonly #subject: string;
  #next = 0;

  constructor(pieces: readonly Piece[], subject: string) {
    this.#subject = subject;
    // Values are shown as "?", since they may be private.
    this.#source = pieces.map((piece) => (typeof piece === "string" ? piece : "?")).join("");
    let at = 0;
    for (const piece of pieces) {
      if (typeof piece === "string") this.#scan(piece, at);
      else if ("texts" in piece) this.#tokens.push({ kind: "run", text: "", run: piece, at });
      else
        this.#tokens.push("name" in piece ? { kind: "name", text: piece.name, at } : { kind: "literal", ...piece, at });
      at += typeof piece === "string" ? piece.length : 1;
    }
    this.#tokens.push({ kind: "end", text: "", at });
  }

  #scan(text: string, base: number): void {
    for (let start = 0; start < text.length; start = this.#scanRun(text, TOKEN.lastIndex, base)) {
      TOKEN.lastIndex = start;
      const at = base + start;
      const groups = TOKEN.exec(text)?.groups;
      if (!groups) throw this.error(describeStray(text[start]!), at);
      const { bytes, number, word, string, name, symbol } = groups;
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
    return this.#tokens[Math.min(this.#next + ahead, this.#tokens.length - 1)]!;
  }

  take(): Token {
    const token = this.peek();
    this.#next++;
    return token;
  }

  /** Takes the next token if it is this keyword or symbol. */
  accept(text: string): boolean {
    const { kind, text: next } = this.peek();
    const found = (kind === "word" || kind === "symbol") && next.toUpperCase() === text;
    if (found) this.#next++;
    return found;
  }

  expect(text: string): void {
    if (!this.accept(text)) throw this.error(`expected ${text}`);
  }

  expectEnd(otherwise: string): void {
    if (this.peek().kind !== "end") throw this.error(`expected ${otherwise}`);
  }

  /** A column's name, dotted into structs. */
  path(): Token[] {
    const names: Token[] = [];
    do {
      if (this.peek().kind !== "word" && this.peek().kind !== "name") throw this.error("expected a column's name");
      names.push(this.take());
    } while (this.accept("."));
    return names;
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
    const fallback = this.#subject === "filter" ? "invalid-filter" : "invalid-argument";
    const message = `in the ${this.#subject} at position ${at + 1}: ${reason}\n  ${line}\n  ${" ".repeat(at - start)}^`;
    return new LakeError(code ?? fallback, message);
  }
}

function describeStray(character: string): string {
  if (character === "'" || character === '"') return "this quote is never closed";
  if (/[`‘’“”]/.test(character))
    return `unexpected ${character}; put names in "double quotes" and text in 'single quotes'`;
  if (/\d/.test(character)) return "this is not a number; put a name that starts with a digit in double quotes";
  return `unexpected ${character}`;
}

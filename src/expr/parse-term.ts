// The grammar of expressions, with PostgreSQL's precedence. Filters, `update` and queries all use it.
import { INTERVAL, TIMESTAMPTZ, UUID } from "../base/data-type.ts";
import { LIMITS } from "../base/limits.ts";
import { EQUAL, GREATER, LESS } from "./filter.ts";
import { literalAt, type PlacedRun } from "./in-list.ts";
import { readCall, type TermReader, textTerm } from "./parse-call.ts";
import { readCastType } from "./parse-type.ts";
import { readLiteral } from "./read-literal.ts";
import type { Query, Term } from "./syntax.ts";
import type { Token, Tokens } from "./tokens.ts";

/** Each with the outcomes that it accepts. */
export const COMPARISONS = new Map([
  ["=", EQUAL],
  ["==", EQUAL],
  ["!=", LESS | GREATER],
  ["<>", LESS | GREATER],
  ["<", LESS],
  ["<=", LESS | EQUAL],
  [">", GREATER],
  [">=", GREATER | EQUAL],
]);

/** From the loosest to the tightest. */
enum Level {
  Or,
  And,
  Not,
  Is,
  Comparison,
  Pattern,
  Other,
  Sum,
  Product,
  Power,
  Zone,
  Sign,
}

const LEVELS = new Map([
  ...["||", "->", "->>", "~", "~*", "!~", "!~*"].map((symbol) => [symbol, Level.Other] as const),
  ...["+", "-"].map((symbol) => [symbol, Level.Sum] as const),
  ...["*", "/", "//", "%"].map((symbol) => [symbol, Level.Product] as const),
  ["^", Level.Power],
]);

/** Words that end an expression or a table, and so are no name unless quoted. */
const RESERVED =
  /^(all|and|as|asc|between|cross|desc|distinct|else|end|except|fetch|for|from|full|group|having|ilike|in|inner|intersect|into|is|join|lateral|left|like|limit|natural|not|offset|on|or|order|qualify|right|select|then|union|using|when|where|window|with)$/i;
const INTERVAL_UNITS = /^(year|quarter|month|week|day|hour|minute|second|millisecond|microsecond)s?$/i;
const CLOCKS = ["CURRENT_DATE", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP"];

export function isName({ kind, text }: Token): boolean {
  return kind === "name" || (kind === "word" && !RESERVED.test(text));
}

/** A name as a query must spell it. */
export function sqlName(name: string): string {
  return /^[A-Za-z_]\w*$/.test(name) && !RESERVED.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

export interface Grammar {
  /** Reads a query, where there may be subqueries. */
  readonly query?: () => Query;
  /** A word for which this holds is a name, even if SQL has another use for it. */
  readonly isColumn?: (word: string) => boolean;
}

function operator(name: string, at: number, ...args: Term[]): Term {
  return { kind: "operator", name, at, args };
}

function negatedIf(not: boolean, term: Term): Term {
  return not ? operator("not", term.at, term) : term;
}

/** The items of a list, with a term for each literal of a run. */
export function termsOf(items: readonly (Term | PlacedRun)[]): Term[] {
  return items.flatMap((item): Term[] => {
    if ("kind" in item) return [item];
    return item.texts.map((_, at) => ({ kind: "literal", at: item.at, literal: literalAt(item, at) }));
  });
}

export class TermParser implements TermReader {
  readonly tokens: Tokens;
  readonly #grammar: Grammar;
  #depth = 0;

  constructor(tokens: Tokens, grammar: Grammar) {
    this.tokens = tokens;
    this.#grammar = grammar;
  }

  readonly term = (): Term => this.nested(() => this.#above(Level.Or));
  readonly operand = (): Term => this.nested(() => this.#above(Level.Other));

  /** Counts the nesting, so that no text can exhaust the stack. */
  nested<T>(read: () => T): T {
    if (this.#depth++ > LIMITS.filterDepth)
      throw this.tokens.error(`brackets nest deeper than the limit of ${LIMITS.filterDepth}`);
    const inside = read();
    this.#depth--;
    return inside;
  }

  /** An expression whose operators bind at least as tightly as `level`. */
  #above(level: Level): Term {
    let left = this.#prefixed();
    for (let count = 0; ; count++) {
      const longer = this.#continued(left, level);
      if (!longer) return left;
      if (count > LIMITS.expressionDepth)
        throw this.tokens.error(`a chain of operators is longer than the limit of ${LIMITS.expressionDepth}`);
      left = longer;
    }
  }

  #prefixed(): Term {
    const { tokens } = this;
    const { at } = tokens.peek();
    if (tokens.isAt("NOT")) {
      let not = false;
      while (tokens.accept("NOT")) not = !not;
      const inner = negatedIf(
        true,
        this.nested(() => this.#above(Level.Not)),
      );
      return negatedIf(!not, inner);
    }
    // A sign belongs to its number, unless a cast comes between them: the least long has no positive twin.
    const isSigned = tokens.peek(1).type === "number" && tokens.peek(2).text !== "::";
    const sign = isSigned ? undefined : ["-", "+"].find((symbol) => tokens.accept(symbol));
    return sign
      ? operator(
          sign,
          at,
          this.nested(() => this.#above(Level.Sign)),
        )
      : this.#primary();
  }

  #continued(left: Term, level: Level): Term | undefined {
    const { tokens } = this;
    const { kind, text, at } = tokens.peek();
    if (kind === "word") return this.#afterWord(left, level, at);
    if (kind !== "symbol") return undefined;
    if (tokens.accept("::")) return { kind: "cast", at, value: left, type: readCastType(tokens), isTry: false };
    if (tokens.accept(".")) return operator("[]", at, left, textTerm(tokens.name().text, at));
    if (tokens.accept("[")) return operator("[]", at, left, this.#closedBy("]", this.term()));
    const own = COMPARISONS.has(text) ? Level.Comparison : LEVELS.get(text);
    if (own === undefined || own < level) return undefined;
    tokens.take();
    const quantifier = own === Level.Comparison && ["ANY (", "SOME (", "ALL ("].find((words) => tokens.accept(words));
    if (quantifier) return this.#quantified(left, text, quantifier === "ALL (", at);
    return operator(text, at, left, this.#above(own + 1));
  }

  #afterWord(left: Term, level: Level, at: number): Term | undefined {
    const { tokens } = this;
    for (const [word, own] of [
      ["OR", Level.Or],
      ["AND", Level.And],
    ] as const) {
      if (own < level || !tokens.isAt(word)) continue;
      const args = [left];
      while (tokens.accept(word)) args.push(this.#above(own + 1));
      return { kind: "operator", name: word.toLowerCase(), at, args };
    }
    if (level <= Level.Is && tokens.accept("IS")) return this.#afterIs(left, at);
    if (level <= Level.Zone && tokens.accept("AT TIME ZONE"))
      return { kind: "call", at, name: "timezone", args: [this.#above(Level.Sign), left] };
    tokens.refuse("COLLATE", "SIMILAR TO", "NOT SIMILAR TO", "OVERLAPS");
    const word =
      level <= Level.Pattern &&
      ["IN", "BETWEEN", "LIKE", "ILIKE"].find((one) => tokens.isAt(one) || tokens.isAt(`NOT ${one}`));
    if (!word) return undefined;
    const not = tokens.accept("NOT");
    tokens.take();
    if (word === "IN") return negatedIf(not, this.#afterIn(left, at));
    const args = [left, this.operand()];
    if (word === "BETWEEN") tokens.expect("AND");
    if (word === "BETWEEN" || tokens.accept("ESCAPE")) args.push(this.operand());
    return negatedIf(not, operator(word.toLowerCase(), at, ...args));
  }

  #afterIs(left: Term, at: number): Term {
    const { tokens } = this;
    const not = tokens.accept("NOT");
    if (tokens.accept("DISTINCT FROM"))
      return negatedIf(!not, operator("is not distinct from", at, left, this.#above(Level.Comparison)));
    const word = ["NULL", "UNKNOWN", "TRUE", "FALSE"].find((one) => tokens.accept(one));
    if (!word) throw tokens.error("expected NULL, TRUE, FALSE or DISTINCT FROM");
    return negatedIf(not, operator(word === "UNKNOWN" ? "is null" : `is ${word.toLowerCase()}`, at, left));
  }

  #afterIn(value: Term, at: number): Term {
    this.tokens.expect("(");
    const query = this.#subquery();
    if (query) return { kind: "subquery", at, query, compared: { value, accept: EQUAL, all: false } };
    const items = this.#items(")");
    // An array in a template brings its own brackets, so IN (${ids}) has them twice.
    const [only] = items;
    const isDoubled = items.length === 1 && "kind" in only! && only.kind === "operator" && only.name === "row";
    return {
      kind: "in",
      at,
      value,
      items: isDoubled && !(value.kind === "operator" && value.name === "row") ? only.args : items,
    };
  }

  #quantified(value: Term, symbol: string, all: boolean, at: number): Term {
    const query = this.#subquery();
    const accept = COMPARISONS.get(symbol)!;
    if (query) return { kind: "subquery", at, query, compared: { value, accept, all } };
    if (accept !== (all ? LESS | GREATER : EQUAL))
      throw this.tokens.error("only = ANY and <> ALL take a list; give the others a subquery", at, "unsupported");
    if (this.tokens.accept("("))
      return negatedIf(all, this.#closedBy(")", { kind: "in", at, value, items: this.#items(")") }));
    return negatedIf(all, operator("in list", at, value, this.#closedBy(")", this.term())));
  }

  #closedBy<T>(symbol: string, inside: T): T {
    this.tokens.expect(symbol);
    return inside;
  }

  #items(closing: string): (Term | PlacedRun)[] {
    const { tokens } = this;
    if (tokens.accept(closing)) return [];
    const item = (): Term | PlacedRun => {
      const { run } = tokens.peek();
      return run ? { ...run, at: tokens.take().at } : this.term();
    };
    return this.#closedBy(closing, tokens.list(item));
  }

  /** Whether a query starts here. Brackets may open either a query or an expression, and what follows them tells. */
  isAtQuery(): boolean {
    const { tokens } = this;
    let opened = 0;
    while (tokens.isAt("(", opened) && opened <= LIMITS.filterDepth) opened++;
    const { text } = tokens.peek(opened);
    if (!["SELECT", "WITH", "VALUES ("].some((words) => tokens.isAt(words, opened)) || this.#grammar.isColumn?.(text))
      return false;
    for (let [ahead, depth] = [opened, opened]; opened > 0 && tokens.peek(ahead).kind !== "end"; ahead++) {
      depth += Number(tokens.isAt("(", ahead)) - Number(tokens.isAt(")", ahead));
      if (depth >= opened) continue;
      opened = depth;
      if (![")", "UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT"].some((word) => tokens.isAt(word, ahead + 1)))
        return false;
    }
    return true;
  }

  /** Behind an opening bracket: a query and the closing one, if a query starts here. */
  #subquery(): Query | undefined {
    if (!this.isAtQuery()) return undefined;
    const { query } = this.#grammar;
    if (!query) throw this.tokens.error("a subquery can stand only in a query");
    return this.#closedBy(")", query());
  }

  #primary(): Term {
    const { tokens } = this;
    const token = tokens.peek();
    const { at } = token;
    const literal = readLiteral(tokens);
    if (literal) return { kind: "literal", at, literal };
    if (tokens.accept("(")) {
      const query = this.#subquery();
      if (query) return { kind: "subquery", at, query };
      const args = termsOf(this.#items(")"));
      return args.length === 1 ? args[0]! : { kind: "operator", name: "row", at, args };
    }
    if (tokens.accept("[") || tokens.accept("ARRAY ["))
      return { kind: "call", at, name: "list_value", args: termsOf(this.#items("]")) };
    if (tokens.accept("{")) return this.#struct(at);
    const isColumn =
      token.kind === "word" && this.#grammar.isColumn?.(token.text) && !tokens.isAt("(", 1) && !tokens.isAt("WHEN", 1);
    const special = token.kind === "word" && !isColumn && this.#special(at);
    if (special) return special;
    if ((isName(token) || tokens.isAt("LEFT") || tokens.isAt("RIGHT")) && tokens.isAt("(", 1)) {
      tokens.take();
      tokens.take();
      return readCall(token, this);
    }
    if (!isColumn && !isName(token))
      throw tokens.error(tokens.peek(-1).kind === "symbol" ? "expected a value" : "expected a column or a value");
    return { kind: "name", at, path: tokens.path() };
  }

  #struct(at: number): Term {
    const { tokens } = this;
    const names: string[] = [];
    const values = tokens.list(() => {
      names.push((tokens.peek().type === "string" ? tokens.take() : tokens.name()).text);
      tokens.expect(":");
      return this.term();
    });
    return this.#closedBy("}", { kind: "struct", at, names, values });
  }

  /** What starts with a keyword. */
  #special(at: number): Term | undefined {
    const { tokens } = this;
    if (tokens.accept("CASE")) return this.#case(at);
    const cast = ["CAST (", "TRY_CAST ("].find((words) => tokens.accept(words));
    if (cast) {
      const value = this.#closedBy("AS", this.term());
      return this.#closedBy(")", { kind: "cast", at, value, type: readCastType(tokens), isTry: cast !== "CAST (" });
    }
    if (tokens.accept("EXISTS (")) {
      const query = this.#subquery();
      if (!query) throw tokens.error("expected a query");
      return { kind: "subquery", at, query, exists: true };
    }
    const clock = !tokens.isAt("(", 1) && CLOCKS.find((word) => tokens.accept(word));
    if (clock) return { kind: "call", at, name: clock.toLowerCase(), args: [] };
    const typed = tokens.accept("TIMESTAMP WITH TIME ZONE")
      ? TIMESTAMPTZ
      : tokens.peek(1).type && tokens.accept("UUID") && UUID;
    if (typed) return { kind: "cast", at, value: this.#primary(), type: typed, isTry: false };
    const isInterval = tokens.peek(1).type || tokens.isAt("(", 1);
    if (!isInterval || !tokens.accept("INTERVAL")) return undefined;
    const value = this.#primary();
    const { kind, text } = tokens.peek();
    if (kind !== "word" || !INTERVAL_UNITS.test(text)) return { kind: "cast", at, value, type: INTERVAL, isTry: false };
    return operator(
      "*",
      at,
      { kind: "cast", at, value: textTerm(`1 ${tokens.take().text}`, at), type: INTERVAL, isTry: false },
      value,
    );
  }

  #case(at: number): Term {
    const { tokens } = this;
    const value = tokens.isAt("WHEN") ? undefined : this.term();
    const whens: [Term, Term][] = [];
    tokens.expect("WHEN");
    do whens.push([this.#closedBy("THEN", this.term()), this.term()]);
    while (tokens.accept("WHEN"));
    return this.#closedBy("END", {
      kind: "case",
      at,
      value,
      whens,
      otherwise: tokens.accept("ELSE") ? this.term() : undefined,
    });
  }
}

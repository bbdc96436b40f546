import { parseHex } from "../base/bytes.ts";
import { isNested, typeName } from "../base/data-type.ts";
import type { Field } from "../base/field.ts";
import type { Scalar } from "../base/scalar.ts";
import { fitsType } from "../base/scalar-range.ts";
import { parseTime, parseTimestamp } from "../base/temporal.ts";
import { bindLiteral } from "./bind-literal.ts";
import type { Literal } from "./sql.ts";
import type { Tokens } from "./tokens.ts";

export type Placed = Literal & { readonly at: number };

const TYPED_LITERALS = new Map<string, Literal["type"]>([
  ["DATE", "date"],
  ["TIME", "time"],
  ["TIMESTAMP", "timestamp"],
  ["TIMESTAMPTZ", "timestamp"],
]);

export function readLiteral(tokens: Tokens): Placed | undefined {
  const { kind, type, text, isPassed, at } = tokens.peek();
  const typed = kind === "word" && tokens.peek(1).type === "string" && TYPED_LITERALS.get(text.toUpperCase());
  if (typed) {
    tokens.take();
    const value = tokens.take();
    const parsed = typed === "time" ? parseTime(value.text) : parseTimestamp(value.text);
    if (parsed === undefined || (typed === "date" && value.text.includes(":"))) {
      const example = { time: "12:00:00.5", date: "2026-01-31" }[typed as string] ?? "2026-01-31T12:00:00Z";
      throw tokens.error(`this is not a ${typed}; write it like '${example}'`, value.at);
    }
    return { type: typed, text: value.text, at, isZoned: /tz$/i.test(text) };
  }
  const sign = tokens.peek(1).type === "number" && ["-", "+"].find((symbol) => tokens.accept(symbol));
  if (sign) {
    const digits = tokens.take().text;
    return { type: "number", text: sign === "+" ? digits : `-${digits}`.replace("--", ""), at };
  }
  if (type === "bytes" && !parseHex(text)) throw tokens.error("expected pairs of hexadecimal digits");
  if (type) return { type, text: tokens.take().text, isPassed, at };
  if (tokens.accept("TRUE") || tokens.accept("FALSE")) return { type: "boolean", text, at };
  return tokens.accept("NULL") ? { type: "null", text, at } : undefined;
}

export function expectLiteral(tokens: Tokens): Placed {
  const literal = readLiteral(tokens);
  if (literal) return literal;
  const { kind } = tokens.peek();
  throw tokens.error(`expected a value${kind === "word" || kind === "name" ? "; put text in 'single quotes'" : ""}`);
}

/** A literal that is to be stored in a field, and so must be exactly one of its values. */
export function expectValue(tokens: Tokens, field: Field): Scalar | null {
  return exactValue(expectLiteral(tokens), field, tokens);
}

export function exactValue(literal: Placed, { name, type, nullable }: Field, tokens: Tokens): Scalar | null {
  if (literal.type === "null") {
    if (nullable) return null;
    throw tokens.error(`${name} is required, and cannot be null`, literal.at);
  }
  if (!isNested(type)) {
    const bound = bindLiteral(literal, type);
    const overflows =
      literal.type === "number" &&
      typeof bound?.value === "number" &&
      /\d/.test(literal.text) &&
      !Number.isFinite(bound.value);
    if (bound?.exact && !overflows && fitsType(bound.value!, type)) return bound.value!;
  }
  throw tokens.error(`this value does not fit ${name}, which is of type ${typeName(type)}`, literal.at);
}

// The forms of a function call: its arguments, the few that SQL separates by keywords, and FILTER and OVER behind it.
import type { FrameBound, FunctionCall, Ordering, Term, WindowSyntax } from "./syntax.ts";
import type { Token, Tokens } from "./tokens.ts";

/** What these rules need of the expression parser. */
export interface TermReader {
  readonly tokens: Tokens;
  term(): Term;
  /** Stops before a comparison, IN, BETWEEN or AND. */
  operand(): Term;
}

export function textTerm(text: string, at: number): Term {
  return { kind: "literal", at, literal: { type: "string", text, at } };
}

export function readOrderings({ tokens, term }: TermReader): Ordering[] {
  return tokens.list(() => {
    const ordered = term();
    const descending = !tokens.accept("ASC") && tokens.accept("DESC");
    return { term: ordered, descending, nullsFirst: !tokens.accept("NULLS LAST") && tokens.accept("NULLS FIRST") };
  });
}

function readBound({ tokens, operand }: TermReader): FrameBound {
  if (tokens.accept("CURRENT ROW")) return { side: 0 };
  const offset = tokens.accept("UNBOUNDED") ? undefined : operand();
  if (tokens.accept("PRECEDING")) return { side: -1, offset };
  tokens.expect("FOLLOWING");
  return { side: 1, offset };
}

function readFrame(reader: TermReader): WindowSyntax["frame"] {
  const { tokens } = reader;
  const { at } = tokens.peek();
  const unit = (["rows", "range", "groups"] as const).find((word) => tokens.accept(word.toUpperCase()));
  if (!unit) return undefined;
  const isBetween = tokens.accept("BETWEEN");
  const start = readBound(reader);
  if (isBetween) tokens.expect("AND");
  const end: FrameBound = isBetween ? readBound(reader) : { side: 0 };
  if (start.side > end.side || (start.side > 0 && !start.offset) || (end.side < 0 && !end.offset))
    throw tokens.error("this frame ends before it starts", at);
  if (!tokens.accept("EXCLUDE NO OTHERS")) tokens.refuse("EXCLUDE");
  return { unit, start, end };
}

export function readWindow(reader: TermReader): WindowSyntax {
  const { tokens, term } = reader;
  const { at } = tokens.peek();
  if (!tokens.accept("(")) return { at, base: tokens.name(), partitionBy: [], orderBy: [] };
  const isClause = ["PARTITION BY", "ORDER BY", "ROWS", "RANGE", "GROUPS", ")"].some((words) => tokens.isAt(words));
  const base = isClause ? undefined : tokens.name();
  const partitionBy = tokens.accept("PARTITION BY") ? tokens.list(term) : [];
  const orderBy = tokens.accept("ORDER BY") ? readOrderings(reader) : [];
  const frame = readFrame(reader);
  tokens.expect(")");
  return { at, base, partitionBy, orderBy, frame };
}

/** Gives the function that such a form amounts to, or nothing if the call is an ordinary one. */
function readKeywordForm(
  name: string,
  { tokens, term, operand }: TermReader,
): Pick<FunctionCall, "name" | "args"> | undefined {
  if (name === "extract") {
    const part = tokens.take();
    tokens.expect("FROM");
    return { name: "date_part", args: [textTerm(part.text, part.at), term()] };
  }
  if (name === "position") {
    const part = operand();
    tokens.expect("IN");
    return { name: "strpos", args: [term(), part] };
  }
  if (name === "substring") {
    const [text, { at }] = [term(), tokens.peek()];
    const start: Term =
      tokens.accept("FROM") || tokens.accept(",")
        ? term()
        : { kind: "literal", at, literal: { type: "number", text: "1", at } };
    return { name, args: tokens.accept("FOR") || tokens.accept(",") ? [text, start, term()] : [text, start] };
  }
  if (name !== "trim") return undefined;
  const side =
    [
      ["LEADING", "ltrim"],
      ["TRAILING", "rtrim"],
      ["BOTH", "trim"],
    ].find(([word]) => tokens.accept(word!))?.[1] ?? name;
  const first = tokens.isAt("FROM") ? [] : tokens.list(term);
  return { name: side, args: tokens.accept("FROM") ? [term(), ...first] : first };
}

function readArguments(name: string, reader: TermReader): Omit<FunctionCall, "kind" | "at"> {
  const { tokens, term } = reader;
  if ((name === "count" && tokens.accept("*")) || tokens.isAt(")")) return { name, args: [] };
  const distinct = !tokens.accept("ALL") && tokens.accept("DISTINCT");
  const args = tokens.list(term);
  const orderBy = tokens.accept("ORDER BY") ? readOrderings(reader) : undefined;
  return {
    name,
    args,
    distinct,
    orderBy,
    ignoreNulls: !tokens.accept("RESPECT NULLS") && tokens.accept("IGNORE NULLS"),
  };
}

/** Starts behind the opening bracket. */
export function readCall({ text, at }: Token, reader: TermReader): FunctionCall {
  const { tokens, term } = reader;
  const name = text.toLowerCase();
  const call: Omit<FunctionCall, "kind" | "at"> = readKeywordForm(name, reader) ?? readArguments(name, reader);
  tokens.expect(")");
  const clause = <T>(opening: string, read: () => T): T | undefined => {
    if (!tokens.accept(opening)) return undefined;
    const inside = read();
    tokens.expect(")");
    return inside;
  };
  const withinGroup = clause("WITHIN GROUP ( ORDER BY", () => readOrderings(reader));
  const filter = clause("FILTER ( WHERE", term);
  const treatment =
    tokens.isAt("NULLS OVER", 1) && ["RESPECT NULLS", "IGNORE NULLS"].find((words) => tokens.accept(words));
  const ignoreNulls = treatment === "IGNORE NULLS" || call.ignoreNulls;
  return {
    kind: "call",
    at,
    ...call,
    withinGroup,
    filter,
    ignoreNulls,
    over: tokens.accept("OVER") ? readWindow(reader) : undefined,
  };
}

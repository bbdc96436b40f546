// The grammar of queries. It also lists the tables that a query names, so that they can be opened before it is bound.
import { findByName } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { LIMITS } from "../../base/limits.ts";
import { readOrderings, readWindow } from "../../expr/parse-call.ts";
import { isName, TermParser } from "../../expr/parse-term.ts";
import type { Piece } from "../../expr/sql.ts";
import type {
  Alias,
  FromItem,
  JoinType,
  Query,
  QueryBody,
  Select,
  SelectItem,
  TableFunction,
  Term,
} from "../../expr/syntax.ts";
import { type Token, Tokens } from "../../expr/tokens.ts";
import { readGroupingSets } from "./parse-grouping.ts";

export type TableReference = (FromItem & { kind: "table" }) | TableFunction;

export interface Statement {
  readonly tokens: Tokens;
  readonly query: Query;
  readonly explain: "plan" | "analyze" | undefined;
  readonly references: readonly TableReference[];
}

export const WRITES = ["INSERT", "UPDATE", "DELETE", "MERGE", "CREATE"];
const OTHER_STATEMENTS = "DROP ALTER TRUNCATE COPY SET SHOW DESCRIBE BEGIN COMMIT PRAGMA CALL PIVOT".split(" ");
/** These would otherwise pass for an alias, and the error would point past them. */
const OTHER_CLAUSES = [
  "TABLESAMPLE",
  "RETURNING",
  "PIVOT (",
  "UNPIVOT (",
  "ASOF JOIN",
  "ASOF LEFT",
  "SEMI JOIN",
  "ANTI JOIN",
  "POSITIONAL JOIN",
  "USING SAMPLE",
];

export class QueryParser {
  readonly references: TableReference[] = [];
  readonly #tokens: Tokens;
  readonly #terms: TermParser;
  /** Of the WITH queries that can be seen from here. */
  readonly #named: { readonly name: string }[] = [];
  #parts = 0;

  constructor(tokens: Tokens) {
    this.#tokens = tokens;
    this.#terms = new TermParser(tokens, { query: this.query });
  }

  readonly query = (): Query => this.#terms.nested(() => this.#query());

  readonly term = (): Term => this.#terms.term();

  /** A WITH, if one comes next. */
  namedQueries(): Query["with"] {
    this.#tokens.refuse("WITH RECURSIVE");
    return this.#tokens.accept("WITH") ? this.#tokens.list(() => this.#namedQuery()) : [];
  }

  #countPart(): void {
    if (++this.#parts > LIMITS.queryParts)
      throw this.#tokens.error(`the query has more SELECTs and tables than the limit of ${LIMITS.queryParts}`);
  }

  inBrackets<T>(read: () => T): T {
    this.#tokens.expect("(");
    const inside = read();
    this.#tokens.expect(")");
    return inside;
  }

  names(): Token[] {
    return this.inBrackets(() => this.#tokens.list(() => this.#tokens.name()));
  }

  #query(): Query {
    const tokens = this.#tokens;
    const [{ at }, outer] = [tokens.peek(), this.#named.length];
    const named = this.namedQueries();
    const body = this.#combined(["UNION", "EXCEPT"], () => this.#combined(["INTERSECT"], () => this.#simple()));
    tokens.refuse("ORDER BY ALL");
    const orderBy = tokens.accept("ORDER BY") ? readOrderings(this.#terms) : [];
    let [limit, offset] = [this.#limit(), undefined as Term | undefined];
    if (tokens.accept("OFFSET")) {
      offset = this.#terms.term();
      if (!tokens.accept("ROWS")) tokens.accept("ROW");
      limit ??= this.#limit();
    }
    tokens.refuse("FOR UPDATE", "FOR SHARE");
    this.#named.length = outer;
    return { kind: "query", at, with: named, body, orderBy, limit, offset };
  }

  #limit(): Term | undefined {
    const tokens = this.#tokens;
    const { at } = tokens.peek();
    if (tokens.accept("LIMIT")) return tokens.accept("ALL") ? undefined : this.#terms.term();
    if (!tokens.accept("FETCH FIRST") && !tokens.accept("FETCH NEXT")) return undefined;
    const count: Term = tokens.isAt("ROW")
      ? { kind: "literal", at, literal: { type: "number", text: "1", at } }
      : this.#terms.operand();
    if (!tokens.accept("ROWS")) tokens.expect("ROW");
    tokens.refuse("WITH TIES");
    tokens.expect("ONLY");
    return count;
  }

  #namedQuery(): Query["with"][number] {
    const tokens = this.#tokens;
    const name = tokens.name();
    const columns = tokens.isAt("(") ? this.names() : [];
    tokens.expect("AS");
    if (!tokens.accept("MATERIALIZED")) tokens.accept("NOT MATERIALIZED");
    const query = this.inBrackets(this.query);
    this.#named.push({ name: name.text });
    return { name, columns, query };
  }

  #combined(words: readonly string[], part: () => QueryBody): QueryBody {
    const tokens = this.#tokens;
    for (let left = part(); ; ) {
      const { at } = tokens.peek();
      const word = words.find((one) => tokens.accept(one));
      if (!word) return left;
      const all = !tokens.accept("DISTINCT") && tokens.accept("ALL");
      tokens.refuse("BY NAME");
      left = { kind: word.toLowerCase() as "union", at, all, left, right: part() };
    }
  }

  #simple(): QueryBody {
    const tokens = this.#tokens;
    const { at } = tokens.peek();
    this.#countPart();
    if (tokens.isAt("(")) return this.inBrackets(this.query);
    if (tokens.accept("VALUES"))
      return { kind: "values", at, rows: tokens.list(() => this.inBrackets(() => tokens.list(this.#terms.term))) };
    const write = WRITES.find((word) => tokens.isAt(word));
    if (write)
      throw tokens.error(
        `${write} is not supported here: a query only reads, and \`execute\` runs a statement that writes`,
        at,
        "unsupported",
      );
    tokens.refuse(...OTHER_STATEMENTS);
    tokens.expect("SELECT");
    return this.#select(at);
  }

  #select(at: number): Select {
    const [tokens, { term }] = [this.#tokens, this.#terms];
    const distinct = tokens.accept("DISTINCT ON")
      ? this.inBrackets(() => tokens.list(term))
      : !tokens.accept("ALL") && tokens.accept("DISTINCT");
    const items = tokens.list(() => this.#item());
    tokens.refuse("INTO");
    const from = tokens.accept("FROM") ? this.fromList() : undefined;
    const where = tokens.accept("WHERE") ? term() : undefined;
    const groupingSets = tokens.accept("GROUP BY") ? readGroupingSets(this.#terms) : undefined;
    const having = tokens.accept("HAVING") ? term() : undefined;
    const definition = (): Select["windows"][number] => {
      const name = tokens.name();
      tokens.expect("AS");
      return [name, readWindow(this.#terms)];
    };
    const windows = tokens.accept("WINDOW") ? tokens.list(definition) : [];
    tokens.refuse("QUALIFY");
    return { kind: "select", at, distinct, items, from, where, groupingSets, having, windows };
  }

  #item(): SelectItem {
    const tokens = this.#tokens;
    const { at } = tokens.peek();
    let ahead = 0;
    while (isName(tokens.peek(ahead)) && tokens.isAt(".", ahead + 1)) ahead += 2;
    if (tokens.isAt("*", ahead)) {
      const qualifier = Array.from({ length: ahead + 1 }, () => tokens.take()).filter(isName);
      tokens.refuse("EXCLUDE", "REPLACE");
      return { kind: "star", at, qualifier };
    }
    const term = this.#terms.term();
    const text = tokens.textSince(at).replace(/\s+/g, " ");
    const alias = this.#aliasName();
    return { kind: "term", at, term, name: alias?.text ?? text, hasAlias: alias !== undefined };
  }

  #aliasName(): Token | undefined {
    const tokens = this.#tokens;
    return tokens.accept("AS") || isName(tokens.peek()) ? tokens.name() : undefined;
  }

  #alias(): Alias | undefined {
    this.#tokens.refuse(...OTHER_CLAUSES);
    const name = this.#aliasName();
    const alias = name && { name, columns: this.#tokens.isAt("(") ? this.names() : [] };
    this.#tokens.refuse(...OTHER_CLAUSES);
    return alias;
  }

  fromList(): FromItem {
    return this.#tokens
      .list(() => this.joined())
      .reduce((left, right) => ({ kind: "join", at: right.at, type: "inner", left, right }));
  }

  joined(): FromItem {
    const tokens = this.#tokens;
    for (let left = this.#table(); ; ) {
      const { at } = tokens.peek();
      if (tokens.accept("CROSS JOIN")) {
        left = { kind: "join", at, type: "inner", left, right: this.#table() };
        continue;
      }
      const isNatural = tokens.accept("NATURAL");
      const side = ["INNER", "LEFT", "RIGHT", "FULL"].find((word) => tokens.accept(word));
      if (side) tokens.accept("OUTER");
      if (!side && !isNatural && !tokens.isAt("JOIN")) return left;
      tokens.refuse(...OTHER_CLAUSES);
      tokens.expect("JOIN");
      const join = {
        kind: "join",
        at,
        type: (side?.toLowerCase() ?? "inner") as JoinType,
        left,
        right: this.#table(),
      } as const;
      if (isNatural || tokens.accept("USING")) left = { ...join, using: isNatural ? "natural" : this.names() };
      else if (tokens.accept("ON")) left = { ...join, on: this.#terms.term() };
      else throw tokens.error("expected ON or USING");
    }
  }

  #table(): FromItem {
    const tokens = this.#tokens;
    const [{ at, type }, isLateral] = [tokens.peek(), tokens.accept("LATERAL")];
    this.#countPart();
    if (tokens.accept("(")) {
      const inside = this.#terms.isAtQuery() ? this.query() : this.#terms.nested(() => this.joined());
      tokens.expect(")");
      return inside.kind === "query" && "body" in inside
        ? { kind: "query", at, query: inside, isLateral, alias: this.#alias() }
        : inside;
    }
    if (!isName(tokens.peek()))
      throw tokens.error(`expected a table${type === "string" ? "; a path goes in read('…')" : ""}`);
    if (tokens.isAt("(", 1)) {
      const call = { ...this.tableFunction(at), alias: this.#alias() };
      if (call.name === "read") this.references.push(call);
      return call;
    }
    const table = { kind: "table", at, path: tokens.path(), alias: this.#alias() } as const;
    if (table.path.length > 1 || findByName(this.#named, table.path[0]!.text).length === 0) this.references.push(table);
    return table;
  }

  tableFunction(at: number): Omit<TableFunction, "alias"> {
    const tokens = this.#tokens;
    const [name, args, named]: [string, Term[], [Token, Term][]] = [tokens.take().text.toLowerCase(), [], []];
    const argument = (): unknown => {
      if (!tokens.isAt("=>", 1)) return args.push(this.#terms.term());
      const key = tokens.name();
      tokens.take();
      return named.push([key, this.#terms.term()]);
    };
    this.inBrackets(() => tokens.list(argument));
    return { kind: "function", at, name, args, named, ordinality: tokens.accept("WITH ORDINALITY") };
  }
}

export function tokensOf(pieces: readonly Piece[]): Tokens {
  const size = pieces.reduce((length, piece) => length + (typeof piece === "string" ? piece.length : 1), 0);
  if (size > LIMITS.queryCharacters)
    throw new LakeError(
      "limit-exceeded",
      `the query has ${size} characters, above the limit of ${LIMITS.queryCharacters}`,
    );
  return new Tokens(pieces, "query");
}

export function parseStatement(pieces: readonly Piece[]): Statement {
  const tokens = tokensOf(pieces);
  const explain = tokens.accept("EXPLAIN")
    ? tokens.accept("ANALYZE") || tokens.accept("( ANALYZE )")
      ? "analyze"
      : "plan"
    : undefined;
  if (explain && WRITES.some((word) => tokens.isAt(word)))
    throw tokens.error(
      "EXPLAIN takes a query, which only reads; a dry run tells what a statement would change",
      tokens.peek().at,
      "unsupported",
    );
  const parser = new QueryParser(tokens);
  const query = parser.query();
  tokens.expectEnd(tokens.accept(";") ? "the end; give one query at a time" : "the end of the query");
  return { tokens, query, explain, references: parser.references };
}

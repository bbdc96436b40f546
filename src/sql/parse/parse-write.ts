// The grammar of the statements that write.
import { isName } from "../../expr/parse-term.ts";
import type { Piece } from "../../expr/sql.ts";
import type { Alias, FromItem, Query, Term } from "../../expr/syntax.ts";
import type { Token, Tokens } from "../../expr/tokens.ts";
import { QueryParser, type TableReference, tokensOf, WRITES } from "./parse-query.ts";

export interface SetItem {
  readonly path: readonly Token[];
  readonly value: Term;
}

/** `"by name"` takes each column from the source's column of that name. */
export type Action =
  | { readonly kind: "delete" | "nothing" }
  | { readonly kind: "update"; readonly set: readonly SetItem[] | "by name" }
  | {
      readonly kind: "insert";
      readonly columns: readonly Token[] | undefined;
      readonly values: readonly Term[] | "by name";
    };

/** Which rows a clause of a MERGE is for: pairs, or the rows of one side that have no partner. */
export type Match = "matched" | "source only" | "target only";

export interface WhenClause {
  readonly at: number;
  readonly match: Match;
  readonly condition: Term | undefined;
  readonly action: Action;
}

export interface NewTableSyntax {
  readonly ifNotExists: boolean;
  readonly tableFormat: string | undefined;
  readonly partitionBy: string | undefined;
  readonly properties: Readonly<Record<string, string>>;
}

export type WriteBody =
  | { readonly kind: "insert"; readonly columns: readonly Token[] | "by name" | undefined; readonly query: Query }
  | {
      readonly kind: "update" | "delete";
      readonly action: Action;
      readonly from: FromItem | undefined;
      readonly where: Term | undefined;
    }
  | {
      readonly kind: "merge";
      readonly source: FromItem;
      readonly on: { readonly on: Term } | { readonly using: readonly Token[] };
      readonly clauses: readonly WhenClause[];
    }
  | ({ readonly kind: "create"; readonly query: Query } & NewTableSyntax);

export type WriteStatement = WriteBody & {
  readonly tokens: Tokens;
  readonly at: number;
  readonly with: Query["with"];
  readonly target: TableReference;
  /** The tables that it reads, without the target. */
  readonly references: readonly TableReference[];
};

const AFTER_TARGET = /^(set|values|by|default|returning|overriding|partitioned|tblproperties)$/i;
const ACTIONS: Record<Match, string> = {
  matched: "UPDATE or DELETE",
  "source only": "INSERT",
  "target only": "UPDATE or DELETE",
};

/** The keyword DEFAULT is read as a name is. */
export function isDefault(term: Term): boolean {
  return (
    term.kind === "name" &&
    term.path.length === 1 &&
    term.path[0]!.kind === "word" &&
    /^default$/i.test(term.path[0]!.text)
  );
}

class WriteParser {
  readonly #tokens: Tokens;
  readonly #queries: QueryParser;

  constructor(tokens: Tokens) {
    this.#tokens = tokens;
    this.#queries = new QueryParser(tokens);
  }

  /** Nothing if it is no statement that writes. */
  statement(): WriteStatement | undefined {
    const [tokens, queries] = [this.#tokens, this.#queries];
    const [{ at }, named] = [tokens.peek(), queries.namedQueries()];
    const verb = WRITES.find((word) => tokens.accept(word));
    if (!verb) return undefined;
    const [target, body] = this.#body(verb);
    tokens.refuse("RETURNING", "ORDER BY", "LIMIT");
    if (tokens.isAt("ON CONFLICT"))
      throw tokens.error("ON CONFLICT is not supported; use MERGE", undefined, "unsupported");
    tokens.expectEnd(tokens.accept(";") ? "the end; give one statement at a time" : "the end of the statement");
    return { ...body, tokens, at, with: named, target, references: queries.references };
  }

  #body(verb: string): [TableReference, WriteBody] {
    const [tokens, queries] = [this.#tokens, this.#queries];
    if (verb === "CREATE") return this.#create();
    tokens.refuse("OVERWRITE", "OR REPLACE", "OR IGNORE");
    if (verb !== "UPDATE") tokens.expect(verb === "DELETE" ? "FROM" : "INTO");
    const target = this.#target();
    if (verb === "INSERT") return [target, this.#insert()];
    if (verb === "MERGE") return [target, this.#merge()];
    if (verb === "UPDATE") tokens.expect("SET");
    const action: Action = verb === "UPDATE" ? { kind: "update", set: this.#setItems() } : { kind: "delete" };
    const from = tokens.accept(verb === "UPDATE" ? "FROM" : "USING") ? queries.fromList() : undefined;
    const where = tokens.accept("WHERE") ? queries.term() : undefined;
    return [target, { kind: verb === "UPDATE" ? "update" : "delete", action, from, where }];
  }

  #target(mayHaveAlias = true): TableReference {
    const tokens = this.#tokens;
    const { at, type } = tokens.peek();
    if (!isName(tokens.peek()))
      throw tokens.error(`expected a table${type === "string" ? "; a path goes in read('…')" : ""}`);
    const isPath = tokens.isAt("READ (") && tokens.peek(2).type === "string";
    const table = isPath ? this.#queries.tableFunction(at) : ({ kind: "table", at, path: tokens.path() } as const);
    const next = tokens.peek();
    const hasAlias =
      mayHaveAlias &&
      (tokens.accept("AS") || (isName(next) && !(next.kind === "word" && AFTER_TARGET.test(next.text))));
    const alias: Alias | undefined = hasAlias ? { name: tokens.name(), columns: [] } : undefined;
    return { ...table, alias };
  }

  #columns(): Token[] | undefined {
    const tokens = this.#tokens;
    const isQuery = ["SELECT", "WITH", "VALUES", "("].some((word) => tokens.isAt(word, 1));
    return tokens.isAt("(") && !isQuery ? this.#queries.names() : undefined;
  }

  #insert(): WriteBody {
    const tokens = this.#tokens;
    const { at } = tokens.peek();
    if (tokens.accept("DEFAULT VALUES")) {
      const body = { kind: "values", at, rows: [[]] } as const;
      return {
        kind: "insert",
        columns: [],
        query: { kind: "query", at, with: [], body, orderBy: [], limit: undefined, offset: undefined },
      };
    }
    tokens.accept("BY POSITION");
    const columns = tokens.accept("BY NAME") ? "by name" : this.#columns();
    tokens.refuse("OVERRIDING", "PARTITION");
    return { kind: "insert", columns, query: this.#queries.query() };
  }

  #setItems(): SetItem[] {
    const [tokens, { term }] = [this.#tokens, this.#queries];
    const item = (): SetItem[] => {
      const { at } = tokens.peek();
      const isRow = tokens.isAt("(");
      const paths = isRow ? this.#queries.inBrackets(() => tokens.list(() => tokens.path())) : [tokens.path()];
      tokens.expect("=");
      if (isRow) tokens.refuse("( SELECT");
      const values = isRow ? this.#queries.inBrackets(() => tokens.list(term)) : [term()];
      if (values.length !== paths.length)
        throw tokens.error(`${paths.length} columns are set to ${values.length} values`, at);
      return paths.map((path, place) => ({ path, value: values[place]! }));
    };
    return tokens.list(item).flat();
  }

  #merge(): WriteBody {
    const [tokens, queries] = [this.#tokens, this.#queries];
    tokens.expect("USING");
    const source = queries.joined();
    if (!tokens.isAt("USING")) tokens.expect("ON");
    const on = tokens.accept("USING") ? { using: queries.names() } : { on: queries.term() };
    const clauses = [this.#when()];
    while (tokens.isAt("WHEN")) {
      const clause = this.#when();
      if (clauses.some(({ match, condition }) => match === clause.match && !condition))
        throw tokens.error(
          "no row can reach this clause, since an earlier one without a condition takes them all",
          clause.at,
        );
      clauses.push(clause);
    }
    return { kind: "merge", source, on, clauses };
  }

  #when(): WhenClause {
    const tokens = this.#tokens;
    const { at } = tokens.peek();
    tokens.expect("WHEN");
    const isNegated = tokens.accept("NOT");
    tokens.expect("MATCHED");
    if (isNegated) tokens.accept("BY TARGET");
    const match = !isNegated ? "matched" : tokens.accept("BY SOURCE") ? "target only" : "source only";
    const condition = tokens.accept("AND") ? this.#queries.term() : undefined;
    tokens.expect("THEN");
    return { at, match, condition, action: this.#action(match) };
  }

  #action(match: Match): Action {
    const [tokens, queries] = [this.#tokens, this.#queries];
    if (tokens.accept("DO NOTHING")) return { kind: "nothing" };
    const verb = ACTIONS[match].split(" or ").find((word) => tokens.accept(word));
    if (!verb) throw tokens.error(`expected ${ACTIONS[match]}, or DO NOTHING`);
    if (verb === "DELETE") return { kind: "delete" };
    const isBare = (): boolean =>
      tokens.accept("BY NAME") || tokens.isAt("WHEN") || tokens.isAt(";") || tokens.peek().kind === "end";
    if (verb === "UPDATE") {
      if (match === "matched" && (tokens.accept("SET *") || isBare())) return { kind: "update", set: "by name" };
      tokens.expect("SET");
      return { kind: "update", set: this.#setItems() };
    }
    if (tokens.accept("*") || isBare()) return { kind: "insert", columns: undefined, values: "by name" };
    if (tokens.accept("DEFAULT VALUES")) return { kind: "insert", columns: [], values: [] };
    const columns = this.#columns();
    tokens.expect("VALUES");
    return { kind: "insert", columns, values: queries.inBrackets(() => tokens.list(queries.term)) };
  }

  #create(): [TableReference, WriteBody] {
    const [tokens, queries] = [this.#tokens, this.#queries];
    tokens.refuse("OR REPLACE", "VIEW", "TEMP", "TEMPORARY", "INDEX", "SCHEMA");
    tokens.expect("TABLE");
    const ifNotExists = tokens.accept("IF NOT EXISTS");
    const target = this.#target(false);
    if (tokens.isAt("("))
      throw tokens.error(
        "only CREATE TABLE … AS is supported; `lakekit create` (createTable) takes a list of columns",
        undefined,
        "unsupported",
      );
    const tableFormat = tokens.accept("USING") ? tokens.name().text.toLowerCase() : undefined;
    const partitionBy = tokens.accept("PARTITIONED BY") ? queries.inBrackets(() => this.#textInBrackets()) : undefined;
    const hasProperties = tokens.accept("TBLPROPERTIES") || tokens.accept("WITH");
    const properties = hasProperties ? queries.inBrackets(() => tokens.list(() => this.#property())) : [];
    tokens.expect("AS");
    return [
      target,
      {
        kind: "create",
        ifNotExists,
        tableFormat,
        partitionBy,
        properties: Object.fromEntries(properties),
        query: queries.query(),
      },
    ];
  }

  #textInBrackets(): string {
    const tokens = this.#tokens;
    const { at } = tokens.peek();
    for (let depth = 0; tokens.peek().kind !== "end" && (depth > 0 || !tokens.isAt(")")); tokens.take())
      depth += Number(tokens.isAt("(")) - Number(tokens.isAt(")"));
    return tokens.textSince(at);
  }

  #property(): [string, string] {
    const tokens = this.#tokens;
    const name =
      tokens.peek().type === "string"
        ? tokens.take().text
        : tokens
            .path()
            .map(({ text }) => text)
            .join(".");
    tokens.expect("=");
    if (tokens.peek().kind !== "literal" && !tokens.isAt("TRUE") && !tokens.isAt("FALSE"))
      throw tokens.error("expected the property's value: text in quotes, a number, true or false");
    const { kind, text } = tokens.take();
    return [name, kind === "word" ? text.toLowerCase() : text];
  }
}

/** Nothing if the text is a query. */
export function parseWrite(pieces: readonly Piece[]): WriteStatement | undefined {
  return new WriteParser(tokensOf(pieces)).statement();
}

// SQL as it was written, before any name is looked up. `at` is always a place in the text, for errors to point at.
import type { DataType } from "../base/data-type.ts";
import type { PlacedRun } from "./in-list.ts";
import type { Placed } from "./read-literal.ts";
import type { Token } from "./tokens.ts";

export type Term = { readonly at: number } & (
  | { readonly kind: "literal"; readonly literal: Placed }
  | { readonly kind: "name"; readonly path: readonly Token[] }
  /** `name` is a symbol, or words in lower case such as `is null`. A negated form is wrapped in `not`. */
  | { readonly kind: "operator"; readonly name: string; readonly args: readonly Term[] }
  | { readonly kind: "in"; readonly value: Term; readonly items: readonly (Term | PlacedRun)[] }
  | {
      readonly kind: "case";
      readonly value?: Term | undefined;
      readonly whens: readonly (readonly [Term, Term])[];
      readonly otherwise?: Term | undefined;
    }
  | { readonly kind: "cast"; readonly value: Term; readonly type: DataType; readonly isTry: boolean }
  | { readonly kind: "struct"; readonly names: readonly string[]; readonly values: readonly Term[] }
  /** With `compared`, it stands for `value operator ANY (query)`, or for ALL. */
  | { readonly kind: "subquery"; readonly query: Query; readonly exists?: boolean; readonly compared?: Quantified }
  | FunctionCall
);

export interface Quantified {
  readonly value: Term;
  readonly accept: number;
  readonly all: boolean;
}

export interface FunctionCall {
  readonly kind: "call";
  readonly at: number;
  /** In lower case. */
  readonly name: string;
  readonly args: readonly Term[];
  readonly distinct?: boolean | undefined;
  readonly orderBy?: readonly Ordering[] | undefined;
  readonly withinGroup?: readonly Ordering[] | undefined;
  readonly filter?: Term | undefined;
  readonly ignoreNulls?: boolean | undefined;
  readonly over?: WindowSyntax | undefined;
}

export interface Ordering {
  readonly term: Term;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** `side` is -1 for PRECEDING, 1 for FOLLOWING and 0 for CURRENT ROW. Without an offset, the first two are UNBOUNDED. */
export interface FrameBound {
  readonly side: number;
  readonly offset?: Term | undefined;
}

export interface WindowSyntax {
  readonly at: number;
  /** The window of a WINDOW clause that it builds on. */
  readonly base?: Token | undefined;
  readonly partitionBy: readonly Term[];
  readonly orderBy: readonly Ordering[];
  readonly frame?:
    | { readonly unit: "rows" | "range" | "groups"; readonly start: FrameBound; readonly end: FrameBound }
    | undefined;
}

export interface Alias {
  readonly name: Token;
  readonly columns: readonly Token[];
}

export type JoinType = "inner" | "left" | "right" | "full";

export type FromItem = { readonly at: number } & (
  | { readonly kind: "table"; readonly path: readonly Token[]; readonly alias: Alias | undefined }
  | { readonly kind: "query"; readonly query: Query; readonly isLateral: boolean; readonly alias: Alias | undefined }
  | TableFunction
  | {
      readonly kind: "join";
      readonly type: JoinType;
      readonly left: FromItem;
      readonly right: FromItem;
      readonly on?: Term;
      readonly using?: readonly Token[] | "natural";
    }
);

export interface TableFunction {
  readonly kind: "function";
  readonly at: number;
  readonly name: string;
  readonly args: readonly Term[];
  readonly named: readonly (readonly [Token, Term])[];
  readonly ordinality: boolean;
  readonly alias: Alias | undefined;
}

export type SelectItem = { readonly at: number } & (
  | { readonly kind: "star"; readonly qualifier: readonly Token[] }
  /** Without an alias, `name` is the text. */
  | { readonly kind: "term"; readonly term: Term; readonly name: string; readonly hasAlias: boolean }
);

export interface Select {
  readonly kind: "select";
  readonly at: number;
  /** The terms of DISTINCT ON, or `true` for all that is selected. */
  readonly distinct: boolean | readonly Term[];
  readonly items: readonly SelectItem[];
  readonly from: FromItem | undefined;
  readonly where: Term | undefined;
  /** ROLLUP and CUBE are spelled out. */
  readonly groupingSets: readonly (readonly Term[])[] | undefined;
  readonly having: Term | undefined;
  readonly windows: readonly (readonly [Token, WindowSyntax])[];
}

export type QueryBody =
  | Select
  | Query
  | { readonly kind: "values"; readonly at: number; readonly rows: readonly (readonly Term[])[] }
  | {
      readonly kind: "union" | "intersect" | "except";
      readonly at: number;
      readonly all: boolean;
      readonly left: QueryBody;
      readonly right: QueryBody;
    };

export interface Query {
  readonly kind: "query";
  readonly at: number;
  readonly with: readonly (Alias & { readonly query: Query })[];
  readonly body: QueryBody;
  readonly orderBy: readonly Ordering[];
  readonly limit: Term | undefined;
  readonly offset: Term | undefined;
}

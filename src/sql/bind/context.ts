import { runPausing, type Steps } from "../../base/pause.ts";
import { type Environment, placed, TermBinder } from "../../expr/bind-term.ts";
import { BindError, type Expr } from "../../expr/expression.ts";
import type { Query, Term } from "../../expr/syntax.ts";
import type { Token, Tokens } from "../../expr/tokens.ts";
import type { TableReference } from "../parse/parse-query.ts";
import type { RowsInput, Shared, TableInput } from "../plan/plan.ts";
import { AGGREGATE_NAMES } from "./aggregate-calls.ts";
import type { Named, Relation, Scope } from "./scope.ts";
import { WINDOW_NAMES } from "./window-calls.ts";

/** A WITH query, or an input that is read once however often it is named. */
export interface SharedRelation {
  readonly name: string;
  readonly source: Shared;
  readonly columns: readonly Named[];
}

/** What binding any part of one statement needs. */
export interface Context {
  readonly tokens: Tokens;
  readonly now: bigint;
  readonly inputs: ReadonlyMap<TableReference, TableInput | RowsInput>;
  readonly sharedInputs: Map<RowsInput, SharedRelation>;
  /** The WITH queries that can be seen from here, the nearest first. */
  readonly named: readonly SharedRelation[];
  /** What must run before the plan is used. */
  readonly deferred: Steps<void>[];
  bindQuery(query: Query, context: Context, outer: Scope | undefined): Relation;
}

export interface Clause {
  /** As a message names it. */
  readonly name: string;
  /** Binds whichever of subqueries, aggregates, window functions and UNNEST the clause may have. */
  special(term: Term): Expr | undefined;
  /** What a name means if it is no column of the scope's own. */
  alias?(name: Token): Expr | undefined;
}

const OTHER_FUNCTIONS = [...AGGREGATE_NAMES, ...WINDOW_NAMES, "unnest", "grouping"];

export function binderFor({ tokens, now, deferred }: Context, scope: Scope, clause: Clause): TermBinder {
  const column: Environment["column"] = (path) => {
    const own = scope.own(path, tokens);
    const value = own ? undefined : clause.alias?.(path[0]!);
    if (value) return { value, rest: path.slice(1) };
    const found = own ?? scope.outer?.find(path, tokens);
    if (!found) throw scope.unknown(path, tokens);
    return { value: found.entry.column, rest: found.rest };
  };
  const special = (term: Term): Expr | undefined => {
    const bound = clause.special(term);
    if (bound || (term.kind === "call" && !OTHER_FUNCTIONS.includes(term.name))) return bound;
    if (term.kind === "call" && !term.over && WINDOW_NAMES.includes(term.name))
      throw new BindError(`${term.name} needs OVER (…)`);
    throw new BindError(`${term.kind === "call" ? term.name : "a subquery"} cannot stand in ${clause.name}`);
  };
  return new TermBinder({
    tokens,
    now,
    column,
    special,
    otherFunctions: OTHER_FUNCTIONS,
    defer: (steps) => void deferred.push(steps),
  });
}

/** Does the work that binding has put off. Its faults are placed `at` the statement's start. */
export async function finishBinding({ tokens, deferred }: Context, at: number): Promise<void> {
  for (const steps of deferred)
    await runPausing(steps).catch((error: unknown) =>
      placed(tokens, at, () => {
        throw error;
      }),
    );
}

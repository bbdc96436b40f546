// From the text of a filter to a `Filter`. A column against literals becomes a test that prunes and has kernels of its
// own. Anything else stays an expression, which the engine of queries evaluates.
import { isNested, type PrimitiveType, typeName } from "../base/data-type.ts";
import { type FieldPath, leafOf, pathName } from "../base/field.ts";
import { LakeError } from "../base/lake-error.ts";
import { runPausing, runThrough, type Steps } from "../base/pause.ts";
import { compareScalars } from "../base/scalar.ts";
import { type BoundLiteral, bindLiteral, restate } from "./bind-literal.ts";
import { likePattern, mirror } from "./comparison.ts";
import { not as negation } from "./expression.ts";
import {
  ANY_OUTCOME,
  combine,
  EQUAL,
  expressionTest,
  type Filter,
  GREATER,
  LESS,
  type Predicate,
  rewrite,
} from "./filter.ts";
import { InList, type PlacedRun } from "./in-list.ts";
import { COMPARISONS } from "./parse-term.ts";
import type { Placed } from "./read-literal.ts";
import type { Scope } from "./resolve-column.ts";
import type { Sql } from "./sql.ts";
import type { Term } from "./syntax.ts";
import { TableTerms } from "./table-terms.ts";
import { Tokens } from "./tokens.ts";
import { MOST_PLAIN_VALUES } from "./value-list.ts";

export interface BoundFilter {
  readonly filter: Filter;
  /** The fields that it refers to. */
  readonly paths: readonly FieldPath[];
  /** Finishes its long lists while making way for the event loop. Without that, reading `filter` does it in one go. */
  prepare?(): Promise<void>;
}

export const EVERY_ROW: BoundFilter = { filter: true, paths: [] };

/** Two literals are compared as this, which holds any number that a person writes. */
const WIDEST: PrimitiveType = { kind: "decimal", precision: 76, scale: 38 };

const literalOf = (term: Term | undefined): Placed | undefined => (term?.kind === "literal" ? term.literal : undefined);

/** Each rule takes `not`, and gives the negation of its term if that is set. It gives nothing for a term of another form. */
class FilterBinder {
  /** Long lists, by the test that stands in for each. */
  readonly unfinished = new Map<Predicate, InList>();
  readonly #tokens: Tokens;
  readonly #terms: TableTerms;
  readonly #bindLiteral: typeof bindLiteral;
  #tests = 0;

  constructor(tokens: Tokens, terms: TableTerms, bind: typeof bindLiteral) {
    this.#bindLiteral = bind;
    this.#tokens = tokens;
    this.#terms = terms;
  }

  bind(term: Term, not: boolean): Filter {
    const filter = this.#plain(term, not);
    if (filter !== undefined) return filter;
    if (this.#bindLiteral !== bindLiteral)
      throw this.#tokens.error("another dialect may mean something else by this", term.at);
    const condition = this.#terms.binder.condition(term);
    return expressionTest(not ? negation(condition) : condition);
  }

  #plain(term: Term, not: boolean): Filter | undefined {
    const literal = literalOf(term);
    if (literal?.type === "boolean" || literal?.type === "null")
      return literal.text.toUpperCase() === (not ? "FALSE" : "TRUE");
    if (term.kind === "in") return this.#list(term.value, term.items, not);
    if (term.kind === "operator") return this.#operator(term.name, term.args, not);
    const path = this.#column(term);
    return path && leafOf(path).type.kind === "boolean"
      ? this.#compare(path, EQUAL, { type: "boolean", text: "true", at: 0 }, not)
      : undefined;
  }

  #operator(name: string, args: readonly Term[], not: boolean): Filter | undefined {
    if (name === "not") return this.bind(args[0]!, !not);
    if (name === "and" || name === "or")
      return combine(
        (name === "and") === not ? "or" : "and",
        args.map((arg) => this.bind(arg, not)),
      );
    const [accept, path, [first, second, third]] = [COMPARISONS.get(name), this.#column(args[0]), args.map(literalOf)];
    if (accept !== undefined && first)
      return second ? this.#twoLiterals(accept, first, second, not) : this.#mirrored(accept, first, args[1], not);
    if (path && name === "is null") return { op: "null", key: leafOf(path).key, negated: not };
    if (!path || !second || (args.length > 2 && !third)) return undefined;
    if (accept !== undefined) return this.#compare(path, accept, second, not);
    if (name === "like") return this.#like(path, second, third, not);
    if (name !== "between") return undefined;
    return combine(not ? "or" : "and", [
      this.#compare(path, GREATER | EQUAL, second, not),
      this.#compare(path, LESS | EQUAL, third!, not),
    ]);
  }

  #mirrored(accept: number, literal: Placed, term: Term | undefined, not: boolean): Filter | undefined {
    const path = this.#column(term);
    return path && this.#compare(path, mirror(accept), literal, not);
  }

  #twoLiterals(accept: number, first: Placed, second: Placed, not: boolean): Filter | undefined {
    const [left, right] = [first, second].map(({ type, text }) => bindLiteral({ type, text }, WIDEST));
    if (!left?.exact || !right?.exact) return undefined;
    return ((accept & (1 << (Math.sign(compareScalars(left.value!, right.value!)) + 1))) !== 0) !== not;
  }

  #column(term: Term | undefined): FieldPath | undefined {
    if (term?.kind !== "name") return undefined;
    const path = this.#terms.resolve(term.path);
    return path.length === term.path.length ? path : undefined;
  }

  /** `undefined` where the comparison is unknown for every row. */
  #bind(path: FieldPath, literal: Placed): BoundLiteral | undefined {
    const { type } = leafOf(path);
    if (literal.type === "null" || type.kind === "null") return undefined;
    const bound = isNested(type) ? undefined : this.#bindLiteral(literal, type);
    if (bound) return bound;
    const hint = literal.isPassed && type.kind === "binary" ? "; pass a Uint8Array, or hexadecimal digits" : "";
    throw this.#tokens.error(
      `${pathName(path)} is of type ${typeName(type)}, and this ${literal.type} is not${hint}`,
      literal.at,
    );
  }

  #test(path: FieldPath): { key: number; type: PrimitiveType; id: number } {
    const { key, type } = leafOf(path);
    return { key, type: type as PrimitiveType, id: this.#tests++ };
  }

  #compare(path: FieldPath, outcomes: number, literal: Placed, not: boolean): Filter {
    const bound = this.#bind(path, literal);
    if (!bound) return false;
    const { accept, value } = restate(not ? outcomes ^ ANY_OUTCOME : outcomes, bound);
    if (accept === ANY_OUTCOME) return { op: "null", key: leafOf(path).key, negated: true };
    return accept !== 0 && { op: "compare", ...this.#test(path), accept, value: value! };
  }

  #list(value: Term, items: readonly (Term | PlacedRun)[], negated: boolean): Filter | undefined {
    const path = this.#column(value);
    if (!path || items.some((item) => "kind" in item && item.kind !== "literal")) return undefined;
    if (items.length === 0) return negated;
    const test = { op: "in", ...this.#test(path), negated } as const;
    const list = new InList(test, (literal) => {
      const bound = this.#bind(path, literal);
      const isValue = bound?.exact && !Number.isNaN(bound.value);
      return isValue ? { value: bound.value! } : { filter: this.#compare(path, EQUAL, literal, negated) };
    });
    for (const item of items) {
      if ("kind" in item) list.add(literalOf(item)!);
      else list.addRun(item);
    }
    // Another dialect may refuse what ours is sure of.
    if (list.length <= MOST_PLAIN_VALUES || this.#bindLiteral !== bindLiteral) return runThrough(list.toFilter());
    const standIn = { ...test, values: [] };
    this.unfinished.set(standIn, list);
    return standIn;
  }

  #like(path: FieldPath, literal: Placed, escaper: Placed | undefined, negated: boolean): Filter {
    const tokens = this.#tokens;
    const { type } = leafOf(path);
    if (escaper && (escaper.type !== "string" || [...escaper.text].length !== 1)) {
      throw tokens.error("ESCAPE takes one character", escaper.at);
    }
    if (literal.type === "null" || type.kind === "null") return false;
    if (type.kind !== "string" || literal.type !== "string")
      throw tokens.error("LIKE compares text with text", literal.at);
    const pattern = likePattern(literal.text, escaper?.text);
    if (!pattern) throw tokens.error("the pattern ends with its escape character", literal.at);
    return { op: "like", ...this.#test(path), pattern: Uint16Array.from(pattern), negated };
  }
}

/** `bind` is for another dialect, whose literals meet a column's type by other rules. It may have only plain tests. */
export function parseFilter(where: string | Sql | undefined, scope: Scope, bind = bindLiteral): BoundFilter {
  if (where === undefined) return EVERY_ROW;
  const tokens = new Tokens(typeof where === "string" ? [where] : where.pieces, "filter");
  const terms = new TableTerms(tokens, scope);
  const term = terms.parser.term();
  tokens.expectEnd("AND, OR or the end of the filter");
  const binder = new FilterBinder(tokens, terms, bind);
  const filter = binder.bind(term, false);
  const paths = [...terms.paths.values()];
  return binder.unfinished.size + terms.deferred.length === 0
    ? { filter, paths }
    : finishedLater(filter, paths, binder.unfinished, terms.deferred);
}

function finishedLater(
  draft: Filter,
  paths: readonly FieldPath[],
  lists: ReadonlyMap<Predicate, InList>,
  deferred: readonly Steps<void>[],
): BoundFilter {
  let finished: Filter | undefined;
  const finishing = (function* (): Steps<void> {
    for (const steps of deferred) yield* steps;
    const filters = new Map<Predicate, Filter>();
    for (const [standIn, list] of lists) filters.set(standIn, yield* list.toFilter());
    finished = rewrite(draft, (predicate) => filters.get(predicate) ?? predicate);
  })();
  return {
    paths,
    prepare: () => runPausing(finishing),
    get filter() {
      runThrough(finishing);
      if (finished === undefined)
        throw new LakeError("internal", "an earlier use of this filter failed; make the scan again");
      return finished;
    },
  };
}

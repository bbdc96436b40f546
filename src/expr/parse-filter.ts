import { encodeUtf8 } from "../base/bytes.ts";
import { isNested, type PrimitiveType, typeName } from "../base/data-type.ts";
import { type FieldPath, isSingular, leafOf, pathName } from "../base/field.ts";
import { LakeError } from "../base/lake-error.ts";
import { LIMITS } from "../base/limits.ts";
import { runPausing, runThrough, type Steps } from "../base/pause.ts";
import { compareScalars } from "../base/scalar.ts";
import { type BoundLiteral, bindLiteral, restate } from "./bind-literal.ts";
import {
  ANY_OUTCOME,
  ANY_TEXT,
  combine,
  EQUAL,
  type Filter,
  GREATER,
  LESS,
  ONE_CHARACTER,
  type Predicate,
  rewrite,
} from "./filter.ts";
import { InList } from "./in-list.ts";
import { expectLiteral, type Placed, readLiteral } from "./read-literal.ts";
import { refuseUnreadable, resolveColumn, type Scope } from "./resolve-column.ts";
import type { Sql } from "./sql.ts";
import { Tokens } from "./tokens.ts";
import { MOST_PLAIN_VALUES } from "./value-list.ts";

export interface BoundFilter {
  readonly filter: Filter;
  /** The fields that it refers to. */
  readonly paths: readonly FieldPath[];
  /** Finishes its long lists while making way for the event loop. Without that, reading `filter` does it in one go. */
  prepare?(): Promise<void>;
}

const OPERATORS = new Map([
  ["=", EQUAL],
  ["==", EQUAL],
  ["!=", LESS | GREATER],
  ["<>", LESS | GREATER],
  ["<", LESS],
  ["<=", LESS | EQUAL],
  [">", GREATER],
  [">=", GREATER | EQUAL],
]);
/** Two literals are compared as this, which holds any number that a person writes. */
const WIDEST: PrimitiveType = { kind: "decimal", precision: 76, scale: 38 };

function mirror(accept: number): number {
  return (accept & EQUAL) | (accept & LESS ? GREATER : 0) | (accept & GREATER ? LESS : 0);
}

/** Parses and binds in one pass. Each rule takes `not`, and gives the negation of what it read if that is set. */
class FilterParser {
  readonly paths = new Map<number, FieldPath>();
  /** Long lists, by the test that stands in for each. */
  readonly unfinished = new Map<Predicate, InList>();
  readonly #tokens: Tokens;
  readonly #scope: Scope;
  readonly #bindLiteral: typeof bindLiteral;
  #depth = 0;
  #tests = 0;

  constructor(tokens: Tokens, scope: Scope, bind: typeof bindLiteral) {
    this.#bindLiteral = bind;
    this.#tokens = tokens;
    this.#scope = scope;
  }

  disjunction(not: boolean): Filter {
    const operands = [this.#conjunction(not)];
    while (this.#tokens.accept("OR")) operands.push(this.#conjunction(not));
    return combine(not ? "and" : "or", operands);
  }

  #conjunction(not: boolean): Filter {
    const operands = [this.#term(not)];
    while (this.#tokens.accept("AND")) operands.push(this.#term(not));
    return combine(not ? "or" : "and", operands);
  }

  #term(outerNot: boolean): Filter {
    const tokens = this.#tokens;
    let not = outerNot;
    while (tokens.accept("NOT")) not = !not;
    if (!tokens.accept("(")) {
      const literal = readLiteral(this.#tokens);
      return literal ? this.#afterLiteral(literal, not) : this.#afterColumn(this.#column(), not);
    }
    if (++this.#depth > LIMITS.filterDepth)
      throw tokens.error(`brackets nest deeper than the limit of ${LIMITS.filterDepth}`);
    const inner = this.disjunction(not);
    tokens.expect(")");
    this.#depth--;
    return inner;
  }

  #afterLiteral(literal: Placed, not: boolean): Filter {
    const accept = this.#operator();
    if (accept === undefined) {
      if (literal.type === "boolean" || literal.type === "null")
        return literal.text.toUpperCase() === (not ? "FALSE" : "TRUE");
      throw this.#tokens.error("expected a comparison, such as = or <");
    }
    const other = readLiteral(this.#tokens);
    if (!other) return this.#compare(this.#column(), mirror(accept), literal, not);
    const [left, right] = [literal, other].map(({ type, text }) => bindLiteral({ type, text }, WIDEST));
    if (!left?.exact || !right?.exact)
      throw this.#tokens.error("one side of a comparison must be a column", literal.at);
    return ((accept & (1 << (Math.sign(compareScalars(left.value!, right.value!)) + 1))) !== 0) !== not;
  }

  #afterColumn(path: FieldPath, outerNot: boolean): Filter {
    const tokens = this.#tokens;
    const accept = this.#operator();
    if (accept !== undefined) return this.#compare(path, accept, expectLiteral(this.#tokens), outerNot);
    if (tokens.accept("IS")) {
      const negated = tokens.accept("NOT") !== outerNot;
      tokens.expect("NULL");
      return { op: "null", key: leafOf(path).key, negated };
    }
    const not = tokens.accept("NOT") !== outerNot;
    if (tokens.accept("IN")) return this.#list(path, not);
    if (tokens.accept("LIKE")) return this.#like(path, not);
    if (tokens.accept("BETWEEN")) {
      const low = this.#compare(path, GREATER | EQUAL, expectLiteral(this.#tokens), not);
      tokens.expect("AND");
      return combine(not ? "or" : "and", [low, this.#compare(path, LESS | EQUAL, expectLiteral(this.#tokens), not)]);
    }
    if (not !== outerNot) throw tokens.error("expected IN, BETWEEN or LIKE");
    if (leafOf(path).type.kind !== "boolean") throw tokens.error("expected a comparison, IN, BETWEEN, LIKE or IS NULL");
    return this.#compare(path, EQUAL, { type: "boolean", text: "true", at: 0 }, not);
  }

  #column(): FieldPath {
    const { at } = this.#tokens.peek();
    const path = resolveColumn(this.#tokens.path(), this.#scope, this.#tokens);
    if (!isSingular(path)) throw this.#tokens.error("a filter cannot look inside a list or map", at);
    refuseUnreadable(path);
    this.paths.set(leafOf(path).key, path);
    return path;
  }

  #operator(): number | undefined {
    const { kind, text } = this.#tokens.peek();
    return kind === "symbol" && OPERATORS.has(text) ? OPERATORS.get(this.#tokens.take().text) : undefined;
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

  #list(path: FieldPath, negated: boolean): Filter {
    const tokens = this.#tokens;
    tokens.expect("(");
    if (tokens.accept(")")) return negated;
    const test = { op: "in", ...this.#test(path), negated } as const;
    const list = new InList(test, (literal) => {
      const bound = this.#bind(path, literal);
      const isValue = bound?.exact && !Number.isNaN(bound.value);
      return isValue ? { value: bound.value! } : { filter: this.#compare(path, EQUAL, literal, negated) };
    });
    do {
      const { run } = tokens.peek();
      if (run) list.addRun({ ...run, at: tokens.take().at });
      else list.add(expectLiteral(tokens));
    } while (tokens.accept(","));
    tokens.expect(")");
    // Another dialect may refuse what ours is sure of.
    if (list.length <= MOST_PLAIN_VALUES || this.#bindLiteral !== bindLiteral) return runThrough(list.toFilter());
    const standIn = { ...test, values: [] };
    this.unfinished.set(standIn, list);
    return standIn;
  }

  #like(path: FieldPath, negated: boolean): Filter {
    const tokens = this.#tokens;
    const { type } = leafOf(path);
    const literal = expectLiteral(this.#tokens);
    const escaper = tokens.accept("ESCAPE") ? expectLiteral(this.#tokens) : undefined;
    if (escaper && (escaper.type !== "string" || [...escaper.text].length !== 1)) {
      throw tokens.error("ESCAPE takes one character", escaper.at);
    }
    if (literal.type === "null" || type.kind === "null") return false;
    if (type.kind !== "string" || literal.type !== "string")
      throw tokens.error("LIKE compares text with text", literal.at);
    const pattern: number[] = [];
    let escaped = false;
    for (const character of literal.text) {
      const wildcard = escaped ? undefined : { "%": ANY_TEXT, _: ONE_CHARACTER }[character];
      escaped = !escaped && character === escaper?.text;
      if (!escaped) pattern.push(...(wildcard ? [wildcard] : encodeUtf8(character)));
    }
    if (escaped) throw tokens.error("the pattern ends with its escape character", literal.at);
    return { op: "like", ...this.#test(path), pattern: Uint16Array.from(pattern), negated };
  }
}

/** `bind` is for another dialect, whose literals meet a column's type by other rules. */
export function parseFilter(where: string | Sql | undefined, scope: Scope, bind = bindLiteral): BoundFilter {
  if (where === undefined) return { filter: true, paths: [] };
  const tokens = new Tokens(typeof where === "string" ? [where] : where.pieces, "filter");
  const parser = new FilterParser(tokens, scope, bind);
  const filter = parser.disjunction(false);
  tokens.expectEnd("AND, OR or the end of the filter");
  const paths = [...parser.paths.values()];
  return parser.unfinished.size === 0 ? { filter, paths } : finishedLater(filter, paths, parser.unfinished);
}

function finishedLater(draft: Filter, paths: readonly FieldPath[], lists: ReadonlyMap<Predicate, InList>): BoundFilter {
  let finished: Filter | undefined;
  const finishing = (function* (): Steps<void> {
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

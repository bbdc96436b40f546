// Subqueries in expressions. Each becomes a column, which a join adds before the expression is evaluated.
import { BOOLEAN, LONG } from "../../base/data-type.ts";
import type { Aggregate } from "../../engine/query/pipeline.ts";
import { placed, rowOf, type TermBinder } from "../../expr/bind-term.ts";
import { compare, orderable } from "../../expr/comparison.ts";
import {
  BindError,
  type ColumnRef,
  call,
  columnsOf,
  connect,
  constant,
  type Expr,
  FALSE,
  fail,
  isNull,
  long,
  not,
  TRUE,
  when,
} from "../../expr/expression.ts";
import { ANY_OUTCOME, EQUAL, GREATER, LESS } from "../../expr/filter.ts";
import type { Quantified, Term } from "../../expr/syntax.ts";
import { dependentJoin } from "../plan/decorrelate.ts";
import {
  defined,
  freeColumns,
  type JoinKind,
  newColumn,
  outputsOf,
  type Plan,
  readShared,
  type Shared,
} from "../plan/plan.ts";
import { binderFor, type Context } from "./context.ts";
import type { Relation, Scope } from "./scope.ts";

type SubqueryTerm = Term & { kind: "subquery" };

interface Pending {
  readonly type: JoinKind;
  readonly plan: Plan;
  readonly conditions: readonly Expr[];
  readonly mark?: ColumnRef | undefined;
}

const UNKNOWN = constant(BOOLEAN, null);

function hasOneRow(plan: Plan): boolean {
  if (plan.kind === "project" || plan.kind === "sort") return hasOneRow(plan.inputs[0]);
  return plan.kind === "one" || (plan.kind === "aggregate" && plan.groups.length === 0);
}

/** Whether there are rows does not depend on their order, or on a limit that leaves some. */
function forExistence(plan: Plan): Plan {
  return plan.kind === "sort" || (plan.kind === "limit" && plan.offset === 0 && plan.count > 0)
    ? forExistence(plan.inputs[0])
    : plan;
}

function conjunctsOf(term: Term): readonly Term[] {
  return term.kind === "operator" && term.name === "and" ? term.args.flatMap(conjunctsOf) : [term];
}

export class Subqueries {
  readonly #context: Context;
  readonly #scope: Scope;
  readonly #pending: Pending[] = [];

  constructor(context: Context, scope: Scope) {
    this.#context = context;
    this.#scope = scope;
  }

  /** The columns that the waiting subqueries take from the rows around them. */
  get outer(): ColumnRef[] {
    return this.#pending.flatMap(({ plan }) => freeColumns(plan));
  }

  /** The same, with those that they are compared with. */
  get used(): ColumnRef[] {
    return [...this.outer, ...columnsOf(this.#pending.flatMap(({ conditions }) => conditions))];
  }

  #gives(id: number): boolean {
    return this.#pending.some(({ plan, mark }) => mark?.id === id || outputsOf(plan).has(id));
  }

  /** Joins those that have been bound since the last time. `grouped` puts an expression in terms of the input. */
  attach(input: Plan, grouped = (expr: Expr): Expr => expr): Plan {
    return this.#pending
      .splice(0)
      .reduce(
        (left, { type, plan, conditions, mark }) => dependentJoin(type, left, plan, conditions.map(grouped), mark),
        input,
      );
  }

  #relation({ query }: SubqueryTerm, width: number | undefined): Relation {
    const relation = this.#context.bindQuery(query, this.#context, this.#scope);
    const { length } = relation.columns;
    if (width !== undefined && length !== width)
      throw new BindError(`this subquery gives ${length} columns, where ${width} ${width > 1 ? "are" : "is"} needed`);
    return relation;
  }

  #marked(plan: Plan, conditions: readonly Expr[]): ColumnRef {
    const mark = newColumn("found", BOOLEAN);
    this.#pending.push({ type: "mark", plan, conditions, mark });
    return mark;
  }

  /** The outputs of some aggregates over all of a subquery's rows. */
  #summary(plan: Plan, ...calls: (readonly [Aggregate["op"], Expr?])[]): ColumnRef[] {
    const aggregates = calls.map(([op, arg]) => ({
      op,
      args: arg ? [arg] : [],
      outputs: [newColumn(op, op === "count" ? LONG : arg!.type)],
    }));
    this.#pending.push({
      type: "inner",
      plan: { kind: "aggregate", inputs: [plan], groups: [], aggregates },
      conditions: [],
    });
    return aggregates.map(({ outputs }) => outputs[0]!);
  }

  /** The parts of a WHERE. Those without subqueries come first, so that the others have fewer rows to go with. */
  conditions(term: Term | undefined, binder: TermBinder): { plain: Expr[]; joined: Expr[] } {
    const [plain, joined]: [Expr[], Expr[]] = [[], []];
    for (const conjunct of term ? conjunctsOf(term) : []) {
      if (placed(this.#context.tokens, conjunct.at, () => this.#takesCondition(conjunct, binder))) continue;
      const condition = binder.condition(conjunct);
      (columnsOf([condition]).some(({ id }) => this.#gives(id)) ? joined : plain).push(condition);
    }
    return { plain, joined };
  }

  /** A whole condition of a WHERE, where unknown is as good as false. It tells whether this one became a join of its own. */
  #takesCondition(given: Term, binder: TermBinder): boolean {
    const isNegated = given.kind === "operator" && given.name === "not";
    const term = isNegated ? given.args[0]! : given;
    if (term.kind !== "subquery") return false;
    const { exists, compared } = term;
    if (!exists && (!compared || compared.all || compared.accept !== EQUAL || isNegated)) return false;
    const values = compared ? rowOf(compared.value).map(binder.bind) : [];
    const { plan, columns } = this.#relation(term, compared && values.length);
    const conditions = values.map((value, at) => compare(EQUAL, value, columns[at]!.column));
    this.#pending.push({ type: isNegated ? "anti" : "semi", plan: exists ? forExistence(plan) : plan, conditions });
    return true;
  }

  bind(term: SubqueryTerm, binder: TermBinder): Expr {
    if (term.exists) return this.#marked(forExistence(this.#relation(term, undefined).plan), []);
    if (term.compared) return this.#quantified(term, term.compared, binder);
    const { plan, columns } = this.#relation(term, 1);
    const { column } = columns[0]!;
    if (hasOneRow(plan)) {
      this.#pending.push({ type: "inner", plan, conditions: [] });
      return column;
    }
    const [rows, value] = this.#summary(plan, ["count"], ["first", column]);
    return when(
      compare(GREATER, rows!, long(1)),
      fail(column.type, "a subquery that stands for a value gave more than one row"),
      value,
    );
  }

  /** ALL is true where no row makes the opposite comparison true or unknown. */
  #quantified(term: SubqueryTerm, { value, accept, all }: Quantified, binder: TermBinder): Expr {
    const values = rowOf(value).map(binder.bind);
    const relation = this.#relation(term, values.length);
    const any = this.#any(all ? accept ^ ANY_OUTCOME : accept, values, relation);
    return all ? not(any) : any;
  }

  #any(accept: number, values: readonly Expr[], { plan, columns }: Relation): Expr {
    const source: Shared = { name: "subquery", plan };
    const read = (): [Plan, ColumnRef[]] => {
      const rows = readShared(
        source,
        columns.map(({ column }) => column),
      );
      return [rows, defined(rows.columns)];
    };
    const matches = (own: readonly ColumnRef[]): Expr[] => values.map((one, at) => compare(EQUAL, one, own[at]!));
    const [value, other] = values as [Expr, Expr?];
    if (other && accept !== EQUAL) throw new BindError("rows can be compared with a subquery only by IN and NOT IN");
    const [rows, own] = read();
    let found: Expr;
    if (accept === EQUAL) found = this.#marked(rows, matches(own));
    else {
      // If any value passes, the least or the greatest does.
      const ends = this.#summary(rows, ["min", orderable(own[0]!)], ["max", orderable(own[0]!)]);
      found = connect(
        "or",
        ends.map((end) => compare(accept, orderable(value), end)),
      );
    }
    const [again, its] = read();
    if (other)
      return call("case", BOOLEAN, [
        found,
        TRUE,
        this.#marked(again, [isNull(connect("and", matches(its)))]),
        UNKNOWN,
        FALSE,
      ]);
    const [count, present] = this.#summary(again, ["count"], ["count", its[0]!]);
    const isUnknown = connect("and", [
      compare(GREATER, count!, long(0)),
      connect("or", [isNull(value), compare(LESS, present!, count!)]),
    ]);
    return call("case", BOOLEAN, [found, TRUE, isUnknown, UNKNOWN, FALSE]);
  }
}

/** For a clause, of this name, whose expressions may have subqueries but no aggregates. */
export function rowBinder(
  context: Context,
  scope: Scope,
  name: string,
): { binder: TermBinder; subqueries: Subqueries } {
  const subqueries = new Subqueries(context, scope);
  const binder: TermBinder = binderFor(context, scope, {
    name,
    special: (term) => (term.kind === "subquery" ? subqueries.bind(term, binder) : undefined),
  });
  return { binder, subqueries };
}

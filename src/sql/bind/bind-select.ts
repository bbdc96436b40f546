// One SELECT. Its clauses are bound against the columns of FROM. An aggregate, a window function, a subquery or an UNNEST
// is bound to a column, and noted to be worked out at its own stage. If there is grouping, what is left is then put in
// terms of the groups.
import { LONG } from "../../base/data-type.ts";
import { findByName, pathName } from "../../base/field.ts";
import { remember } from "../../base/remember.ts";
import type { Definition } from "../../engine/query/pipeline.ts";
import { plus } from "../../expr/arithmetic.ts";
import { placed, type TermBinder } from "../../expr/bind-term.ts";
import { orderable } from "../../expr/comparison.ts";
import { BindError, type ColumnRef, columnsOf, type Expr, keyOf, long, replaceTerms } from "../../expr/expression.ts";
import { element, listValue } from "../../expr/functions/nested.ts";
import type { FunctionCall, Ordering, Select, SelectItem, Term } from "../../expr/syntax.ts";
import type { Token } from "../../expr/tokens.ts";
import { aggregate, aggregateSets } from "../plan/grouping.ts";
import { defined, filter, newColumn, outputsOf, type Plan, project, type SortKey } from "../plan/plan.ts";
import { limitEach } from "../plan/windowing.ts";
import { AGGREGATE_NAMES, AggregateCalls, bindAggregate } from "./aggregate-calls.ts";
import type { BoundFrom } from "./bind-from.ts";
import { binderFor, type Context } from "./context.ts";
import { type Relation, Scope, usable } from "./scope.ts";
import { Subqueries } from "./subqueries.ts";
import { itemsOfList } from "./table-functions.ts";
import { WINDOW_NAMES, WindowCalls } from "./window-calls.ts";

/** What a clause may have besides what the stages before it may. */
enum Stage {
  Rows,
  Groups,
  Windows,
  Output,
}

/** A selected value, which is bound when it is first needed. */
interface Item {
  readonly name: string;
  readonly at: number;
  readonly term?: Term;
  readonly hasAlias?: boolean;
  value?: Expr | undefined;
}

export class SelectBinder {
  readonly #select: Select;
  readonly #context: Context;
  readonly #scope: Scope;
  readonly #items: Item[];
  readonly #aggregates = new AggregateCalls();
  readonly #windows: WindowCalls;
  readonly #lists = new Map<string, Definition>();
  /** Those that are joined to the rows, and those that are joined after any grouping. */
  readonly #early: Subqueries;
  readonly #late: Subqueries;
  readonly #groups = new Map<string, Definition>();
  readonly #setNumber = newColumn("set", LONG);
  readonly #resolving = new Set<Item>();
  #sets: Definition[][] = [];
  #plan: Plan;

  constructor(select: Select, { plan, entries }: BoundFrom, context: Context, outer: Scope | undefined) {
    this.#select = select;
    this.#context = context;
    this.#plan = plan;
    this.#scope = new Scope(entries, outer);
    this.#windows = new WindowCalls(select.windows);
    [this.#early, this.#late] = [new Subqueries(context, this.#scope), new Subqueries(context, this.#scope)];
    this.#items = select.items.flatMap((item) => this.#itemsOf(item));
  }

  #itemsOf(item: SelectItem): Item[] {
    const { tokens } = this.#context;
    if (item.kind === "term") {
      const found = item.term.kind === "name" && !item.hasAlias ? this.#scope.find(item.term.path, tokens) : undefined;
      return [found ? { ...item, name: found.rest.at(-1)?.text ?? found.entry.name } : { ...item }];
    }
    const { at, qualifier } = item;
    const entries = this.#scope.star(qualifier);
    if (entries.length > 0)
      return entries.map((entry) => ({ name: entry.name, at, value: usable(entry, tokens, at).column }));
    const { type } =
      qualifier.length > 0
        ? this.#binder("SELECT", Stage.Rows).bind({ kind: "name", at, path: qualifier })
        : { type: undefined };
    if (type?.kind !== "struct" || type.variant)
      throw tokens.error("* stands for the columns of a table or the fields of a struct, and here there are none", at);
    return type.children.map(({ name }) => ({
      name,
      at,
      term: { kind: "name", at, path: [...qualifier, { kind: "name", text: name, at }] },
    }));
  }

  #binder(name: string, stage: Stage): TermBinder {
    const special = (term: Term): Expr | undefined => {
      if (term.kind === "subquery") return (stage === Stage.Rows ? this.#early : this.#late).bind(term, binder);
      if (term.kind !== "call" || stage === Stage.Rows) return undefined;
      if (term.name === "unnest") return stage === Stage.Output ? this.#unnest(term) : undefined;
      const isAggregate = AGGREGATE_NAMES.includes(term.name);
      if (term.over)
        return stage >= Stage.Windows && (isAggregate || WINDOW_NAMES.includes(term.name))
          ? this.#windows.bind(term, this.#binder("a window", Stage.Groups))
          : undefined;
      return isAggregate ? this.#aggregate(term) : term.name === "grouping" ? this.#grouping(term) : undefined;
    };
    const binder: TermBinder = binderFor(this.#context, this.#scope, {
      name,
      special,
      alias: (token) => this.#alias(token, binder),
    });
    return binder;
  }

  /** As in DuckDB, a name that is no column may be that of a selected value. */
  #alias({ text }: Token, binder: TermBinder): Expr | undefined {
    const [item] = findByName(
      this.#items.filter((one) => one.hasAlias && !this.#resolving.has(one)),
      text,
    );
    return item && this.#valueOf(item, binder);
  }

  #valueOf(item: Item, binder: TermBinder): Expr {
    this.#resolving.add(item);
    item.value ??= binder.bind(item.term!);
    this.#resolving.delete(item);
    return item.value;
  }

  #aggregate(term: FunctionCall): Expr {
    return bindAggregate(term, this.#binder("an aggregate", Stage.Rows), (call) => {
      const columns = columnsOf(call.args);
      const later = [...this.#aggregates.calls.flatMap(({ outputs }) => outputs), ...this.#windows.outputs];
      if (columns.some((column) => later.includes(column)))
        throw new BindError("an aggregate cannot stand in an aggregate");
      if (columns.length > 0 && columns.every((column) => this.#scope.outer?.has(column)))
        throw new BindError(`${term.name} of only an outer query's columns is not supported; compute it in that query`);
      return this.#aggregates.register(call);
    });
  }

  /** A bit for each argument, the first the highest, which is set in the results that are not grouped by it. */
  #grouping({ args }: FunctionCall): Expr {
    const groups = args.map((arg) => this.#groups.get(keyOf(this.#binder("GROUPING", Stage.Rows).bind(arg))));
    if (groups.length === 0 || groups.length > 62 || groups.includes(undefined))
      throw new BindError("GROUPING takes from 1 to 62 of the expressions in GROUP BY");
    const bits = this.#sets.map((set) =>
      long(groups.reduce((all, group) => all * 2n + BigInt(!set.includes(group!)), 0n)),
    );
    return bits.length > 1 ? element(listValue(bits), plus(this.#setNumber, 1)) : bits[0]!;
  }

  #unnest({ args }: FunctionCall): Expr {
    if (args.length !== 1) throw new BindError("UNNEST takes one list here");
    const list = this.#binder("UNNEST", Stage.Windows).bind(args[0]!);
    return remember(this.#lists, keyOf(list), () => itemsOfList(list)).column;
  }

  /** A number stands for the selected value at that place. */
  #itemAt(term: Term): Item | undefined {
    if (term.kind !== "literal" || term.literal.type !== "number" || !/^-?\d+$/.test(term.literal.text))
      return undefined;
    const item = this.#items[Number(term.literal.text) - 1];
    if (!item)
      throw this.#context.tokens.error(
        `there are ${this.#items.length} selected values, and no number ${term.literal.text}`,
        term.at,
      );
    return item;
  }

  #groupOf(term: Term): Definition {
    const [binder, item] = [this.#binder("GROUP BY", Stage.Rows), this.#itemAt(term)];
    const value = item ? this.#valueOf(item, binder) : binder.bind(term);
    const name = value.kind === "column" ? value.name : (item?.name ?? "group");
    return remember(this.#groups, keyOf(value), () => ({ column: newColumn(name, value.type), value }));
  }

  /** In ORDER BY, a selected value's name comes before a column's. */
  #ordered(term: Term, binder: TermBinder): Expr {
    const named = term.kind === "name" && term.path.length === 1 ? findByName(this.#items, term.path[0]!.text) : [];
    if (named.some(({ value }) => keyOf(value!) !== keyOf(named[0]!.value!)))
      throw this.#context.tokens.error(
        `${named[0]!.name} is ambiguous: several selected values have that name`,
        term.at,
      );
    return (this.#itemAt(term) ?? named[0])?.value ?? binder.bind(term);
  }

  /** Adds the grouping, if there is any. Gives the function that puts an expression in its terms. */
  #group(): (expr: Expr, at?: number) => Expr {
    const [{ calls }, { having, at: start }, groups] = [this.#aggregates, this.#select, [...this.#groups.values()]];
    const rows = this.#early.attach(this.#plan);
    this.#plan = rows;
    if (calls.length === 0 && this.#sets.length === 0 && !having) return (expr) => expr;
    const grouped =
      this.#sets.length > 1
        ? aggregateSets(rows, groups, this.#sets, this.#setNumber, calls)
        : aggregate(rows, groups, calls);
    // A column that is grouped by keeps its number, by which subqueries know it.
    this.#plan = project(
      grouped,
      groups.flatMap(({ column, value }) =>
        value.kind === "column" && outputsOf(rows).has(value.id) ? [{ column: value, value: column }] : [],
      ),
    );
    const kept = outputsOf(this.#plan);
    const check = ({ id, name }: ColumnRef, at: number): undefined => {
      if (outputsOf(rows).has(id) && !kept.has(id))
        throw this.#context.tokens.error(`${pathName([{ name }])} must be in GROUP BY, or inside an aggregate`, at);
    };
    for (const column of this.#late.outer) check(column, start);
    return (expr, at = start) =>
      replaceTerms(expr, (term) =>
        term.kind === "constant" && this.#sets.length < 2
          ? term
          : (this.#groups.get(keyOf(term))?.column ?? (term.kind === "column" ? check(term, at) : undefined)),
      );
  }

  bind(orderBy: readonly Ordering[]): Relation {
    const { where, groupingSets = [], having, distinct } = this.#select;
    const { tokens } = this.#context;
    const conditions = this.#early.conditions(where, this.#binder("WHERE", Stage.Rows));
    this.#plan = filter(this.#early.attach(filter(this.#plan, conditions.plain)), conditions.joined);
    const known = new Map<Term, Definition>();
    this.#sets = groupingSets.map((set) => set.map((term) => remember(known, term, () => this.#groupOf(term))));

    const kept = this.#late.conditions(having, this.#binder("HAVING", Stage.Groups));
    const binder = this.#binder("SELECT", Stage.Output);
    for (const item of this.#items) this.#valueOf(item, binder);
    const order = orderBy.map(({ term, ...direction }) => ({
      ...direction,
      at: term.at,
      value: this.#ordered(term, binder),
    }));
    const distinctOn = typeof distinct === "boolean" ? [] : distinct.map((term) => this.#ordered(term, binder));
    for (const { value, at } of order) placed(tokens, at, () => orderable(value));

    const grouped = this.#group();
    const inGroups = (exprs: readonly Expr[]): Expr[] => exprs.map((expr) => grouped(expr, having?.at));
    let plan = filter(this.#late.attach(filter(this.#plan, inGroups(kept.plain)), grouped), inGroups(kept.joined));
    plan = this.#windows.plan(plan, grouped);
    const lists = [...this.#lists.values()].map(({ column, value }) => ({ column, value: grouped(value) }));
    if (lists.length > 0) plan = { kind: "unnest", inputs: [plan], lists, ordinal: newColumn("ordinal", LONG) };

    const computed = new Map<string, Definition>();
    const columnOf = (given: Expr, name: string, at: number): ColumnRef => {
      const value = grouped(given, at);
      const isThere = value.kind === "column" && outputsOf(plan).has(value.id);
      return remember(computed, keyOf(value), () => ({ column: isThere ? value : newColumn(name, value.type), value }))
        .column;
    };
    const columns = this.#items.map(({ name, value, at }) => ({ name, column: columnOf(value!, name, at) }));
    const selected = defined([...computed.values()]);
    const keys = order.map(({ value, at, descending, nullsFirst }): SortKey => {
      const column = columnOf(value, "key", at);
      if (distinct === true && !selected.includes(column))
        throw tokens.error("with DISTINCT, ORDER BY can have only what is selected", at);
      return { value: column, descending, nullsFirst };
    });
    const partitionBy = distinctOn.map((value) => columnOf(value, "key", this.#select.at));
    plan = project(plan, [...computed.values()]);
    if (distinct === true)
      plan = aggregate(
        plan,
        selected.map((column) => ({ column, value: column })),
        [],
      );
    if (partitionBy.length > 0) plan = limitEach(plan, partitionBy, keys, 0, 1);
    return { plan: keys.length > 0 ? { kind: "sort", inputs: [plan], keys } : plan, columns };
  }
}

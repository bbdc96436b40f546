// A subquery that refers to the row around it becomes a join, and never runs once for each row (Neumann and Kemper,
// "Unnesting Arbitrary Queries"). It runs once for the *domain*, the distinct values that it takes from outside. The domain
// is pushed down to where those values are used, and its columns are carried up again to be joined on.
import { BINARY, BOOLEAN } from "../../base/data-type.ts";
import { remember } from "../../base/remember.ts";
import { type ColumnRef, call, columnsOf, type Expr, long, operandsOf, substitute } from "../../expr/expression.ts";
import { coalesce } from "../../expr/functions/general.ts";
import {
  copyOf,
  defined,
  distinct,
  filter,
  freeColumns,
  type JoinKind,
  join,
  mapExprs,
  mapInputs,
  outputsOf,
  type Plan,
  type PlanOf,
  project,
  readShared,
  type Shared,
  usedColumns,
} from "./plan.ts";
import { limitEach, windowKey } from "./windowing.ts";

/** A plan that has a row for each row of the domain that it goes with, and the domain's columns in it. */
interface Pushed {
  readonly plan: Plan;
  readonly keys: readonly ColumnRef[];
}

const matching = (left: readonly ColumnRef[], right: readonly ColumnRef[]): Expr[] =>
  left.map((key, at) => call("same", BOOLEAN, [key, right[at]!]));

class Domain {
  readonly #outer: readonly ColumnRef[];
  readonly #source: Shared;
  readonly #columns: readonly ColumnRef[];
  readonly #pushed = new Map<Shared, { source: Shared; keys: readonly ColumnRef[] }>();

  constructor(outer: readonly ColumnRef[], rows: Shared) {
    const read = readShared(rows, outer);
    this.#outer = outer;
    this.#columns = defined(read.columns);
    this.#source = { name: "domain", plan: distinct(read, this.#columns) };
  }

  #fresh(): Pushed {
    const plan = readShared(this.#source, this.#columns);
    return { plan, keys: defined(plan.columns) };
  }

  #isUsedBy(plan: Plan): boolean {
    return freeColumns(plan).some(({ id }) => this.#outer.some((column) => column.id === id));
  }

  /** The node over new inputs, with the domain's columns in place of the outer ones. */
  #rebuilt<P extends Plan>(plan: P, keys: readonly ColumnRef[], ...inputs: Plan[]): P {
    const columns = new Map(this.#outer.map(({ id }, at) => [id, keys[at]!]));
    return { ...mapExprs(plan, (expr) => substitute(expr, columns)), inputs } as unknown as P;
  }

  push(plan: Plan): Pushed {
    if (!this.#isUsedBy(plan)) {
      const domain = this.#fresh();
      return plan.kind === "one" ? domain : { ...domain, plan: join("inner", plan, domain.plan, []) };
    }
    if (plan.kind === "join") return this.#join(plan);
    if (plan.kind === "union") return this.#union(plan);
    if (plan.kind === "shared") return this.#shared(plan);
    const [input] = plan.inputs as [Plan];
    const sort = plan.kind === "limit" && input.kind === "sort" ? input : undefined;
    const { plan: below, keys } = this.push(sort ? sort.inputs[0] : input);
    if (plan.kind === "aggregate") return this.#aggregate(this.#rebuilt(plan, keys, below), keys);
    if (plan.kind === "limit")
      return {
        keys,
        plan: limitEach(below, keys, sort ? this.#rebuilt(sort, keys, below).keys : [], plan.offset, plan.count),
      };
    if (plan.kind !== "window") return { keys, plan: this.#rebuilt(plan, keys, below) };
    // The domain comes before every key of the window, in its partitions, its order and the edges of its frames.
    const prefixed = (key: ColumnRef): { column: ColumnRef; value: Expr } => ({
      column: copyOf(key),
      value: call("concat", BINARY, [windowKey(keys, []), key]),
    });
    const [partition, order] = [prefixed(plan.partition), prefixed(plan.order)];
    const changed = [partition, order];
    const functions = plan.functions.map((one) => {
      if (!("frame" in one)) return one;
      const [start, end] = one.frame.map((edge) =>
        edge.by === "key" ? { ...edge, key: changed[changed.push(prefixed(edge.key)) - 1]!.column } : edge,
      );
      return { ...one, frame: [start!, end!] as const };
    });
    return {
      keys,
      plan: { ...plan, inputs: [project(below, changed)], partition: partition.column, order: order.column, functions },
    };
  }

  /** Without groups there is a result for every row of the domain, even one that no row goes with. */
  #aggregate(plan: PlanOf<"aggregate">, keys: readonly ColumnRef[]): Pushed {
    const groups = [...plan.groups, ...keys.map((column) => ({ column, value: column }))];
    if (plan.groups.length > 0) return { keys, plan: { ...plan, groups } };
    const isCount = ({ op }: { op: string }): boolean => op === "count" || op === "total";
    const aggregates = plan.aggregates.map((one) =>
      isCount(one) ? { ...one, outputs: one.outputs.map(copyOf) } : one,
    );
    const counts = aggregates.flatMap((one, at) =>
      isCount(one) ? [{ column: plan.aggregates[at]!.outputs[0]!, value: coalesce([one.outputs[0]!, long(0)]) }] : [],
    );
    const all = this.#fresh();
    return {
      keys: all.keys,
      plan: project(join("left", all.plan, { ...plan, groups, aggregates }, matching(all.keys, keys)), counts),
    };
  }

  #join(plan: PlanOf<"join">): Pushed {
    const [left, right] = plan.inputs;
    if (plan.type === "inner" && !this.#isUsedBy(left) && this.#isUsedBy(right))
      return this.#join({ ...plan, inputs: [right, left] });
    const first = this.push(left);
    if (plan.type !== "full" && !this.#isUsedBy(right))
      return { keys: first.keys, plan: this.#rebuilt(plan, first.keys, first.plan, right) };
    const second = this.push(right);
    const rebuilt = this.#rebuilt(plan, first.keys, first.plan, second.plan);
    const joined = { ...rebuilt, conditions: [...rebuilt.conditions, ...matching(first.keys, second.keys)] };
    if (plan.type !== "full") return { keys: first.keys, plan: joined };
    const either = first.keys.map((key, at) => ({ column: copyOf(key), value: coalesce([key, second.keys[at]!]) }));
    return { keys: defined(either), plan: project(joined, either) };
  }

  #union(plan: PlanOf<"union">): Pushed {
    const keys = this.#outer.map(copyOf);
    const inputs = plan.inputs.map((input) => {
      const pushed = this.push(input);
      return project(
        pushed.plan,
        keys.map((column, at) => ({ column, value: pushed.keys[at]! })),
      );
    });
    return { keys, plan: { ...plan, inputs, outputs: [...plan.outputs, ...keys] } };
  }

  #shared(plan: PlanOf<"shared">): Pushed {
    const { source, keys } = remember(this.#pushed, plan.source, () => {
      const pushed = this.push(plan.source.plan);
      return { source: { name: plan.source.name, plan: pushed.plan }, keys: pushed.keys };
    });
    const { columns } = readShared(source, keys);
    return { keys: defined(columns), plan: { kind: "shared", source, columns: [...plan.columns, ...columns] } };
  }
}

/** Most subqueries refer to the outer row only in their WHERE. Those conditions can simply be the join's. */
function liftConditions(
  plan: Plan,
  isOuter: (columns: readonly ColumnRef[]) => boolean,
): { plan: Plan; conditions: Expr[] } | undefined {
  if (!isOuter(freeColumns(plan))) return { plan, conditions: [] };
  const isPassable =
    plan.kind === "filter" ||
    plan.kind === "project" ||
    (plan.kind === "join" && plan.type !== "full" && !isOuter(freeColumns(plan.inputs[1])));
  const below =
    isPassable && (plan.kind === "filter" || !isOuter(usedColumns(plan))) && liftConditions(plan.inputs[0], isOuter);
  if (!below) return undefined;
  if (plan.kind !== "filter")
    return { ...below, plan: mapInputs(plan, (input, at) => (at === 0 ? below.plan : input)) };
  const all = plan.conditions.flatMap((condition) => operandsOf("and", condition));
  const lifted = all.filter((condition) => isOuter(columnsOf([condition])));
  return {
    plan: filter(
      below.plan,
      all.filter((condition) => !lifted.includes(condition)),
    ),
    conditions: [...below.conditions, ...lifted],
  };
}

/** A join whose right side may use the columns of its left. */
export function dependentJoin(
  type: JoinKind,
  left: Plan,
  right: Plan,
  conditions: readonly Expr[],
  mark?: ColumnRef,
): Plan {
  const available = outputsOf(left);
  const lifted = liftConditions(right, (columns) => columns.some(({ id }) => available.has(id)));
  if (lifted) return join(type, left, lifted.plan, [...lifted.conditions, ...conditions], mark);
  const outer = freeColumns(right).filter(({ id }) => available.has(id));
  const rows: Shared = { name: "outer", plan: left };
  const pushed = new Domain(outer, rows).push(right);
  const whole: Plan = {
    kind: "shared",
    source: rows,
    columns: [...available.values()].map((column) => ({ column, value: column })),
  };
  return join(type, whole, pushed.plan, [...matching(outer, pushed.keys), ...conditions], mark);
}

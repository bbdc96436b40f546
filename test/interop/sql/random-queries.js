// Random queries whose answer SQL settles: wherever order matters, ties are between equal rows.
import { COMPARABLE, expressionsOver } from "./random-expressions.js";
import { TABLES, TYPES } from "./random-tables.js";

const ALL_TYPES = [...COMPARABLE, "list", "struct"];
const KEY_TYPES = ["int", "int", "int", "text", "long", "decimal", "double", "date", "boolean", "wide"];

/** Each is a result's type and a form. `{order}` orders by everything that the rest of the form has. */
const AGGREGATES = [
  ["long", "count(*)"],
  ["long", "count({any})"],
  ["long", "count(DISTINCT {any})"],
  ["wide", "sum({int})"],
  ["wide", "sum(DISTINCT {long})"],
  ["wide", "sum({decimal})"],
  ["wide", "sum({wide})"],
  ["double", "sum({double})"],
  ["boolean", "bool_and({boolean})"],
  ["boolean", "bool_or({boolean})"],
  ...COMPARABLE.map((type) => [type, `{min|max}({${type}})`]),
  ["text", "string_agg({text}, '/' {order})"],
  ["list", "array_agg({int} {order})"],
  ["list", "array_agg(DISTINCT {int} {order})"],
  ["int", "quantile_disc({int}, {0.5|0.25|1|0})"],
  ["text", "{arg_min|arg_max}({same text}, {same text})"],
  ["double", "median({int})"],
];
/** Their last digits depend on the order of the rows, so nothing may be computed from them. */
const INEXACT = [
  "avg({int})",
  "avg({decimal})",
  "avg(DISTINCT {long})",
  "avg({double})",
  "{var_samp|var_pop|stddev|stddev_pop}({int})",
  "quantile_cont({int}, 0.3)",
].map((form) => ["double", form]);

export class QueryMaker {
  #choose;
  #names = 0;
  #named = [];

  constructor(choose) {
    this.#choose = choose;
  }

  #table(name, alias = `a${this.#names++}`) {
    const columns = [
      { sql: `${alias}.id`, type: "int" },
      ...Object.entries(TYPES).map(([type, [column]]) => ({ sql: `${alias}.${column}`, type })),
    ];
    return { sql: `${name} ${alias}`, columns, ids: [`${alias}.id`] };
  }

  #derived({ sql, types }) {
    const alias = `a${this.#names++}`;
    const columns = types.map((type, at) => ({ sql: `${alias}.c${at}`, type }));
    return { sql: `${sql} ${alias}`, columns, ids: undefined };
  }

  #source(depth, outer) {
    const { chance, pick } = this.#choose;
    if (this.#named.length > 0 && chance(0.4)) return this.#derived(pick(this.#named));
    if (depth === 0 || chance(0.75)) return this.#table(pick(TABLES));
    const inner = this.query(depth - 1, outer);
    return this.#derived({ ...inner, sql: `(${inner.sql})` });
  }

  #equality(left, right) {
    const { chance, pick } = this.#choose;
    const type = pick(KEY_TYPES);
    const [a, b] = [left, right].map((columns, at) =>
      expressionsOver(this.#choose, columns)(
        at && type === "int" && chance(0.2) ? pick(["long", "decimal"]) : type,
        Number(chance(0.2)),
      ),
    );
    return `${a} ${chance(0.12) ? "IS NOT DISTINCT FROM" : chance(0.1) ? pick(["<", ">=", "<>"]) : "="} ${b}`;
  }

  #from(depth, outer) {
    const { below, chance, pick, several } = this.#choose;
    let from = this.#source(depth, outer);
    for (let joins = pick([0, 0, 0, 1, 1, depth > 1 ? 2 : 0]); joins > 0; joins--) {
      const kind = outer.length > 0 ? pick(["", "LEFT"]) : pick(["", "", "LEFT", "LEFT", "RIGHT", "FULL"]);
      const isLateral = depth > 0 && ["", "LEFT"].includes(kind) && chance(0.1);
      const inner = isLateral && this.query(depth - 1, [...outer, ...from.columns]);
      const right = inner ? this.#derived({ ...inner, sql: `LATERAL (${inner.sql})` }) : this.#source(depth, outer);
      const columns = [...from.columns, ...right.columns];
      const tests = [
        ...several(1, pick([1, 1, 2]), () => this.#equality(from.columns, right.columns)),
        ...several(0, below(2), () => expressionsOver(this.#choose, columns)("boolean", 1)),
      ];
      from = {
        sql: `${from.sql} ${kind} JOIN ${right.sql} ON ${isLateral ? "true" : tests.join(chance(0.1) ? " OR " : " AND ")}`,
        columns,
        ids: from.ids && right.ids && [...from.ids, ...right.ids],
      };
    }
    const list = from.columns.find(({ type }) => type === "list");
    if (!list || !chance(0.06)) return from;
    const alias = `a${this.#names++}`;
    return {
      sql: `${from.sql}, unnest(${list.sql}) ${alias}(v)`,
      columns: [...from.columns, { sql: `${alias}.v`, type: "int" }],
      ids: undefined,
    };
  }

  /** Gives a subquery of a type now and then. */
  #subqueries(depth, visible, share) {
    const { chance, pick } = this.#choose;
    return (type) => {
      if (depth === 0 || !COMPARABLE.includes(type) || !chance(type === "boolean" ? share : share / 4))
        return undefined;
      const outer = chance(0.7) ? visible : [];
      const one = (own) => this.query(depth - 1, outer, [own]).sql;
      if (type !== "boolean" && chance(0.5)) return `(SELECT ${pick(["min", "max"])}(c0) FROM (${one(type)}))`;
      if (type === "long") return `(SELECT count(*) FROM (${one("int")}))`;
      if (type !== "boolean") return `(SELECT c0 FROM (${one(type)}) ORDER BY c0 ${pick(["", "DESC"])} LIMIT 1)`;
      const compared = pick(KEY_TYPES);
      const test = pick([
        "EXISTS",
        "NOT EXISTS",
        "IN",
        "NOT IN",
        "IN",
        `${pick(["<", ">=", "<>", "="])} ${pick(["ANY", "ALL"])}`,
      ]);
      return `(${test.includes("EXISTS") ? "" : expressionsOver(this.#choose, visible)(compared, 1)} ${test} (${one(compared)}))`;
    };
  }

  #aggregate([type, form], of, isWindow = false) {
    const { chance, pick } = this.#choose;
    const values = [];
    const call = form.replace(/\{([^{}]*)\}/g, (_, slot) => {
      if (slot === "order") return `ORDER BY ${values[0]} ${pick(["", "DESC", "NULLS FIRST"])}`;
      if (slot.includes("|")) return pick(slot.split("|"));
      if (!slot.startsWith("same") || values.length === 0)
        values.push(of(slot === "any" ? pick(ALL_TYPES) : slot.replace("same ", ""), 1));
      return values.at(-1);
    });
    return { type, sql: chance(isWindow ? 0.05 : 0.15) ? `${call} FILTER (WHERE ${of("boolean", 1)})` : call };
  }

  #window(from, of, isLast) {
    const { below, chance, pick, several } = this.#choose;
    const direction = () => pick(["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]);
    const partition = chance(0.6) ? `PARTITION BY ${several(1, 2, () => of(pick(KEY_TYPES), 0))}` : "";
    const keys = several(1, 2, () => of(pick(KEY_TYPES), 1) + direction());
    const bounds = (offset) => {
      const ends = [
        "UNBOUNDED PRECEDING",
        `${offset(3)} PRECEDING`,
        `${offset(1)} PRECEDING`,
        "CURRENT ROW",
        `${offset(1)} FOLLOWING`,
        `${offset(2)} FOLLOWING`,
        "UNBOUNDED FOLLOWING",
      ];
      const start = below(6);
      return `BETWEEN ${ends[start]} AND ${ends[Math.max(1, start + below(7 - start))]}`;
    };
    const aggregate = () =>
      this.#aggregate(
        pick([...AGGREGATES, ...(isLast ? INEXACT : [])].filter(([, form]) => !/DISTINCT|order/.test(form))),
        of,
        true,
      );
    const over = ({ type, sql }, rest) => ({ type, sql: `${sql} OVER (${partition} ${rest})` });
    if (from.ids && chance(0.5)) {
      const [type, total] = [pick(ALL_TYPES), `ORDER BY ${[...keys, ...from.ids]}`];
      const [value, nulls] = [of(type, 1), pick(["", "", " IGNORE NULLS"])];
      return pick([
        () => over({ type: "long", sql: pick(["row_number()", `ntile(${1 + below(5)})`]) }, total),
        () =>
          over({ type, sql: `${pick(["lag", "lead"])}(${value}${pick(["", ", 2", `, 1, ${value}`])}${nulls})` }, total),
        () =>
          over(
            {
              type,
              sql: pick([
                `first_value(${value}${nulls})`,
                `last_value(${value}${nulls})`,
                `nth_value(${value}, 2${nulls})`,
              ]),
            },
            `${total} ROWS ${bounds(String)}`,
          ),
        () => over(aggregate(), `${total} ROWS ${bounds(String)}`),
        () => over({ type: "list", sql: `array_agg(${of("int", 0)})` }, `${total} ROWS ${bounds(String)}`),
      ])();
    }
    const ranged = pick(["int", "decimal", "timestamp", "date"]);
    return pick([
      () =>
        over(
          pick(
            [
              { type: "long", sql: "rank()" },
              { type: "long", sql: "dense_rank()" },
              { type: "double", sql: "percent_rank()" },
              { type: "double", sql: "cume_dist()" },
            ].slice(0, isLast ? 4 : 2),
          ),
          `ORDER BY ${keys}`,
        ),
      () => over(aggregate(), pick(["", `ORDER BY ${keys}`, `ORDER BY ${keys} GROUPS ${bounds(String)}`])),
      () =>
        over(
          aggregate(),
          `ORDER BY ${of(ranged, 0)}${direction()} RANGE ${bounds((count) => (ranged === "timestamp" ? `INTERVAL '${count * 20} days'` : count))}`,
        ),
    ])();
  }

  #select(depth, outer, types, isLast) {
    const { chance, pick, several } = this.#choose;
    const from = this.#from(depth, outer);
    const own = expressionsOver(this.#choose, from.columns);
    const visible = [...from.columns, ...(chance(0.4) ? outer : [])];
    const of = expressionsOver(this.#choose, visible, { special: this.#subqueries(depth, visible, 0.25) });
    const tests = [
      ...(outer.length > 0 && chance(0.8) ? [this.#equality(from.columns, outer)] : []),
      ...several(0, 1, () =>
        chance(0.4) ? `(${of("boolean", 1)} OR ${of("boolean", 1)})` : of("boolean", pick([1, 2])),
      ),
    ];
    let [columns, rest] = [visible, tests.length > 0 ? `WHERE ${tests.join(" AND ")}` : ""];
    let given = [];
    if (chance(0.35)) {
      const groups = [
        ...new Map(
          several(0, 3, () => pick(from.columns.filter(({ type }) => ALL_TYPES.includes(type)))).map((group) => [
            group.sql,
            group,
          ]),
        ).values(),
      ];
      const isSets = groups.length > 0 && outer.length === 0 && chance(0.25);
      if (!isSets && chance(0.2))
        groups.push({
          type: "int",
          sql: `(${pick(from.columns.filter(({ type }) => type === "int"))?.sql ?? "0"} % 3)`,
        });
      const keys = groups.map(({ sql }) => sql);
      // An aggregate of no column of its own would belong to the query around it.
      const aggregates = several(1, 3, () => this.#aggregate(pick(AGGREGATES), own));
      columns = [...groups, ...aggregates, ...(isSets ? [{ type: "long", sql: `grouping(${keys})` }] : [])];
      given = [
        pick(aggregates),
        ...several(0, 2, () => pick(columns)),
        ...several(0, Number(isLast), () => this.#aggregate(pick(INEXACT), own)),
      ];
      if (keys.length > 0)
        rest += ` GROUP BY ${isSets ? pick([`ROLLUP (${keys})`, `CUBE (${keys})`, `GROUPING SETS ((${keys}), (), ${keys[0]})`]) : keys}`;
      if (types || chance(0.3))
        rest += ` HAVING ${chance(0.3) ? expressionsOver(this.#choose, columns)("boolean", 1) : "count(*) >= 0"}`;
    } else if (chance(0.2)) {
      given = several(1, 2, () => this.#window(from, own, isLast));
      columns = [...visible, ...(isLast ? [] : given)];
    }
    const item = columns === visible ? of : expressionsOver(this.#choose, columns);
    const items = types?.map((type) => ({ type, sql: item(type, pick([0, 0, 1])) })) ?? [
      ...several(1, 3, () => pick(ALL_TYPES)).map((type) => ({ type, sql: item(type, pick([0, 0, 1, 2])) })),
      ...given,
    ];
    const isExact = !isLast || given.length === 0;
    return {
      sql: `SELECT ${isExact && chance(0.1) ? "DISTINCT " : ""}${items.map(({ sql }, at) => `${sql} AS c${at}`).join(", ")} FROM ${from.sql} ${rest}`,
      types: items.map(({ type }) => type),
      isExact,
    };
  }

  /** Its columns are c0, c1 and so on. */
  query(depth, outer = [], wanted = undefined, isLast = false) {
    const { below, chance, pick } = this.#choose;
    const isCombined = depth > 0 && chance(0.12);
    let { sql, types, isExact } = this.#select(depth, outer, wanted, isLast && !isCombined);
    if (isCombined)
      sql += ` ${pick(["UNION", "INTERSECT", "EXCEPT"])} ${pick(["", "ALL"])} ${this.#select(depth - 1, outer, types, false).sql}`;
    const isOrdered = isExact && types.every((type) => COMPARABLE.includes(type)) && chance(isLast ? 0.5 : 0.15);
    if (isOrdered)
      sql += ` ORDER BY ${types.map((_, at) => `${pick([`c${at}`, at + 1])} ${pick(["", "DESC", "NULLS FIRST", "DESC NULLS LAST"])}`)}`;
    if (isOrdered && chance(isLast ? 0.4 : 1)) sql += ` LIMIT ${below(8)}${chance(0.3) ? ` OFFSET ${below(4)}` : ""}`;
    return { sql, types, isOrdered };
  }

  /** Where it `isStrict`, every row meets every expression, so the two engines must fail alike too. */
  statement() {
    const { chance, pick } = this.#choose;
    [this.#names, this.#named] = [0, []];
    // One expression over extreme values costs a tenth of a whole query, so there are more of them.
    if (chance(0.7)) {
      const { sql, columns } = this.#table("w");
      return {
        sql: `SELECT ${expressionsOver(this.#choose, columns, { isWild: true })(pick([...ALL_TYPES, "text", "long"]), pick([1, 1, 2]))} AS c0 FROM ${sql}`,
        isStrict: true,
      };
    }
    const named = chance(0.15) && this.query(1);
    if (named) this.#named.push({ sql: "named", types: named.types });
    const query = this.query(pick([0, 1, 1, 2]), [], undefined, true);
    return named ? { ...query, sql: `WITH named AS (${named.sql}) ${query.sql}` } : query;
  }
}

// Random statements that mean the same in lakekit and in DuckDB, on a target `t` and a source `s` with the same columns.

export const COLUMNS =
  "id INTEGER, part VARCHAR, n BIGINT, total DECIMAL(9, 2), day DATE, note VARCHAR, tags INTEGER[]";
const NAMES = COLUMNS.split(/, (?=[a-z])/).map((column) => column.split(" ")[0]);

export class StatementMaker {
  constructor(random) {
    this.random = random;
  }

  /** A row of literals. */
  row(id = this.random.below(40)) {
    const { below, pick, chance } = this.random;
    const values = [
      id,
      pick(["'a'", "'b'", "'é/='"]),
      below(100) - 20,
      `${below(500)}.${below(100)}`,
      `DATE '2026-01-${10 + below(9)}'`,
      `'n${below(9)}'`,
      `[${below(3)}, NULL]`,
    ];
    return `(${values.map((value) => (chance(0.1) ? "NULL" : value)).join(", ")})`;
  }

  /** Mostly with no key twice. */
  rows(most) {
    const { several, below, chance } = this.random;
    const ids = several(1, most, () => below(40));
    return (chance(0.1) ? ids : [...new Set(ids)]).map((id) => this.row(id)).join(", ");
  }

  /** An expression for a column, over these tables' rows. */
  value(name, tables) {
    const { pick, below } = this.random;
    const of = (column) => `${pick(tables)}.${column}`;
    const choices = {
      id: [`(${of("id")} + ${below(9)}) % 40`],
      part: ["'b'", `CASE WHEN ${of("n")} > 30 THEN 'a' END`],
      n: [
        `(${of("n")} + ${of("id")}) % 1000`,
        of("total"),
        "(SELECT max(x.id) FROM t x)",
        `(SELECT count(*) FROM s x WHERE x.id < ${of("id")})`,
      ],
      total: [`${of("total")} * 0.55`, of("n"), "'7.125'"],
      day: [`${of("day")} + ${below(5)}`, "'2026-02-01'"],
      note: [
        `left(${of("note")} || ${of("part")}, 6)`,
        of("n"),
        `(SELECT min(x.note) FROM s x WHERE x.part = ${of("part")})`,
      ],
      tags: [`[${of("id")}]`, "[]"],
    };
    return pick([...choices[name], of(name), of(name), "NULL"]);
  }

  condition(tables, depth = 1) {
    const { pick, below, chance } = this.random;
    const of = (column) => `${pick(tables)}.${column}`;
    if (depth > 0 && chance(0.3))
      return `(${this.condition(tables, 0)} ${pick(["AND", "OR"])} ${this.condition(tables, 0)})`;
    return pick([
      `${of("id")} ${pick(["<", "=", ">"])} ${below(40)}`,
      `${of("id")} % 3 = ${below(3)}`,
      `${of("part")} = 'a'`,
      `${of("n")} > ${of("id")}`,
      `${of("total")} IS NULL`,
      `${of("day")} <= DATE '2026-01-12'`,
      `${of("id")} ${pick(["IN", "IN", "NOT IN"])} (SELECT x.id FROM s x WHERE x.n > ${below(60)})`,
      `${pick(["", "NOT "])}EXISTS (SELECT 1 FROM t x WHERE x.id = ${of("id")} + 1)`,
      `${of("total")} > (SELECT min(x.total) + 100 FROM t x WHERE x.part = ${of("part")})`,
    ]);
  }

  #names() {
    const { several, pick } = this.random;
    return [...new Set(several(1, 4, () => pick(NAMES)))];
  }

  #set(tables) {
    return `SET ${this.#names()
      .map((name) => `${name} = ${this.value(name, tables)}`)
      .join(", ")}`;
  }

  /** `repeats` is a query for whether two source rows would change one row, which DuckDB does not always refuse. */
  #merge() {
    const { several, pick, chance } = this.random;
    const on = pick([
      "t.id = s.id",
      "t.id = s.id",
      "t.id = s.id AND t.part = s.part",
      "t.id = s.id AND t.part = 'a'",
      "t.id = s.n AND s.id > 5",
      "t.id IS NOT DISTINCT FROM s.id",
      "t.id BETWEEN s.id AND s.id + 1 AND s.n > 60",
    ]);
    const clauses = (tables, actions) =>
      several(0, 3, () => ({
        condition: this.condition(tables),
        action: pick([...actions, ...actions, () => "DO NOTHING"])(),
      })).map((clause, at, all) =>
        at === all.length - 1 && chance(0.5) ? { ...clause, condition: undefined } : clause,
      );
    const insert = (names = this.#names()) =>
      `INSERT (${names}) VALUES (${names.map((name) => this.value(name, ["s"]))})`;
    const matched = clauses(
      ["t", "s"],
      [() => "DELETE", () => "UPDATE SET *", () => `UPDATE ${this.#set(["t", "s"])}`],
    );
    const groups = {
      MATCHED: matched,
      "NOT MATCHED": clauses(["s"], [() => "INSERT *", insert]),
      "NOT MATCHED BY SOURCE": chance(0.4) ? clauses(["t"], [() => "DELETE", () => `UPDATE ${this.#set(["t"])}`]) : [],
    };
    const whens = Object.entries(groups).flatMap(([match, some]) =>
      some.map(({ condition, action }) => `WHEN ${match}${condition ? ` AND ${condition}` : ""} THEN ${action}`),
    );
    if (whens.length === 0) return this.#merge();
    const changes = matched
      .map(({ condition = "true", action }) => `WHEN ${condition} THEN ${action !== "DO NOTHING"}`)
      .join(" ");
    return {
      text: `MERGE INTO t USING s ON ${on} ${whens.join(" ")}`,
      repeats: changes && repeatsIn(`${on} AND CASE ${changes} END`),
    };
  }

  statement() {
    const { pick } = this.random;
    const joined = `t.id = s.id AND ${this.condition(["t", "s"])}`;
    return pick([
      () => ({ text: `INSERT INTO t VALUES ${this.rows(12)}` }),
      (names = this.#names(), from = pick(["s", "t"])) => ({
        text: `INSERT INTO t (${names}) SELECT ${names.map((name) => this.value(name, [from]))} FROM ${from} WHERE ${from}.id % 4 = 1`,
      }),
      () => ({ text: `UPDATE t ${this.#set(["t"])} WHERE ${this.condition(["t"])}` }),
      () => ({ text: `UPDATE t ${this.#set(["t", "s"])} FROM s WHERE ${joined}`, repeats: repeatsIn(joined) }),
      () => ({ text: `DELETE FROM t WHERE ${this.condition(["t"])}` }),
      () => ({ text: `DELETE FROM t USING s WHERE ${joined}` }),
      ...Array(5).fill(() => this.#merge()),
    ])();
  }
}

const repeatsIn = (condition) => `SELECT count(*) > count(DISTINCT t.rowid) FROM t, s WHERE ${condition}`;

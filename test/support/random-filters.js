// Random rows and filters, with a plain model of what each filter keeps.
import fc from "fast-check";

const nullable = (values) => fc.option(fc.constantFrom(...values), { freq: 5 });
const DOUBLES = [Number.NaN, -Infinity, -2.5, -0, 0, 0.1, 7, Infinity];
const TEXTS = ["", "a", "ab", "abc", "b", "é", "\uFFFD", "😀", "it's", `a${"z".repeat(40)}`];
const LONGS = [-(2n ** 63n), -1n, 0n, 2n ** 53n, 2n ** 53n + 1n, 2n ** 63n - 1n];

export const randomRow = fc.record({
  n: fc.option(fc.integer({ min: -5, max: 12 }), { freq: 5 }),
  big: nullable(LONGS),
  x: nullable(DOUBLES),
  s: nullable(TEXTS),
  flag: nullable([true, false]),
});

export function order(left, right) {
  if (typeof left === "string") return Buffer.compare(Buffer.from(left), Buffer.from(right));
  if (Number.isNaN(left) || Number.isNaN(right)) return Number(Number.isNaN(left)) - Number(Number.isNaN(right));
  return left < right ? -1 : Number(left > right);
}

function literal(value) {
  return typeof value === "string" || (typeof value === "number" && !Number.isFinite(value))
    ? `'${String(value).replaceAll("'", "''")}'`
    : String(value);
}

const OPERATORS = { "=": [0], "!=": [-1, 1], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1] };
const PIVOTS = {
  n: [-6, -5, -0.5, 0, 3, 3.5, 7, 12, 1e30],
  big: [...LONGS, 2n ** 63n],
  x: DOUBLES,
  s: TEXTS,
  flag: [true, false],
};
const onValue = (name, test) => (row) => (row[name] === null ? null : test(row[name]));

const predicate = fc.constantFrom(...Object.keys(PIVOTS)).chain((name) => {
  const pivot = fc.constantFrom(...PIVOTS[name]);
  const comparison = fc.tuple(fc.constantFrom(...Object.keys(OPERATORS)), pivot).map(([operator, value]) => ({
    sql: `${name} ${operator} ${literal(value)}`,
    test: onValue(name, (stored) => OPERATORS[operator].includes(order(stored, value))),
  }));
  const among = fc.array(pivot, { minLength: 1, maxLength: 8 }).map((values) => ({
    sql: `${name} IN (${values.map(literal)})`,
    test: onValue(name, (stored) => values.some((value) => order(stored, value) === 0)),
  }));
  const like = fc.constantFrom("a%", "%b%", "_", "ab_", "%", "a", "%z").map((pattern) => ({
    sql: `s LIKE '${pattern}'`,
    test: onValue("s", (stored) =>
      new RegExp(`^${pattern.replaceAll("%", ".*").replaceAll("_", ".")}$`, "u").test(stored),
    ),
  }));
  return fc.oneof(
    comparison,
    comparison,
    among,
    name === "s" ? like : comparison,
    fc.constant({ sql: `${name} IS NULL`, test: (row) => row[name] === null }),
  );
});

/** `{ sql, test }`, where `test` gives true, false or null for a row. */
export const randomFilter = fc.letrec((tie) => ({
  filter: fc.oneof({ maxDepth: 3 }, predicate, predicate, tie("not"), tie("pair")),
  not: tie("filter").map(({ sql, test }) => ({
    sql: `NOT (${sql})`,
    test: (row) => (test(row) === null ? null : !test(row)),
  })),
  pair: fc.tuple(tie("filter"), fc.boolean(), tie("filter")).map(([left, isOr, right]) => ({
    sql: `(${left.sql}) ${isOr ? "OR" : "AND"} (${right.sql})`,
    test(row) {
      const sides = [left.test(row), right.test(row)];
      return sides.includes(isOr) ? isOr : sides.includes(null) ? null : !isOr;
    },
  })),
})).filter;

export function sortedBy(rows, name) {
  return rows.toSorted((a, b) =>
    a[name] === null || b[name] === null
      ? Number(a[name] === null) - Number(b[name] === null)
      : order(a[name], b[name]),
  );
}

/** Set LAKEKIT_SEED to try other cases. */
export const seeded = (numRuns) => ({ seed: Number(process.env.LAKEKIT_SEED ?? 1), numRuns, endOnFailure: true });

import fc from "fast-check";
import { expect, test } from "vitest";
import { BOOLEAN, DATE, DOUBLE, INT, LONG, STRING, TIMESTAMP, UUID } from "../../../src/base/data-type.ts";
import { parseScalar } from "../../../src/base/scalar-text.ts";
import { parseFilter } from "../../../src/expr/parse-filter.ts";
import { constantStats, prune } from "../../../src/expr/prune.ts";
import { bucketOf, parseTransform } from "../../../src/formats/iceberg/transforms.ts";
import { randomFilter, randomRow, seeded, sortedBy } from "../../support/random-filters.js";

const fields = Object.entries({ n: INT, big: LONG, x: DOUBLE, s: STRING, flag: BOOLEAN }).map(([name, type], key) => ({
  key,
  name,
  type,
  nullable: true,
}));
const bind = (sql) => parseFilter(sql, { fields, hidden: [] }).filter;
const scalar = (value, type) => (value === null ? null : parseScalar(String(value), type));

/** True statistics, with any part of them unknown. */
function statsOf(rows, { name, type }, known) {
  const present = sortedBy(rows, name)
    .map((row) => row[name])
    .filter((value) => value !== null);
  const ordered = present.filter((value) => !Number.isNaN(value));
  const nulls = present.length === rows.length ? "none" : present.length === 0 ? "all" : undefined;
  const all = {
    min: scalar(ordered[0] ?? null, type) ?? undefined,
    max: scalar(ordered.at(-1) ?? null, type) ?? undefined,
    nulls,
    noNaN: ordered.length === present.length,
  };
  return Object.fromEntries(Object.entries(all).filter((_, at) => known[at]));
}

test("'all' and 'none' agree with the rows, and what is left decides each row as the whole filter does", () => {
  const verdicts = { true: 0, false: 0 };
  const known = fc.array(fc.constantFrom(true, true, true, false), { minLength: 4, maxLength: 4 });
  const property = fc.property(
    fc.array(randomRow, { minLength: 1, maxLength: 4 }),
    randomFilter,
    known,
    (rows, filter, parts) => {
      const rest = prune(bind(filter.sql), (key) => statsOf(rows, fields[key], parts));
      if (typeof rest === "boolean") verdicts[rest]++;
      for (const row of rows) {
        const decided = prune(rest, (key) => constantStats(scalar(row[fields[key].name], fields[key].type)));
        expect(decided, filter.sql).toBe(filter.test(row) === true);
      }
    },
  );
  fc.assert(property, seeded(4000));
  expect(verdicts.true).toBeGreaterThan(300);
  expect(verdicts.false).toBeGreaterThan(300);
});

test("bounds that cross prove nothing", () => {
  const filter = bind("n = 5");
  expect(prune(filter, () => ({ min: 9n, max: 1n, nulls: "none" }))).toBe(filter);
});

test.each([
  ["34", INT, 2017239379],
  ["34", LONG, 2017239379],
  ["14.20", { kind: "decimal", precision: 4, scale: 2 }, -500754589],
  ["2017-11-16", DATE, -653330422],
  ["2017-11-16T22:31:08", TIMESTAMP, -2047944441],
  ["2017-11-16T22:31:08.000001001", { ...TIMESTAMP, unit: "ns" }, -1207196810],
  ["iceberg", STRING, 1210000089],
  ["f79c3e09-677c-4bbd-a479-3f349cb785e7", UUID, 1488055340],
])("bucket hashes %s as the specification lists", (text, type, hash) => {
  expect(bucketOf(parseScalar(text, type), type, 2 ** 31)).toBe(hash & 0x7fffffff);
});

test("a time lies within the range that its partition gives, before 1970 too", () => {
  const periods = {
    year: (date) => date.getUTCFullYear() - 1970,
    month: (date) => (date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth(),
    day: (date) => Math.floor(date / 86_400_000),
    hour: (date) => Math.floor(date / 3_600_000),
  };
  const property = fc.property(
    fc.integer({ min: -4e12, max: 4e12 }),
    fc.constantFrom(...Object.keys(periods)),
    (time, name) => {
      const partition = BigInt(periods[name](new Date(time)));
      const { min, max } = parseTransform(name, TIMESTAMP).invert(partition, partition);
      expect(min <= BigInt(time) * 1000n && BigInt(time) * 1000n + 999n <= max).toBe(true);
      expect(periods[name](new Date(Number((max + 1n) / 1000n)))).toBe(Number(partition) + 1);
    },
  );
  fc.assert(property, seeded(500));
});

test("a truncated integer that wrapped around says nothing", () => {
  expect(parseTransform("truncate[10]", INT).invert(2147483646n, 2147483646n)).toEqual({});
  expect(parseTransform("truncate[10]", INT).invert(-10n, -10n)).toEqual({ min: -10n, max: -1n });
});

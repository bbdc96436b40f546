import { expect, test } from "vitest";
import { createTable, memoryStorage, sql } from "../../../src/api/index.ts";
import { collect } from "../../support/stores.js";

const bytes = (...values) => Uint8Array.from(values);
/** Neighbours, extremes and odd spellings of each type. */
const VALUES = {
  boolean: [true, false],
  int: [-2147483648, 0, 2147483647],
  long: [9007199254740993n, 9007199254740992n, -(2n ** 63n), 2n ** 63n - 1n],
  float: [0.1, 1e-45, 3.4028234e38, Number.NaN, Infinity, -Infinity, -0],
  double: [0.1, 5e-324, 1e21, Number.MAX_VALUE, Number.NaN, -Infinity, -0],
  "decimal(38, 2)": ["123456789012345678901234567890123456.10", "123456789012345678901234567890123456.11", "-0.01"],
  date: ["2026-01-31", "0000-01-01", "-0044-03-15", "+12026-01-31"],
  time: ["00:00:00", "23:59:59.999999"],
  timestamp: ["2026-01-31T12:00:00.000001", "2026-01-31T12:00:00", "-0044-03-15T12:00:00", "+12026-01-31T00:00:00"],
  timestamptz: ["1969-12-31T23:59:59.999999Z", "1970-01-01T00:00:00Z"],
  timestamptz_ns: ["2026-01-31T12:00:00.000000001Z", "2026-01-31T12:00:00.000000002Z"],
  string: ["", "12", "12.0", "it's", "\ufeffé😀", "\0"],
  binary: [bytes(), bytes(0xca, 0xfe), new TextEncoder().encode("cafe")],
  "fixed(2)": [bytes(0, 1), bytes(255, 0)],
  uuid: ["00000000-0000-0000-0000-000000000001", "ffffffff-0000-0000-0000-000000000001"],
};

const tableOf = (type, values) =>
  createTable("mem://lake/t", {
    schema: `id int, x ${type}`,
    formatVersion: 3,
    storage: memoryStorage(),
    from: values.map((x, id) => ({ id, x })),
  });

test.each(Object.entries(VALUES))("a %s from rows() finds its own row", async (type, values) => {
  const table = await tableOf(type, values);
  for (const json of [false, true]) {
    const rows = await collect(table.scan().rows({ json }));
    expect(rows).toHaveLength(values.length);
    for (const { id, x } of rows)
      for (const where of [sql`x = ${x}`, sql`x IN ${[x]}`, sql`x BETWEEN ${x} AND ${x}`])
        expect(await collect(table.scan({ select: ["id"], where }).rows())).toEqual([{ id }]);
  }
});

test.each([
  ["long", 1n, sql`x = ${"1 OR TRUE"}`],
  ["long", 1n, sql`x = ${""}`],
  ["binary", bytes(1), sql`x = ${"text"}`],
])("a string that spells no %s is refused (%#)", async (type, value, where) => {
  const table = await tableOf(type, [value]);
  await expect(async () => table.scan({ where }).count()).rejects.toMatchObject({ code: "invalid-filter" });
});

import { createRequire } from "node:module";
import * as arrow from "apache-arrow";
import { expect, test } from "vitest";
import { DATE, DOUBLE, FLOAT, INT, LONG, STRING, TIMESTAMP } from "../../../src/base/data-type.ts";
import { field, listOf } from "../../../src/base/field.ts";
import { fieldsOfSchema, toInput } from "../../../src/rows/in/to-input.ts";
import { convert, decimal, infer, request, required, spell, struct } from "../../support/inputs.js";
import { collect } from "../../support/stores.js";

const { vectorFromArray: vector, makeData } = arrow;
const item = (type, name = "item") => new arrow.Field(name, type, true);
const tableOf = (column) =>
  new arrow.Table({ x: column instanceof arrow.Vector ? column : new arrow.Vector([column]) });
const xs = async (column, type) => (await convert(tableOf(column), [field("x", type)])).map((row) => row.x);
const longs = (type, ...values) => makeData({ type, length: values.length, data: BigInt64Array.from(values) });
const words = ["", null, "a string of more than twelve bytes", "é", null, "b", "c", "d", "e", "a string, too"];

test.each([
  ["Utf8", new arrow.Utf8(), words],
  ["LargeUtf8", new arrow.LargeUtf8(), words],
  ["Utf8View", new arrow.Utf8View(), words],
  ["a dictionary", new arrow.Dictionary(new arrow.Utf8(), new arrow.Int8()), words],
  ["Bool", new arrow.Bool(), [true, null, false, true, true, false, null, true, false, true]],
  ["Uint16", new arrow.Uint16(), [1, null, 65535, 4, 5]],
  ["List", new arrow.List(item(new arrow.Utf8())), [["a"], null, [], ["b", null], ["c"]]],
  ["FixedSizeList", new arrow.FixedSizeList(2, item(new arrow.Int32())), [[1, 2], [3, null], null, [5, 6], null]],
  [
    "Struct",
    new arrow.Struct([item(new arrow.Bool(), "b")]),
    [{ b: true }, null, { b: null }, { b: false }, { b: true }],
  ],
])("every slice of %s keeps its values", async (_, type, values) => {
  const table = tableOf(vector(values, type));
  for (let start = 0; start < values.length; start++) {
    for (let end = start + 1; end <= values.length; end++) {
      const { rows } = await infer(table.slice(start, end));
      expect(rows.map((row) => row.x)).toEqual(values.slice(start, end));
    }
  }
});

test("a table from another copy of apache-arrow is taken, and its values are not copied", async () => {
  const other = createRequire(import.meta.url)("apache-arrow");
  expect(other.Table).not.toBe(arrow.Table);
  const values = new Int32Array(150_000).map((_, at) => at);
  const batches = await collect(toInput(other.tableFromArrays({ X: values })).batches([field("x", INT)], request));
  expect(batches.map((batch) => batch.rows)).toEqual([65_536, 65_536, 18_928]);
  expect(batches[1].columns[0].values.buffer).toBe(values.buffer);
  expect(batches[1].locate(0)).toBe("row 65537");
});

test("batches are cut by size, however small a dictionary makes them look", async () => {
  const table = tableOf(vector(new Array(40).fill("x".repeat(2 ** 20))));
  const batches = await collect(toInput(table).batches([field("x", STRING)], request));
  expect(Math.max(...batches.map((batch) => batch.columns[0].values.length))).toBeLessThanOrEqual(2 ** 24);
  expect(batches.reduce((rows, batch) => rows + batch.rows, 0)).toBe(40);
});

const decimal256 = makeData({ type: new arrow.Decimal(2, 50, 256), data: Uint32Array.of(150, 0, 0, 0, 0, 0, 0, 0) });

test.each([
  [longs(new arrow.Int64(), -5n), INT, -5],
  [longs(new arrow.Int64(), 7n), decimal(3, 2), "7.00"],
  [longs(new arrow.TimestampSecond(), -1n), TIMESTAMP, "1969-12-31T23:59:59"],
  [longs(new arrow.TimestampNanosecond(), 2000n), TIMESTAMP, "1970-01-01T00:00:00.000002"],
  [longs(new arrow.DateMillisecond(), 86_400_000n), DATE, "1970-01-02"],
  [vector([61], new arrow.TimeSecond()), { kind: "time", unit: "us" }, "00:01:01"],
  [decimal256, decimal(5, 1), "1.5"],
  [vector([3]), LONG, "3"],
  [vector([0.1]), FLOAT, 0.1],
  [vector(["2026-01-31"]), DATE, "2026-01-31"],
  [vector([null], new arrow.Null()), listOf(INT), null],
])("a value that fits is converted (%#)", async (column, type, expected) => {
  expect(await xs(column, type)).toEqual([expected]);
});

const notUtf8 = { type: new arrow.Utf8(), valueOffsets: Int32Array.of(0, 1, 2), data: Uint8Array.of(97, 255) };

test.each([
  [longs(new arrow.Int64(), 1n, 2n ** 31n), INT, "2147483648"],
  [longs(new arrow.Uint64(), 1n, -1n), LONG, "18446744073709551615"],
  [longs(new arrow.Int64(), 1n, 2n ** 53n + 1n), DOUBLE, "9007199254740993"],
  [longs(new arrow.Int64(), 1n, 10n), decimal(3, 2), "10"],
  [longs(new arrow.TimestampNanosecond(), 0n, 1n), TIMESTAMP, "00.000000001"],
  [longs(new arrow.DateMillisecond(), 0n, 1n), DATE, "1"],
  [vector([1, 1.5]), LONG, "1.5"],
  [vector([1, Math.PI]), FLOAT, "3.14159"],
  [vector([null, 1], new arrow.Int32()), DATE, "the int 1"],
  [makeData(notUtf8), STRING, "not UTF-8"],
  [makeData({ type: new arrow.Decimal(0, 2), data: Uint32Array.of(99, 0, 0, 0, 100, 0, 0, 0) }), decimal(2, 0), "100"],
])("a value that does not fit is refused (%#)", async (column, type, shown) => {
  const message = expect.stringMatching(new RegExp(`^row 2: column x .*${shown}`));
  await expect(xs(column, type)).rejects.toMatchObject({ code: "invalid-input", message });
});

test("what lies under a null is never looked at", async () => {
  const nullBitmap = Uint8Array.of(1);
  expect(await xs(makeData({ ...notUtf8, nullBitmap }), STRING)).toEqual(["a", null]);
  const children = [vector([1, null], new arrow.Int32()).data[0], longs(new arrow.Int64(), 1n, 2n ** 40n)];
  const type = new arrow.Struct([item(new arrow.Int32(), "a"), item(new arrow.Int64(), "b")]);
  const column = makeData({ type, length: 2, nullBitmap, children });
  expect(await xs(column, struct(required("a", INT), field("b", INT)))).toEqual([{ a: 1, b: 1 }, null]);
});

test("a null in a required field names its row and path", async () => {
  const type = new arrow.List(item(new arrow.Struct([item(new arrow.Int32(), "a")])));
  const column = vector([[{ a: 1 }, null], [], [{ a: 2 }, { a: null }]], type);
  await expect(xs(column, listOf(struct(required("a", INT))))).rejects.toThrow("row 3: column x.element.a is required");
  await expect(xs(column, listOf(struct(field("b", INT))))).rejects.toThrow(/x.element.a is not in the table.*evolve/);
});

test("offsets that go backwards are refused", async () => {
  const column = makeData({ ...notUtf8, valueOffsets: Int32Array.of(0, 2, 1) });
  await expect(xs(column, STRING)).rejects.toThrow("Arrow buffers");
});

test("a schema keeps its nullability and extensions", () => {
  const named = (name) => new Map([["ARROW:extension:name", name]]);
  const schema = new arrow.Schema([
    new arrow.Field("id", new arrow.FixedSizeBinary(16), false, named("arrow.uuid")),
    new arrow.Field("at", new arrow.LargeBinary(), true, named("geoarrow.wkb")),
  ]);
  expect(spell(fieldsOfSchema(schema))).toBe("id uuid not null, at geometry");
  expect(() => fieldsOfSchema(new arrow.Schema([item(new arrow.DurationSecond())]))).toThrow(/item.*Duration/);
});

test("the schemas of several inputs merge by name", async () => {
  const first = arrow.tableFromArrays({ a: Int32Array.of(1), b: ["x"] });
  const second = arrow.tableFromArrays({ A: BigInt64Array.of(2n) });
  expect(await infer([first, second.batches[0], { c: true }])).toEqual({
    schema: "a long, b string, c boolean",
    rows: [
      { a: "1", b: "x", c: null },
      { a: "2", b: null, c: null },
      { a: null, b: null, c: true },
    ],
  });
});

// What goes to ClickHouse, byte for byte. test/services/sink has the tests against its engine.
import { expect, test } from "vitest";
import { Claims } from "../../../src/sink/clickhouse/claims.ts";
import { parseType } from "../../../src/sink/clickhouse/column-type.ts";
import { RowBuffer } from "../../../src/sink/clickhouse/row-buffer.ts";
import { writerOf } from "../../../src/sink/clickhouse/value-writer.ts";
import { defineSchema } from "../../../src/sink/model/schema.ts";

function written(type, shape, value) {
  const out = new RowBuffer();
  writerOf(defineSchema(shape), parseType(type), { column: "x", serverZone: "UTC" })(out, value);
  return Buffer.from(out.written);
}

test.each([
  ["Variant(Bool, Int32)", { type: "int64" }, 1, "Int32"],
  ["Variant(Date, UInt64)", { type: "int64" }, 5, "UInt64"],
  ["Variant(Bool, Float32)", { type: "int64" }, 1, "Float32"],
  ["Variant(Float64, Int32)", { type: "int64" }, 1, "Int32"],
  ["Variant(Date, DateTime)", { type: "timestamp", unit: "ms", utc: true }, 1000, "DateTime"],
  ["Variant(Int64, LowCardinality(String))", { type: "string" }, "007", "LowCardinality(String)"],
  ["Variant(Int8, String)", { type: "int64" }, 300, "String"],
])("in a %s, the %j %j goes to %s", (type, shape, value, member) => {
  expect(parseType(type).args[written(type, shape, value)[0]]).toBe(member);
});

test.each([
  ["2026-01-31 12:00:00", "2026-01-31T11:00:00Z"],
  ["2026-03-29 03:30:00", "2026-03-29T01:30:00Z"],
  ["2026-07-31 12:00:00+05:00", "2026-07-31T07:00:00Z"],
])("in a column with Berlin's zone, %s is %s", (text, instant) => {
  expect(written("DateTime('Europe/Berlin')", { type: "string" }, text).readUInt32LE()).toBe(
    Date.parse(instant) / 1000,
  );
});

test("equal ranges of other sinks, or of other topics with one name, have other tokens", () => {
  const tokenOf = (name, claim) =>
    new Claims({ settings: {}, context: { name } }).tokenOf({
      partition: { topic: "t", partition: 0 },
      claim: { version: 1, from: 5, to: 6, topicId: "x", ...claim },
    });
  const tokens = [tokenOf("a"), tokenOf("b"), tokenOf("a", { topicId: "y" }), tokenOf("a", { resetAt: 1 })];
  expect(new Set(tokens).size).toBe(4);
  // A later release must send an unfinished range under the same token, and so must a take-over from the connector.
  expect([tokens[0], tokenOf("a", { version: 0 })]).toEqual(["a/x/0/t-0-5-5", "t-0-5-5"]);
});

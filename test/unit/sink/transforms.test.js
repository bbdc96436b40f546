import { expect, test } from "vitest";
import { PlainJsonDecoder } from "../../../src/sink/decode/plain-json.ts";
import { parseDatePattern } from "../../../src/sink/model/date-pattern.ts";
import { jsonText } from "../../../src/sink/model/json-text.ts";
import { createChain } from "../../../src/sink/transform/chain.ts";
import { clickHouseDebezium } from "../../../src/sink/transform/debezium.ts";
import { configOf, transformKeys } from "../../support/sink.js";

const ENVELOPE = { source: { db: "shop", table: "orders", lsn: 7 }, ts_ms: 1000 };
const UPDATE = { ...ENVELOPE, op: "u", before: null, after: { id: 1 } };
const DELETE = { ...ENVELOPE, op: "d", before: { id: 1 }, after: null };

/** Gives the record's parts as plain data, or null if it is dropped. */
function run(transforms, given, key = { k: 1 }) {
  const [keys, values] = [new PlainJsonDecoder(), new PlainJsonDecoder()];
  const message = {
    topic: "db.orders",
    partition: 2,
    offset: 5,
    timestamp: 1000,
    headers: [{ name: "trace", value: null }],
  };
  const parsed = { key: keys.parse(JSON.stringify(key)), value: values.parse(JSON.stringify(given)) };
  const record = { message, topic: message.topic, ...parsed, keySchema: keys.schema, valueSchema: values.schema };
  if (!transforms.every((transform) => transform(record))) return null;
  return {
    ...record,
    key: JSON.parse(jsonText(record.keySchema, record.key)),
    value: JSON.parse(jsonText(record.valueSchema, record.value)),
  };
}

function apply(keys, value, key) {
  const config = configOf(keys);
  const { transforms } = createChain(config);
  expect(config.unread()).toEqual([]);
  return run(transforms, value, key);
}

test.each([
  [
    "InsertField$Value",
    { "offset.field": "o!", "topic.field": "a", "timestamp.field": "t", "static.field": "s", "static.value": "x" },
    { a: 1 },
    { a: "db.orders", o: 5, t: "1970-01-01T00:00:01Z", s: "x" },
  ],
  ["InsertField$Value", { "partition.field": "p" }, null, null],
  ["ReplaceField$Value", { exclude: "a", renames: "b:c" }, { a: 1, b: 2, d: 3 }, { c: 2, d: 3 }],
  ["ReplaceField$Value", { include: "a" }, { a: 1, b: 2 }, { a: 1 }],
  ["ExtractField$Value", { field: "a.b" }, { "a.b": { x: 1 } }, { x: 1 }],
  ["ExtractField$Value", { field: "a.`b.c`", "field.syntax.version": "V2" }, { a: { "b.c": 1 } }, 1],
  ["Flatten$Value", { delimiter: "_" }, { a: { b: { c: 1 }, d: [1] }, e: null }, { a_b_c: 1, a_d: [1], e: null }],
  [
    "Cast$Value",
    { spec: "a:string,b:int8,c:boolean,d:float32,e:int32" },
    { a: 1.5, b: "12", c: 0, d: 16777217, e: null },
    { a: "1.5", b: 12, c: false, d: 16777216, e: null },
  ],
  ["Cast$Value", { spec: "float64" }, "2.5", 2.5],
  [
    "TimestampConverter$Value",
    { field: "t", "target.type": "Timestamp" },
    { t: -1 },
    { t: "1969-12-31T23:59:59.999Z" },
  ],
  [
    "TimestampConverter$Value",
    { field: "t", "target.type": "Timestamp", "unix.precision": "microseconds" },
    { t: 1 },
    { t: "1970-01-01T00:00:00.000001Z" },
  ],
  [
    "TimestampConverter$Value",
    { field: "t", "target.type": "Date", format: "dd.MM.yyyy" },
    { t: "29.02.2024" },
    { t: "2024-02-29" },
  ],
  ["TimestampConverter$Value", { field: "t", "target.type": "Time" }, { t: -1000 }, { t: "23:59:59" }],
  [
    "TimestampConverter$Value",
    { field: "t", "target.type": "unix", "unix.precision": "seconds", format: "yyyy-MM-dd'T'HH:mmXXX" },
    { t: "1970-01-01T02:00+01:00" },
    { t: 3600 },
  ],
  [
    "TimestampConverter$Value",
    { "target.type": "string", format: "EEE, d MMM yy hh:mm:ss.SSS a" },
    1767272400120,
    "Thu, 1 Jan 26 01:00:00.120 PM",
  ],
  ["KeyToValue", {}, { a: 1 }, { a: 1, _key: { k: 1 } }],
  [
    "KafkaMetadataTransform",
    { field_name: "m", external_field: "cluster,eu" },
    {},
    { m_topic: "db.orders", m_partition: 2, m_offset: 5, m_timestamp: 1000, m_cluster: "eu" },
  ],
  [
    "KafkaMetadataTransform",
    { nested: true },
    {},
    { _kafka_metadata: { topic: "db.orders", partition: 2, offset: 5, timestamp: 1000 } },
  ],
  [
    "ExtractNewRecordState",
    { "add.fields": "op,table,source.lsn:position" },
    UPDATE,
    { id: 1, __op: "u", __table: "orders", __position: 7 },
  ],
  ["ExtractNewRecordState", { "delete.handling.mode": "rewrite" }, DELETE, { id: 1, __deleted: "true" }],
  [
    "DebeziumTransform",
    { "cdc.target.pattern": "lake.{table}" },
    DELETE,
    {
      id: 1,
      _cdc: {
        op: "D",
        ts: "1970-01-01T00:00:01Z",
        offset: 5,
        source: "shop.orders",
        target: "lake.orders",
        key: { k: 1 },
      },
    },
  ],
])("%s %j", (type, keys, value, expected) => {
  expect(apply(transformKeys(type, keys), value).value).toEqual(expected);
});

test.each([
  ["Cast$Value", { spec: "a:int8" }, { a: 300 }, /int64 cannot be converted to int8$/],
  ["Cast$Value", { spec: "a:int32" }, { a: 1.5 }, /cannot be converted/],
  [
    "TimestampConverter$Value",
    { field: "t", "target.type": "Date", format: "dd.MM.yyyy" },
    { t: "29.02.2023" },
    /cannot be converted/,
  ],
  ["Flatten$Value", {}, { a: { b: 1 }, "a.b": 2 }, /two fields the name a.b/],
  ["ReplaceField$Value", {}, "text", /needs a record with fields/],
  ["ExtractTopic$Value", { "field.name": "to" }, {}, /no to to name a topic by/],
  ["ExtractNewRecordState", {}, { ...UPDATE, op: "x" }, /unknown op$/],
])("%s %j finds %j bad", (type, keys, value, reason) => {
  expect(() => apply(transformKeys(type, keys), value)).toThrow(reason);
});

test("routing, keys and predicates", () => {
  const topicOf = (type, keys, value = {}) => apply(transformKeys(type, keys), value).topic;
  expect(topicOf("RegexRouter", { regex: "(?<db>\\w+)\\.(.*)", replacement: `$2_$\{db}\\$` })).toBe("orders_db$");
  expect(topicOf("RegexRouter", { regex: "orders", replacement: "x" })).toBe("db.orders");
  expect(topicOf("ExtractTopic$Key", { "field.name": "k" })).toBe("1");
  expect(topicOf("ExtractTopic$Value", { "field.name": "to", "skip.missing.or.null": true })).toBe("db.orders");
  expect(apply(transformKeys("ExtractField$Key", { field: "k" }), {}).key).toBe(1);
  const passes = (predicate, value, negate = false) => {
    const own = Object.fromEntries(Object.entries(predicate).map(([key, text]) => [`predicates.p.${key}`, text]));
    return apply({ ...transformKeys("Filter", { predicate: "p", negate }), predicates: "p", ...own }, value) !== null;
  };
  expect([passes({ type: "RecordIsTombstone" }, null), passes({ type: "RecordIsTombstone" }, {})]).toEqual([
    false,
    true,
  ]);
  expect([
    passes({ type: "HasHeaderKey", name: "trace" }, {}),
    passes({ type: "HasHeaderKey", name: "trace" }, {}, true),
  ]).toEqual([false, true]);
  expect([
    passes({ type: "TopicNameMatches", pattern: "db\\..*" }, {}),
    passes({ type: "TopicNameMatches", pattern: "db" }, {}),
  ]).toEqual([false, true]);
});

test("ExtractNewRecordState's ways with deletes", () => {
  const outcomes = (keys) =>
    [DELETE, null]
      .map((value) => apply(transformKeys("ExtractNewRecordState", keys), value))
      .map((record) => record && (record.change ?? "passed"));
  const mode = (name) => outcomes({ "delete.tombstone.handling.mode": name });
  expect([outcomes({}), mode("drop"), mode("rewrite"), mode("rewrite-with-tombstone")]).toEqual([
    ["tombstone", null],
    [null, null],
    ["update", null],
    ["update", "passed"],
  ]);
});

test("ClickHouse's version of a change comes from each database's own position", () => {
  const versionOf = (source) => run([clickHouseDebezium()], { ...UPDATE, source }).value._version;
  expect(
    [{ lsn: 7 }, { gtid: "uuid:12", pos: 3 }, { gtid: null, pos: 3 }, { change_lsn: "00000001:00000002:0003" }].map(
      versionOf,
    ),
  ).toEqual([7, 12, 3, 2 ** 40 + 2 * 256 + 3]);
});

test("any other transform stops the start", () => {
  for (const type of ["com.example.MaskField$Value", "io.debezium.transforms.Filter", "Cast"])
    expect(() => createChain(configOf(transformKeys(type)))).toThrow(
      `transforms.t.type names ${type}, which is not supported`,
    );
});

test("date patterns", () => {
  const pattern = parseDatePattern("yyyyMMdd[ HH:mm]");
  expect(["20260131", "20260131 23:59", "2026013", "20261301"].map(pattern.toIso)).toEqual([
    "2026-01-31T0:00:00.0",
    "2026-01-31T23:59:00.0",
    undefined,
    undefined,
  ]);
  expect([parseDatePattern("YYYY-ww"), parseDatePattern("[yyyy")]).toEqual([undefined, undefined]);
});

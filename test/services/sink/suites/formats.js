import { expect, test } from "vitest";
import { avroRecord } from "../support/world.js";

const PROTO = {
  "place.proto": 'syntax = "proto3"; package geo; message Place { string city = 1; repeated sint64 codes = 2; }',
  "event.proto": `syntax = "proto3"; package shop.v1;
    import "place.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "google/type/date.proto";
    message Other { int32 unused = 1; }
    message Outer {
      enum Unused { NONE = 0; }
      message Empty {}
      message Event {
        enum Kind { VIEW = 0; BUY = 1; }
        int64 id = 1; uint64 huge = 2; Kind event_kind = 3; optional int32 maybe = 4; geo.Place place = 5; map<int64, string> names = 6;
        oneof choice { string text = 7; int32 count = 8; }
        google.protobuf.Timestamp at = 9; google.protobuf.StringValue note = 10; google.type.Date day = 11; Empty nothing = 12; Event next = 13;
      }
    }`,
};

export function formatsSuite(world) {
  async function land(format, spec, values, more) {
    const topic = await world.topic();
    await world.send(
      topic,
      values.map((value) => ({ schema: "s", value })),
      { schemas: { s: spec } },
    );
    await world.drain(world.config("iceberg", topic, { ...world.converter(format), ...more }));
    return topic;
  }

  test("Avro with references, logical types, unions and a recursive type", async () => {
    const fields = {
      id: "long",
      place: "geo.Place",
      price: { type: "bytes", logicalType: "decimal", precision: 30, scale: 4 },
      day: { type: "int", logicalType: "date" },
      at: { type: "long", logicalType: "timestamp-micros" },
      clock: { type: "int", logicalType: "time-millis" },
      kind: { type: "enum", name: "Kind", symbols: ["A", "B"] },
      either: ["null", "string", "long"],
      counts: { type: "map", values: ["null", "long"] },
      chain: ["null", avroRecord({ n: "long", next: ["null", "Link"] }, "Link")],
    };
    const references = { "geo.Place": { ...avroRecord({ city: "string" }, "Place"), namespace: "geo" } };
    const value = {
      id: -(2n ** 63n),
      place: { city: "Łódź" },
      price: { $decimal: "-12345678901234567890123456.7891" },
      day: -1,
      at: 1767225600000001,
      clock: 1500,
      kind: "B",
      either: 2n ** 53n + 1n,
      counts: { a: 1, b: null },
      chain: { n: 1, next: { n: 2n ** 60n + 1n, next: null } },
    };
    const topic = await land("Avro", { avro: avroRecord(fields), references }, [value]);
    expect(await world.rows("iceberg", topic, "* REPLACE (price::VARCHAR AS price)")).toEqual([
      {
        ...value,
        price: value.price.$decimal,
        day: "1969-12-31",
        at: "2026-01-01 00:00:00.000001+00",
        clock: "00:00:01.5",
        either: { string: null, long: 2n ** 53n + 1n },
        chain: { n: 1, next: '{"n":1152921504606846977,"next":null}' },
      },
    ]);
  });

  test.each(["a descriptor", "text"])(
    "Protobuf served as %s, with imports, a nested message and an empty one",
    async (form) => {
      world.registry.texts = new Map(form === "text" ? Object.entries(PROTO) : []);
      const full = {
        id: 2n ** 63n - 1n,
        huge: 2n ** 64n - 1n,
        event_kind: "BUY",
        maybe: 0,
        place: { city: "Oslo", codes: [-(2n ** 62n) - 1n] },
        names: { "-9007199254740993": "x" },
        count: 0,
        at: "2026-01-01T00:00:00.000001Z",
        note: "",
        day: { year: 2024, month: 2, day: 29 },
        nothing: {},
        next: { id: 7 },
      };
      const topic = await land("Protobuf", { protobuf: PROTO, message: "shop.v1.Outer.Event" }, [{}, full]);
      const { count, nothing, next, ...kept } = full;
      expect(await world.rows("iceberg", topic, "* REPLACE (huge::VARCHAR AS huge, next->>'id' AS next)")).toEqual([
        {
          id: 0,
          huge: "0",
          event_kind: "VIEW",
          maybe: null,
          place: null,
          names: {},
          choice_0: null,
          at: null,
          note: null,
          day: null,
          next: null,
        },
        {
          ...kept,
          huge: "18446744073709551615",
          choice_0: { text: null, count: 0 },
          at: "2026-01-01 00:00:00.000001+00",
          day: "2024-02-29",
          next: "7",
        },
      ]);
    },
  );

  test("JSON Schema with references, nullable types and an undeclared property", async () => {
    const references = { "place.json": { type: "object", properties: { city: { type: "string" } } } };
    const properties = {
      id: { type: "integer" },
      place: { $ref: "place.json" },
      note: { type: ["string", "null"] },
      sizes: { type: "array", items: { $ref: "#/definitions/size" } },
      either: { oneOf: [{ type: "null" }, { type: "integer" }, { type: "string" }] },
      at: { type: "integer", title: "org.apache.kafka.connect.data.Timestamp" },
    };
    const json = { title: "Row", type: "object", properties, definitions: { size: { type: "number" } } };
    const value = {
      id: 2n ** 53n + 1n,
      place: { city: "Oslo" },
      note: null,
      sizes: [1, 2.5],
      either: "x",
      at: 1000,
      extra: true,
    };
    const topic = await land("JsonSchema", { json, references }, [value]);
    expect(await world.rows("iceberg", topic)).toEqual([
      { ...value, either: { field_0: null, field_1: "x" }, at: "1970-01-01 00:00:01+00" },
    ]);
  });

  test("a registry that is down or refuses us makes no record bad, and one that lacks a schema does", async () => {
    const topic = await world.topic();
    const schemas = { s: { avro: avroRecord({ id: "long" }) } };
    await world.send(
      topic,
      [{ schema: "s", value: { id: 1 } }, { value: { $bytes: "0000ffffff02" } }, { value: "{}" }],
      { schemas },
    );
    const config = world.config("iceberg", topic, { ...world.converter("Avro"), "errors.tolerance": "all" });
    Object.assign(world.registry, { authorization: `Basic ${btoa("user:pass word")}`, failures: 3 });
    try {
      await expect(world.drain(config)).rejects.toMatchObject({ code: "unauthorized" });
      const login = {
        "value.converter.basic.auth.credentials.source": "USER_INFO",
        "value.converter.basic.auth.user.info": "user:pass word",
      };
      const { logs } = await world.drain({ ...config, ...login });
      expect(logs.flatMap(({ record, cause }) => (record ? cause : []))).toEqual([
        expect.stringMatching(/has no schema 16777215/),
        expect.stringMatching(/does not start with a schema's id/),
      ]);
      expect(JSON.stringify(logs)).not.toMatch(/pass word/);
    } finally {
      world.registry.authorization = undefined;
    }
    expect(await world.ids("iceberg", topic)).toEqual([1]);
  });
}

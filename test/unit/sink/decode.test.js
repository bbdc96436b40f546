import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseAvroSchema } from "../../../src/files/codecs/avro-schema.ts";
import { avroDecoder } from "../../../src/sink/decode/avro.ts";
import { ConnectJsonDecoder } from "../../../src/sink/decode/connect-json.ts";
import { createConverter } from "../../../src/sink/decode/converter.ts";
import { jsonSchemaDecoder } from "../../../src/sink/decode/json-schema.ts";
import { PlainJsonDecoder } from "../../../src/sink/decode/plain-json.ts";
import { protobufDecoder } from "../../../src/sink/decode/protobuf.ts";
import { jsonText } from "../../../src/sink/model/json-text.ts";
import { configOf } from "../../support/sink.js";

const seed = Number(process.env.LAKEKIT_SEED ?? 1);
const source = (schema) => ({ text: typeof schema === "string" ? schema : JSON.stringify(schema), references: [] });

function decoded(decoder, input) {
  const value = decoder.decode(typeof input === "string" ? Buffer.from(input) : Uint8Array.from(input));
  return jsonText(decoder.schema, value);
}

function spell(schema) {
  if (schema.type === "array") return `[${spell(schema.element)}]`;
  return schema.type === "struct"
    ? `{${schema.fields.map(({ name, schema: inner }) => `${name}:${spell(inner)}`)}}`
    : schema.type;
}

describe("plain JSON", () => {
  test("any run of values reads as JSON.parse reads it", () => {
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.jsonValue({ maxDepth: 0, stringUnit: "grapheme" }),
        fc.array(tie("value"), { maxLength: 3 }),
        fc.dictionary(fc.constantFrom("a", "ab", 'q"', "é", "__proto__"), tie("value")),
      ),
    }));
    fc.assert(
      fc.property(fc.array(value), fc.constantFrom(0, 2), (values, indent) => {
        const decoder = new PlainJsonDecoder();
        for (const text of values.map((item) => JSON.stringify(item, null, indent)))
          expect(JSON.parse(decoded(decoder, text))).toEqual(JSON.parse(text));
      }),
      { seed, numRuns: 300 },
    );
  });

  test("it accepts a changed text where JSON.parse does, and with leading zeros or marks after its end", () => {
    const sample = '{"a":[1,-0.5e+3,true,null],"bb":{"c":"x\\n"},"d":10.25}';
    const decoder = new PlainJsonDecoder();
    const accepts = (parse, text) => {
      try {
        return parse(text) !== undefined;
      } catch {
        return false;
      }
    };
    const repaired = (text) => text.replace(/(?<=[[,:]-?)0+(?=\d)/g, "").replace(/(?<=\})[-.,:\]}\\]$/, "");
    for (let at = 0; at <= sample.length; at++) {
      for (const mark of ["", ...'0.-e,:"[]{}\\ \n']) {
        for (const text of [
          sample.slice(0, at) + mark + sample.slice(at),
          sample.slice(0, at) + mark + sample.slice(at + 1),
          sample.slice(0, at) + mark,
        ])
          expect(
            accepts((given) => decoder.parse(given), text),
            text,
          ).toBe(accepts(JSON.parse, text) || accepts(JSON.parse, repaired(text)));
      }
    }
  });

  test.each([
    ["9007199254740993", "int64"],
    ["-9223372036854775808", "int64"],
    ["9223372036854775808", "decimal"],
    ["0.1234567890123456789012", "float64"],
    ["[1,2.5,null]", "[float64]"],
    ['[{"a":1},{"b":[]},{"b":["x"]}]', "[{a:int64,b:[string]}]"],
    ['[1,"x"]', "json"],
  ])("%s keeps every digit, as %s", (text, type) => {
    const decoder = new PlainJsonDecoder();
    expect([decoded(decoder, text), spell(decoder.schema)]).toEqual([text, type]);
  });

  test("nulls in any of many fields make no new schemas", () => {
    const decoder = new PlainJsonDecoder();
    const schemas = new Set();
    for (let bits = 0; bits < 1024; bits++) {
      decoder.parse(
        JSON.stringify(
          Object.fromEntries(Array.from({ length: 10 }, (_, at) => [`f${at}`, (bits >> at) & 1 ? null : at])),
        ),
      );
      schemas.add(decoder.schema);
    }
    expect(schemas.size).toBe(1);
  });

  const wide = (width, isLittle) =>
    [...'{"a":"é"}'].flatMap((letter) => {
      const bytes = [letter.codePointAt(0), ...Array(width - 1).fill(0)];
      return isLittle ? bytes : bytes.reverse();
    });
  test.each([
    ['{"a":1,"b":2,"a":"x"}', '{"a":"x","b":2}'],
    ['{"\\ud800":"cut \\ud83d"}', '{"\uFFFD":"cut \uFFFD"}'],
    ["[007,-00.50,00,0009007199254740993]", "[7,-0.5,0,9007199254740993]"],
    ['[01,"\\udc00",{"a":1,"a":2}]', '[1,"\uFFFD",{"a":2}]'],
    ['{"a":1},\0', '{"a":1}'],
    [" \n", "null"],
    [[], "null"],
    [[34, 0xed, 0xa0, 0xbd, 0xed, 0xb8, 0x80, 0xc0, 0x80, 34], '"😀\\u0000"'],
    [[0xff, 0xfe, ...wide(2, true)], '{"a":"é"}'],
    ...[2, 4].flatMap((width) => [true, false].map((isLittle) => [wide(width, isLittle), '{"a":"é"}'])),
  ])("reads %j, as Connect does", (input, text) => {
    expect(decoded(new PlainJsonDecoder(), input)).toBe(text);
  });

  test.each([
    ['{"a":1}{"a":2}', /not valid at character 8$/],
    [[0, 0, 0, 0, 1, 2], /is the converter the right one/],
    ["[".repeat(200), /nested deeper/],
    [[34, 0xff, 34], /not valid UTF-8/],
  ])("refuses %j", (input, reason) => {
    expect(() => decoded(new PlainJsonDecoder(), input)).toThrow(reason);
  });
});

describe("declared schemas", () => {
  test("JSON with a schema is read as leniently as plain JSON", () => {
    const payload = '{"n":1,"n":007}';
    const connect = `{"schema":{"type":"struct","fields":[{"field":"n","type":"int8"}]},"payload":${payload}}`;
    expect(decoded(new ConnectJsonDecoder(), connect)).toBe('{"n":7}');
    expect(decoded(jsonSchemaDecoder(source({ properties: { n: { type: "integer" } } })), payload)).toBe('{"n":7}');
  });

  test("a default fills a missing field, and a null only where none is allowed or on request", () => {
    const fields = [
      { field: "must", type: "int32", default: 7 },
      { field: "may", type: "int32", name: "org.apache.kafka.connect.data.Date", optional: true, default: 1 },
    ];
    const read = (payload, replacesNull) =>
      decoded(new ConnectJsonDecoder(replacesNull), JSON.stringify({ schema: { type: "struct", fields }, payload }));
    expect(read({})).toBe('{"must":7,"may":"1970-01-02"}');
    expect(read({ must: null, may: null })).toBe('{"must":7,"may":null}');
    expect(read({ must: 1, may: null }, true)).toBe('{"must":1,"may":"1970-01-02"}');
    const properties = { n: { type: "integer", default: 7 }, odd: { type: "integer", default: "none" } };
    expect(decoded(jsonSchemaDecoder(source({ properties })), "{}")).toBe('{"n":7}');
  });

  test("Connect's JSON needs its envelope, and checks values against it", () => {
    const decoder = new ConnectJsonDecoder();
    const wrapped = (payload) =>
      `{"schema":{"type":"struct","fields":[{"field":"n","type":"int8"}]},"payload":{"n":${payload}}}`;
    expect([decoded(decoder, wrapped(1)), decoded(decoder, wrapped(-128))]).toEqual(['{"n":1}', '{"n":-128}']);
    expect(() => decoded(decoder, wrapped(128))).toThrow(/not the int8 that its schema has/);
    expect(() => decoded(decoder, '{"n":1}')).toThrow(/schemas.enable to false/);
  });

  test("Avro that is cut short, too long or endless is refused", () => {
    const nulls = avroDecoder(source({ type: "array", items: "null" }));
    const chain = avroDecoder(
      source({ type: "record", name: "Link", fields: [{ name: "next", type: ["null", "Link"] }] }),
    );
    expect(decoded(nulls, [4, 0])).toBe("[null,null]");
    expect(() => decoded(nulls, [4])).toThrow(/ends before/);
    expect(() => decoded(nulls, [0, 0])).toThrow(/1 bytes more/);
    expect(() => decoded(nulls, [254, 255, 255, 255, 127])).toThrow(/more than 16777216 items/);
    expect(() => decoded(chain, [6])).toThrow(/choice 3/);
    expect(() => decoded(chain, Array(500).fill(2))).toThrow(/nested deeper/);
    expect(decoded(chain, [2, 2, 0])).toBe('{"next":{"next":{"next":null}}}');
  });

  test("an Avro value outside its type is refused, not wrapped", () => {
    const read = (schema, bytes) => decoded(avroDecoder(source(JSON.stringify(schema))), bytes);
    expect(read("int", [255, 255, 255, 255, 15])).toBe("-2147483648");
    expect(() => read("int", [128, 128, 128, 128, 16])).toThrow(/more than 32 bits/);
    expect(() => read("boolean", [2])).toThrow(/neither 0 nor 1/);
    expect(() => read({ type: "enum", name: "E", symbols: ["a"] }, [2])).toThrow(/choice 1/);
  });

  test("an Avro name may be used more often than a file's schema could spell out", () => {
    let schema = { type: "record", name: "R0", fields: [{ name: "n", type: "int" }] };
    for (let level = 1; level <= 17; level++) {
      const fields = [schema, `R${level - 1}`].map((type, at) => ({ name: `f${at}`, type: ["null", type] }));
      schema = { type: "record", name: `R${level}`, fields };
    }
    expect(decoded(avroDecoder(source(schema)), [0, 2, 0, 0])).toBe('{"f0":null,"f1":{"f0":null,"f1":null}}');
    expect(() => parseAvroSchema(schema)).toThrow(/number of types/);
  });

  test("Protobuf text may have custom options, services and Confluent's decimal", () => {
    const text = `syntax = "proto3"; import "google/protobuf/descriptor.proto"; import "confluent/type/decimal.proto";
      extend google.protobuf.FieldOptions { string owner = 5000; }
      message A { repeated int32 packed = 1 [(owner) = "x"]; confluent.type.Decimal price = 2 [(confluent.field_meta) = { doc: "y" }]; }
      service S { rpc Get(A) returns (A); }`;
    const decoder = protobufDecoder(source(text), true);
    expect(decoded(decoder, [0, 10, 2, 1, 2, 18, 5, 10, 1, 255, 24, 2])).toBe('{"packed":[1,2],"price":"-0.01"}');
    expect(() => decoded(decoder, [2, 2])).toThrow(/names a message/);
  });

  test("JSON Schema: allOf, a type that holds itself, and a dropped nested property", () => {
    const inner = { type: "object", properties: { n: { type: "integer" } } };
    const schema = { allOf: [{ properties: { inner } }, { properties: { self: { $ref: "#" } } }] };
    let reports = 0;
    const decoder = jsonSchemaDecoder(source(schema), () => reports++);
    expect(decoded(decoder, '{"self":{"x":9007199254740993},"inner":{"n":1,"other":2}}')).toBe(
      '{"inner":{"n":1},"self":{"x":9007199254740993}}',
    );
    expect(reports).toBe(1);
  });
});

test.each([
  ["ISO-8859-1", "c58065", "Å\x80e"],
  ["windows-1250", "e865", "če"],
  ["UTF-16", "00c50065", "Åe"],
  ["UTF-16", "fffec5006500", "Åe"],
  ["UTF-16", "feff00c50065", "Åe"],
])("StringConverter reads %s as Java does", (encoding, hex, text) => {
  const config = configOf({ "value.converter": "StringConverter", "value.converter.converter.encoding": encoding });
  expect(createConverter(config, "value", {}, false).decoderFor("t").decode(Buffer.from(hex, "hex"))).toBe(text);
});

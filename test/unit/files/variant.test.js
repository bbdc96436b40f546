import fc from "fast-check";
import { expect, test } from "vitest";
import { createTable, LakeError } from "../../../src/api/index.ts";
import { VARIANT } from "../../../src/base/data-type.ts";
import { parseJson } from "../../../src/base/json.ts";
import { buildColumn } from "../../../src/columns/build-column.ts";
import { encodeVariant } from "../../../src/files/codecs/variant-encoder.ts";
import { variantObjectReader, variantTextReader } from "../../../src/files/text/variant-reader.ts";
import { seeded } from "../../support/random-filters.js";
import { collect, range, rowsOf, toFolder } from "../../support/stores.js";

const columnOf = ({ metadata, value }) => buildColumn(VARIANT, [[metadata, value]]);
const textOf = (variant) => variantTextReader(columnOf(variant))(0);

test("any JSON value comes back as it went in", () => {
  const comesBack = (value) => {
    const column = columnOf(encodeVariant(value));
    expect(variantObjectReader(column, false)(0)).toEqual(value);
    expect(JSON.parse(variantTextReader(column)(0))).toEqual(value);
  };
  fc.assert(fc.property(fc.jsonValue({ stringUnit: "grapheme" }), comesBack), seeded(300));
  // These need wider offsets and key ids.
  comesBack(Object.fromEntries(range(0, 70_000).map((at) => [`k${at}`, range(0, at % 3)])));
});

test.each([
  ["9223372036854775807", 2n ** 63n - 1n],
  ["-99999999999999999999999999999999999999", 1n - 10n ** 38n],
  ["0.12345678901234567890123", "0.12345678901234567890123"],
  ["1.50", 1.5],
])("the number %s keeps its digits", (text, plain) => {
  const variant = encodeVariant(parseJson(`[${text}]`, "JSON"));
  expect([textOf(variant), variantObjectReader(columnOf(variant), false)(0)]).toEqual([`[${text}]`, [plain]]);
});

test.each([[10n ** 40n + 1n], [new Set()], ["\ud800"], [new Date(Number.NaN)], [() => {}], [new Map([[1, 2]])]])(
  "a value that would change is refused (%#)",
  (value) => expect(() => encodeVariant({ value })).toThrow(/a variant cannot hold/),
);

test("a damaged variant is an error of ours, or some other value", () => {
  const sound = encodeVariant({ a: [1, 2.5, "x".repeat(70), null, { b: 10n ** 20n }], c: new Date(0) });
  for (const part of ["metadata", "value"]) {
    for (const at of range(0, sound[part].length)) {
      expect(() => textOf({ ...sound, [part]: sound[part].subarray(0, at) })).toThrow(LakeError);
      for (const byte of [0, 3, 0x7f, 0xff]) {
        try {
          JSON.parse(textOf({ ...sound, [part]: sound[part].with(at, byte) }));
        } catch (error) {
          expect(error).toBeInstanceOf(LakeError);
        }
      }
    }
  }
});

test.each([{ formatVersion: 3 }, { tableFormat: "delta" }])(
  "variants survive writes and print as JSON with %j",
  async (options) => {
    const from = [
      { id: 0, v: { big: 2n ** 60n, list: [true, 'a,"b"'] }, inner: [7] },
      { id: 1, v: "text", inner: [] },
      { id: 2, v: null, inner: [{}, null] },
      { id: 3, v: 0, inner: null },
    ];
    const table = await createTable(`${toFolder([])}/t`, {
      schema: "id int, v variant, inner list<variant>",
      from,
      ...options,
    });
    await table.delete({ where: "id = 3" });
    await table.update({ where: "id = 1", set: { v: { set: [1] } } });
    const rows = (await rowsOf(table)).sort((left, right) => left.id - right.id);
    expect(rows).toEqual([from[0], { ...from[1], v: { set: [1] } }, from[2]]);
    expect(await table.scan({ where: "v IS NULL" }).count()).toBe(1n);
    const print = async (format) =>
      Buffer.concat(await collect(table.scan({ where: "id = 0" }).encode(format))).toString();
    expect(await print("jsonl")).toBe(
      '{"id":0,"v":{"big":1152921504606846976,"list":[true,"a,\\"b\\""]},"inner":[7]}\n',
    );
    expect(await print("csv")).toContain('0,"{""big"":1152921504606846976,""list"":[true,""a,\\""b\\""""]}",[7]');
  },
);

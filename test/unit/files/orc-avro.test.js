import { deflateRawSync } from "node:zlib";
import avro from "avsc";
import { describe, expect, test } from "vitest";
import { LakeError, openTable } from "../../../src/api/index.ts";
import { IcebergTable, LOCATION } from "../../support/iceberg.js";
import { literals, orcFile, zigzag } from "../../support/orc.js";
import { column, list, map, struct } from "../../support/parquet.js";
import { openInMemory, range, rowsOf, toFolder } from "../../support/stores.js";

const mappingOf = ({ id, name, type }) => ({
  "field-id": id,
  names: [name],
  fields:
    type.fields?.map(mappingOf) ??
    (type.type === "list" ? [mappingOf(column(type["element-id"], "element", type.element))] : []),
});

/** A table of one file, whose only column is `x`. */
function tableOf(format, bytes, rows, type) {
  const fields = [column(1, "x", type)];
  const table = new IcebergTable(fields, {
    properties: { "schema.name-mapping.default": JSON.stringify(fields.map(mappingOf)) },
  });
  table.files.set("data/file", bytes);
  const entry = {
    file_path: `${LOCATION}/data/file`,
    file_format: format,
    file_size_in_bytes: bytes.length,
    record_count: rows,
  };
  table.commit([{ ...table.data([]), ...entry }]);
  return table.files;
}

async function valuesOf(files, options) {
  const values = [];
  for await (const { x } of (await openInMemory(files)).scan(options).rows({ json: true })) values.push(x);
  return values;
}

/** Whatever is changed in the file, the scan gives rows or an error that names the file. */
async function checkDamage(files) {
  const sound = files.get("data/file");
  let refused = 0;
  for (const at of range(0, sound.length)) {
    for (const damaged of [
      sound.subarray(0, at),
      ...[1, 0x80, 0xff].map((mask) => sound.map((byte, place) => (place === at ? byte ^ mask : byte))),
    ]) {
      const error = await valuesOf(new Map(files).set("data/file", damaged)).then(
        () => {},
        (thrown) => thrown,
      );
      if (damaged.length < sound.length) expect(error).toBeDefined();
      if (!error) continue;
      refused++;
      expect(error).toBeInstanceOf(LakeError);
      expect([error.file.endsWith("data/file"), error.cause instanceof WebAssembly.RuntimeError]).toEqual([
        true,
        false,
      ]);
    }
  }
  expect(refused).toBeGreaterThan(sound.length * 2);
}

describe("ORC", () => {
  const read = (type, rows, columns, options) => valuesOf(tableOf("ORC", orcFile(rows, columns, options), rows, type));
  const hex = (text) => Buffer.from(text, "hex");
  const unzigzag = (value) => String(value % 2 ? -(value + 1) / 2 : value / 2);

  test.each([
    ["0a2710", Array(5).fill(10000).map(unzigzag)],
    ["5e035ca1ab1edeadbeef", [23713, 43806, 57005, 48879].map(unzigzag)],
    [
      "8e132b2107d01e00147028323c46505a646e78828c96a0aab4befce8",
      [2030, 2000, 2020, 1000000, ...range(4, 20).map((step) => 2000 + step * 10)].map(String),
    ],
    ["c609040222424246", [2, 3, 5, 7, 11, 13, 17, 19, 23, 29].map(String)],
    ["7e01fffffffffffffffffffffffffffffffe", ["-9223372036854775808", "9223372036854775807"]],
  ])("the run %s", async (bytes, expected) => {
    expect(await read("long", expected.length, [{ kind: "long", v2: true, data: hex(bytes) }])).toEqual(expected);
  });

  test.each([...range(1, 25), 26, 28, 30, 32, 40, 48, 56, 64].map((width, code) => [width, code]))(
    "direct runs of %i bits, of odd and even lengths",
    async (width, code) => {
      const stored = (at) =>
        at === 1 ? 2n ** BigInt(width) - 1n : BigInt.asUintN(width, 0x9e3779b97f4a7c15n * BigInt(at));
      const runs = [1, 2, 7, 24].map((length) => range(0, length).map((at) => stored(at + (length % 2))));
      const data = runs.flatMap((run) => {
        const bits = run.map((value) => value.toString(2).padStart(width, "0")).join("");
        const bytes = bits.match(/.{1,8}/g).map((byte) => Number.parseInt(byte.padEnd(8, "0"), 2));
        return [0x40 | (code << 1), run.length - 1, ...bytes];
      });
      const expected = runs.flat().map((value) => String((value >> 1n) ^ -(value & 1n)));
      expect(await read("long", expected.length, [{ kind: "long", v2: true, data }])).toEqual(expected);
    },
  );

  test("a decimal is brought to its column's scale, and never rounded", async () => {
    const decimals = (values, scales) => [
      { kind: "decimal", precision: 38, scale: 2, data: values.flatMap(zigzag), secondary: literals(scales, zigzag) },
    ];
    const most = 10n ** 38n - 1n;
    expect(await read("decimal(38, 2)", 5, decimals([-1, 15, -most, -(10n ** 30n), 0], [0, 1, 2, 0, 9]))).toEqual([
      "-1.00",
      "1.50",
      `-${"9".repeat(36)}.99`,
      `-1${"0".repeat(30)}.00`,
      "0.00",
    ]);
    await expect(read("decimal(38, 2)", 1, decimals([1], [3]))).rejects.toThrow(/does not fit/);
  });

  test("a char loses its padding", async () => {
    expect(await read("string", 3, [{ kind: "char", data: " a    bcd", length: literals([3, 3, 3]) }])).toEqual([
      " a",
      "",
      "bcd",
    ]);
  });

  test("a timestamp is what the writer's clock showed", async () => {
    const july = 181 * 86_400;
    const times = [{ kind: "timestamp", data: literals([0, july], zigzag), secondary: literals([0, (5 << 3) | 7]) }];
    expect(await read("timestamp", 2, times, { zone: "Europe/Paris" })).toEqual([
      "2015-01-01T00:00:00",
      "2015-07-01T01:00:00.500000",
    ]);
    await expect(read("timestamp", 2, times, { zone: "Mars/Olympus" })).rejects.toThrow(/zone Mars\/Olympus/);
  });

  test("what cannot be read is named", async () => {
    await expect(read("long", 1, [{ kind: "union" }])).rejects.toThrow(/ORC union/);
    await expect(read("long", 1, [{ kind: "long" }], { version: [1, 99] })).rejects.toThrow(/ORC version 1.99/);
    await expect(read("long", 2, [{ kind: "long", data: literals([1]) }])).rejects.toThrow(/column x, a stream ends/);
  });

  test("nested nulls, whole and damaged", async () => {
    const bytes = orcFile(4, [
      { kind: "list", children: [2], present: [255, 0b1011_0000], length: literals([2, 0, 2]) },
      { kind: "struct", children: [3, 4], names: ["s", "n"], present: [255, 0b1011_0000] },
      {
        kind: "string",
        entries: 2,
        dictionary: "abc",
        length: literals([1, 2]),
        present: [255, 0b1010_0000],
        data: literals([1, 0]),
      },
      { kind: "long", v2: true, data: hex("c0020402") },
    ]);
    const files = tableOf("ORC", bytes, 4, list(2, struct(column(3, "s", "string"), column(4, "n", "int"))));
    const expected = [
      [{ s: "bc", n: 2 }, null],
      null,
      [],
      [
        { s: null, n: 3 },
        { s: "a", n: 4 },
      ],
    ];
    for (const batchSize of [1, 3, 4]) expect(await valuesOf(files, { batchSize })).toEqual(expected);
    await checkDamage(files);
  });
});

describe("Avro", () => {
  const record = (name, ...fields) => ({ type: "record", name, fields });
  const field = (id, name, type) => ({ "field-id": id, name, type });

  function avroTable(avroType, type, values, perBlock) {
    const schema = record("row", field(9, "skipped", { type: "array", items: "string" }), field(1, "x", avroType));
    const [rowType, bytesType] = [schema, "bytes"].map((each) => avro.Type.forSchema(each));
    const sync = Buffer.alloc(16, 7);
    const meta = {
      "avro.schema": Buffer.from(JSON.stringify(schema)),
      "avro.codec": Buffer.from(perBlock > 2 ? "deflate" : "null"),
    };
    const blocks = range(0, Math.ceil(values.length / perBlock)).flatMap((at) => {
      const rows = values.slice(at * perBlock, (at + 1) * perBlock).map((x) => rowType.toBuffer({ skipped: ["a"], x }));
      const body = perBlock > 2 ? deflateRawSync(Buffer.concat(rows)) : Buffer.concat(rows);
      return [Buffer.from(zigzag(rows.length)), bytesType.toBuffer(body), sync];
    });
    const header = [Buffer.from("Obj\x01"), avro.Type.forSchema({ type: "map", values: "bytes" }).toBuffer(meta), sync];
    return tableOf("AVRO", Buffer.concat([...header, ...blocks]), values.length, type);
  }

  test("maps, enums and unions with null last, whole and damaged", async () => {
    const suit = { type: "enum", name: "suit", symbols: ["hearts", "clubs"] };
    const values = [{ a: ["clubs", null], b: [] }, null, {}, { c: null }];
    const files = avroTable(
      [{ type: "map", values: ["null", { type: "array", items: [suit, "null"] }] }, "null"],
      map(2, "string", list(4, "string")),
      values,
      2,
    );
    for (const batchSize of [1, 4]) expect(await valuesOf(files, { batchSize })).toEqual(values);
    await checkDamage(files);
  });

  test("a union of several types is refused only if it is selected", async () => {
    const avroType = record("pair", field(2, "a", "int"), field(3, "b", ["null", "int", "string"]));
    const files = avroTable(avroType, struct(column(2, "a", "long"), column(3, "b", "int")), [{ a: -5, b: "x" }], 1);
    expect(await valuesOf(files, { select: ["x.a"] })).toEqual([{ a: "-5" }]);
    await expect(valuesOf(files)).rejects.toThrow(/Avro union/);
  });

  test("positions hold across blocks, jobs and threads, in any store", async () => {
    const files = avroTable(
      "string",
      "string",
      range(0, 300_000).map((row) => `row ${row}`),
      1000,
    );
    const options = { select: ["x", "_pos"], where: "x LIKE '%9999'", threads: 2, memory: 2 ** 23 };
    const expected = range(1, 31).map((step) => ({ x: `row ${step * 10_000 - 1}`, _pos: BigInt(step * 10_000 - 1) }));
    for (const table of [openInMemory(files), openTable(toFolder(files))])
      expect(await rowsOf(table, options)).toEqual(expected);
  });
});

import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { LakeError, openTable } from "../../../src/api/index.ts";
import { column, ID, list, parquet, struct, withIds } from "../../support/parquet.js";
import { seeded } from "../../support/random-filters.js";
import { collect, idsOf, MemoryStorage, openInMemory, ROOT, range, rowsOf } from "../../support/stores.js";
import { u32 } from "../../support/vectors.js";

const openFile = (bytes) => openInMemory(new Map([["a.parquet", bytes]]));
const SAMPLES = {
  int: (id) => (id * 2654435761) | 0,
  long: (id) => BigInt.asIntN(64, BigInt(id) ** 9n),
  double: (id) => id / 7,
  string: (id) => `prefix-${Math.floor(id / 9)}-${"é".repeat(id % 40)}`,
  boolean: (id) => id % 11 < 4,
};

test.each([
  ...["PLAIN", "RLE_DICTIONARY", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"].flatMap((encoding) => [
    ["int", encoding],
    ["long", encoding],
  ]),
  ...["PLAIN", "RLE_DICTIONARY", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"].map((encoding) => ["string", encoding]),
  ["double", "BYTE_STREAM_SPLIT"],
  ["boolean", "PLAIN"],
  ["boolean", "RLE"],
])("%s in %s is read whole, in odd batches, and here and there", async (type, encoding) => {
  const rows = range(0, 9000).map((id) => ({
    id,
    v: id % 13 === 0 || (id > 3000 && id < 4500) ? null : SAMPLES[type](id),
  }));
  const layout = {
    pageSize: 20_000,
    codec: "GZIP",
    compressors: { GZIP: gzipSync },
    each: (name) => (name === "v" ? { encoding } : {}),
  };
  const table = await openFile(parquet([ID, column(2, "v", type)], rows, layout));
  expect(await rowsOf(table, { batchSize: 333 })).toEqual(rows);
  const ids = [1, 1500, 2999, 4000, 5701, 8999];
  expect(await rowsOf(table, { where: `id IN (${ids})` })).toEqual(ids.map((id) => rows[id]));
});

test("only the selected columns are read, nested ones too", async () => {
  const fields = [column(1, "s", struct(column(2, "small", "int"), column(3, "large", "string")))];
  const bytes = parquet(
    fields,
    range(0, 20_000).map((id) => ({ s: { small: id % 2, large: `${id}`.repeat(30) } })),
    { codec: "UNCOMPRESSED" },
  );
  const { dataBytesRead } = await (await openFile(bytes)).scan({ select: ["s.small"] }).explain();
  expect(dataBytesRead).toBeLessThan(bytes.length / 20);
});

test("a batch stays near 16 MB when a few dictionary bytes stand for hundreds", async () => {
  const large = "x".repeat(300_000);
  const rows = range(0, 3000).map((id) => ({
    id,
    text: id > 2000 && id % 2 ? large : "small",
    items: id === 5 ? new Array(70_000).fill(1) : [],
  }));
  const bytes = parquet([ID, column(2, "text", "string"), column(3, "items", list(4, "int"))], rows, {
    each: (name) => (name === "text" ? { encoding: "RLE_DICTIONARY" } : {}),
  });
  let next = 0;
  for await (const batch of (await openFile(bytes)).scan({ threads: 1 })) {
    expect(batch.data.byteLength).toBeLessThan(25 * 2 ** 20);
    const lengths = batch.data.children[1].valueOffsets;
    for (const [at, id] of batch.getChild("id").toArray().entries())
      expect([id, lengths[at + 1] - lengths[at]]).toEqual([next, rows[next++].text.length]);
  }
  expect(next).toBe(rows.length);
});

describe("a damaged file", () => {
  const fields = [ID, column(2, "s", "string"), column(3, "items", list(4, struct(column(5, "x", "long"))))];
  const rows = range(0, 60).map((id) => ({
    id,
    s: `v${id % 4}`,
    items: range(0, id % 3).map((x) => ({ x: BigInt(x) })),
  }));
  const sound = parquet(fields, rows, {
    codec: "UNCOMPRESSED",
    rowGroupSize: 40,
    pageSize: 100,
    each: { columnIndex: true, bloomFilter: true },
  });
  const withTrailer = (length, magic = "PAR1") =>
    Buffer.concat([sound.subarray(0, -8), u32(length), Buffer.from(magic)]);

  test.each([
    ["empty", Buffer.alloc(0), "corrupt-file", /only 0 bytes/],
    ["cut short", sound.subarray(0, -20), "corrupt-file", /truncated/],
    ["with a footer longer than itself", withTrailer(2 ** 32 - 1), "corrupt-file", /more than the file holds/],
    ["encrypted", withTrailer(9, "PARE"), "unsupported", /encrypted/],
    [
      "with invalid text",
      Buffer.from(sound.toString("latin1").replaceAll("v3", "v\xff"), "latin1"),
      "corrupt-file",
      /column s.*UTF-8/,
    ],
    [
      "nested too deeply",
      parquet([range(0, 120).reduce((inner) => column(1, "s", struct(inner)), ID)], []),
      "limit-exceeded",
      /nesting/,
    ],
  ])("%s is refused by name", async (_, bytes, code, message) => {
    await expect(rowsOf(openFile(bytes))).rejects.toMatchObject({
      code,
      file: `${ROOT}/a.parquet`,
      message: expect.stringMatching(message),
    });
  });

  test("a footer above the limit is refused without being read", async () => {
    const storage = {
      stat: async () => ({ size: 2 ** 40 }),
      read: async (_, __, length) => Buffer.concat([Buffer.alloc(length - 8), u32(2 ** 31), Buffer.from("PAR1")]),
    };
    await expect(openTable("mem://huge.parquet", { storage })).rejects.toMatchObject({ code: "limit-exceeded" });
  });

  test("with any byte changed, it gives rows or an error that names it, and harms no later scan", async () => {
    const property = fc.asyncProperty(
      fc.nat(sound.length - 1),
      fc.constantFrom(1, 8, 0x7f, 0x80, 0xff),
      fc.boolean(),
      async (at, flip, filtered) => {
        const damaged = Buffer.from(sound);
        damaged[at] ^= flip;
        const table = await openFile(damaged).catch((error) => void expect(error).toBeInstanceOf(LakeError));
        await rowsOf(table ?? openFile(sound), { where: filtered ? "id = 50 OR s = 'v1'" : undefined }).catch(
          (error) => {
            expect(error).toBeInstanceOf(LakeError);
            expect(error.cause, error.message).toBeUndefined();
            if (!["unknown-column", "invalid-filter"].includes(error.code))
              expect(error.file).toBe(`${ROOT}/a.parquet`);
          },
        );
      },
    );
    await fc.assert(property, seeded(2000));
    expect(await rowsOf(openFile(sound))).toEqual(rows);
  });
});

test("Spark's legacy calendar is rebased before rows are pruned or filtered", async () => {
  const fields = [ID, column(2, "day", "date")];
  const marked = (day) =>
    openFile(parquet(fields, [{ id: 1, day }], { kvMetadata: [{ key: "org.apache.spark.version", value: "2.4.8" }] }));
  expect(await rowsOf(marked(0))).toEqual([{ id: 1, day: "1970-01-01" }]);
  expect(await rowsOf(marked(-200_000))).toEqual([{ id: 1, day: "1422-05-25" }]);
  expect(await idsOf(marked(-200_000), { where: "day < DATE '1422-06-01'" })).toEqual([1]);
});

describe("a folder", () => {
  test("has the columns of all its files and of its partition folders", async () => {
    const files = new Map([
      ["year=2025/zip=007/a.parquet", parquet([ID], withIds([1]))],
      [
        "year=2026/zip=a%2Fb/000000_0",
        parquet([column(1, "id", "long"), column(2, "more", "string")], [{ id: 2n, more: "x" }]),
      ],
      ["year=__HIVE_DEFAULT_PARTITION__/zip=1/c.parquet", parquet([ID], withIds([3]))],
      ["_SUCCESS", ""],
      ["_temporary/d.parquet", "unfinished"],
    ]);
    const table = await openInMemory(files);
    expect(await rowsOf(table)).toEqual([
      { id: 1n, more: null, year: 2025n, zip: "007" },
      { id: 2n, more: "x", year: 2026n, zip: "a/b" },
      { id: 3n, more: null, year: null, zip: "1" },
    ]);
    expect(await table.scan({ where: "year = 2026" }).explain()).toMatchObject({
      filesSkippedByPartition: 2,
      filesOpened: 1,
    });
    expect((await collect(table.columnStats({ select: ["id", "more"] }).rows())).map(Object.values)).toEqual([
      ["id", "long", 0n, "1", "3"],
      ["more", "string", 2n, "x", "x"],
    ]);
  });

  test.each([
    ["other files", [["notes.md", "hello"]], /not a table/],
    [
      "a table below it",
      [
        ["t/_delta_log/0.json", ""],
        ["t/a.parquet", parquet([ID], [])],
      ],
      /another table's files/,
    ],
    [
      "an Iceberg table without its metadata files",
      [
        ["data/a.parquet", parquet([ID], [])],
        ["metadata/snap-1.avro", ""],
      ],
      /another table's files/,
    ],
    [
      "files that disagree",
      [
        ["a.parquet", parquet([ID], [])],
        ["b.parquet", parquet([column(1, "id", "string")], [])],
      ],
      /b.parquet.*id is of type string here, but int/,
    ],
  ])("of %s is refused", async (_, files, message) => {
    await expect(openTable(ROOT, { storage: new MemoryStorage(new Map(files)) })).rejects.toThrow(message);
  });
});

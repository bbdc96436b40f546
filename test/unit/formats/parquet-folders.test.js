// Parquet files outside any table: scanned as a folder, and loaded as input.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { copyTable, createTable, memoryStorage, openTable, readInput } from "../../../src/api/index.ts";
import { infer } from "../../support/inputs.js";
import { column, ID, parquet, struct, withIds } from "../../support/parquet.js";
import { collect, toFolder } from "../../support/stores.js";

const ids = (...values) => parquet([ID], withIds(values));
const stored = (name, type, id, value) => parquet([ID, column(2, name, type)], [{ id, [name]: value }]);
const rowsOf = async (table, where) =>
  (await collect(table.scan({ where }).rows({ json: true }))).sort((a, b) => a.id - b.id);
const create = (options) => createTable("mem://lake/t", { storage: memoryStorage(), ...options });

function place(files) {
  const root = toFolder(new Map(Object.entries(files)));
  const paths = Object.keys(files).map((name) => join(root, name));
  const warnings = [];
  const onWarning = (message) => warnings.push(message);
  return { paths, warnings, onWarning, open: () => openTable(root, { onWarning }) };
}

describe.each([
  ["folders alone", { "r=EU/a.parquet": ids(1), "r=a%2Fb/a.parquet": ids(2) }, [{ r: "EU" }, { r: "a/b" }], "r = 'EU'"],
  [
    "a column that one file stores",
    { "r=7/a.parquet": ids(1), "r=8/a.parquet": stored("r", "int", 2, 8) },
    [{ r: 7 }, { r: 8 }],
    "r = 7",
  ],
  [
    "a column that is stored in another case",
    { "r=EU/a.parquet": stored("R", "string", 1, "EU"), "r=US/a.parquet": ids(2) },
    [{ R: "EU" }, { R: "US" }],
    "r = 'EU'",
  ],
  [
    "folders in two cases",
    { "R=EU/a.parquet": ids(1), "r=US/b.parquet": ids(2) },
    [{ R: "EU" }, { R: "US" }],
    "r = 'EU'",
  ],
  ...["NULL", "null", "", "__HIVE_DEFAULT_PARTITION__"].map((text) => [
    `the null "${text}" among numbers`,
    { "y=2025/a.parquet": ids(1), [`y=${text}/a.parquet`]: ids(2) },
    [{ y: "2025" }, { y: null }],
    "y > 2000",
  ]),
  [
    "NULL among text",
    { "r=EU/a.parquet": ids(1), "r=NULL/a.parquet": ids(2) },
    [{ r: "EU" }, { r: null }],
    "r IS NOT NULL",
  ],
  [
    "the word NULL beside Hive's null",
    { "r=NULL/a.parquet": ids(1), "r=__HIVE_DEFAULT_PARTITION__/a.parquet": ids(2) },
    [{ r: "NULL" }, { r: null }],
    "r = 'NULL'",
  ],
  [
    "a folder that is coarser than its column",
    { "d=1970-01/a.parquet": stored("d", "date", 1, 1), "d=1970-02/a.parquet": stored("d", "date", 2, 32) },
    [{ d: "1970-01-02" }, { d: "1970-02-02" }],
    "d < '1970-02-01'",
  ],
  [
    "columns in two cases",
    {
      "a.parquet": stored("s", struct(column(3, "x", "int")), 1, { x: 5 }),
      "b.parquet": stored("S", struct(column(3, "X", "int")), 2, { X: 6 }),
    },
    [{ s: { x: 5 } }, { s: { x: 6 } }],
    "s.x = 5",
  ],
])("with %s", (_, files, values, first) => {
  const rows = values.map((value, at) => ({ id: at + 1, ...value }));

  test("a scan, a copy and a load give the same rows", async () => {
    const { paths, open } = place(files);
    const source = await open();
    const copy = await copyTable(source, "mem://lake/t", { storage: memoryStorage(), tableFormat: "delta" });
    for (const table of [source, copy, await create({ from: readInput(paths) })]) {
      expect(await rowsOf(table)).toEqual(rows);
      expect(await rowsOf(table, first)).toEqual([rows[0]]);
    }
  });
});

describe("loading files from partition folders", () => {
  const files = {
    "r=EU/a.parquet": ids(1),
    "r=US/a.csv": "id\n2\n",
    "r=KE/a.jsonl": '{"id":3}\n{"id":4,"r":"own"}\n',
  };
  const rows = ["EU", "US", "KE", "own"].map((r, at) => ({ id: at + 1, r }));

  test("fills the column in every format, in an append and in an upsert", async () => {
    const { paths } = place(files);
    const table = await create({ schema: "id int, r string not null" });
    await table.append(readInput(paths.map((path) => pathToFileURL(path))));
    expect(await rowsOf(table)).toEqual(rows);
    await table.update({ set: { r: "old" }, where: "TRUE" });
    await table.upsert(readInput(paths), { key: ["id"] });
    expect(await rowsOf(table)).toEqual(rows);
  });

  test("into a table without the column needs a choice, unless all the files share the folder", async () => {
    const { paths, warnings, onWarning } = place(files);
    const table = await create({ schema: "id long", onWarning });
    await expect(table.append(readInput(paths))).rejects.toThrow(/folder r=.*--evolve.*--ignore-folders/);
    await table.append(readInput(paths.slice(0, 2), { ignoreFolders: true }));
    expect(warnings).toEqual([]);
    await table.append(readInput(paths[0]));
    expect(warnings).toEqual([expect.stringContaining("no column for the folder r=")]);
    await table.append(readInput(paths), { evolve: true });
    expect(await rowsOf(table, "r IS NOT NULL")).toEqual(rows.map(({ id, r }) => ({ id: String(id), r })));
  });

  test("refuses a value that does not fit", async () => {
    const { paths, open } = place({ "n=1/a.parquet": stored("n", "int", 1, 1), "n=x/a.parquet": ids(2) });
    const message = /folder of .*n=x.*column n is of type int, which cannot hold "x"/;
    await expect(infer(readInput(paths))).rejects.toThrow(message);
    await expect(open()).rejects.toThrow(message);
  });
});

describe("a folder", () => {
  test("reads Parquet files by any name, and tells which it passes over", async () => {
    const { open, warnings } = place({
      "a.parquet.gzip": ids(1),
      b: ids(2),
      "c.snappy": ids(3),
      "notes.txt": "hi",
      empty: "",
      _SUCCESS: "",
      ".a.parquet.crc": "x",
      "._a.parquet": "x",
      "_d.parquet": ids(4),
      "e.parquet.bak": ids(5),
    });
    expect(await rowsOf(await open())).toEqual(withIds([1, 2, 3]));
    expect(warnings).toEqual([expect.stringMatching(/passed over .*_d.parquet and 1 more/)]);
  });

  test.each([
    ["a file that is cut short", { "b.parquet.gzip": ids(2).subarray(0, 30) }, /b.parquet.gzip.*truncated/],
    ["a file in gzip", { "b.parquet.gz": gzipSync(ids(2)) }, /b.parquet.gz.*compressed as a whole/],
    [
      "names that cannot be told apart",
      { "b.parquet": stored("ID", "int", 2, 3), "c.parquet": parquet([column(1, "Id", "int")], []) },
      /more than one letter case/,
    ],
  ])("with %s is refused", async (_, files, message) => {
    await expect(place({ "a.parquet": ids(1), ...files }).open()).rejects.toThrow(message);
  });

  test("keeps apart the columns that one file has in two cases", async () => {
    const { open } = place({ "a.parquet": ids(1), "b.parquet": stored("ID", "int", 2, 3) });
    expect(await rowsOf(await open())).toEqual([
      { id: 1, ID: null },
      { id: 2, ID: 3 },
    ]);
  });
});

import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { IcebergTable, intBytes, intMetrics, partitionField } from "../../support/iceberg.js";
import { column, ID, list, map, struct, withIds } from "../../support/parquet.js";
import { collect, idsOf, MemoryStorage, openInMemory, ROOT, rowsOf } from "../../support/stores.js";

const FIRST = 2n ** 62n + 1n;
const twoCommits = () => new IcebergTable([ID]).append(withIds([1])).append(withIds([2]));
const refusal = (code, text) => ({ code, message: expect.stringMatching(text) });

test("fields are matched by id at every depth, promoted, and filled with their defaults", async () => {
  const inner = struct(column(5, "a", "int"), column(6, "gone", "int"));
  const table = new IcebergTable(
    [ID, column(2, "m", map(3, "string", inner)), column(7, "s", struct(column(8, "old", "float")))],
    { version: 3 },
  );
  table.append([{ id: 1, m: { k: { a: 7, gone: 1 }, none: null }, s: { old: 0.5 } }, { id: 2 }]);
  const point = struct(
    column(11, "x", "int", { "initial-default": 3 }),
    column(12, "y", "date", { "initial-default": "2026-01-31" }),
  );
  table.evolve([
    column(1, "id", "long"),
    column(2, "renamed", map(3, "string", struct(column(9, "a", "string"), column(5, "b", "long")))),
    column(7, "s", struct(column(13, "added", "decimal(9, 2)", { "initial-default": "1.50" }))),
    column(10, "point", point, { "initial-default": {} }),
  ]);
  const opened = openInMemory(table.files);
  expect(await rowsOf(opened)).toEqual([
    {
      id: 1n,
      renamed: new Map([
        ["k", { a: null, b: 7n }],
        ["none", null],
      ]),
      s: { added: "1.50" },
      point: { x: 3, y: "2026-01-31" },
    },
    { id: 2n, renamed: null, s: null, point: { x: 3, y: "2026-01-31" } },
  ]);
  expect(await rowsOf(opened, { select: ["point.y"], where: "s.added = 1.5 AND point.x = 3" })).toEqual([
    { point: { y: "2026-01-31" } },
  ]);
  expect(await idsOf(opened, { where: "s.added IS NULL" })).toEqual([2]);
});

test("a file without ids is read through the name mapping, and refused without one", async () => {
  const table = new IcebergTable([ID, column(2, "items", list(3, struct(column(4, "now", "int"))))]);
  const fields = [
    column(undefined, "key", "int"),
    column(undefined, "items", list(undefined, struct(column(undefined, "before", "int")))),
  ];
  table.append([{ key: 1, items: [{ before: 5 }] }], { fields });
  await expect(rowsOf(openInMemory(table.files))).rejects.toMatchObject(
    refusal("schema-mismatch", /data-\d+.parquet.*no field ids.*name mapping/),
  );
  const entry = (id, name, ...inner) => ({ "field-id": id, names: [name], fields: inner });
  table.metadata.properties["schema.name-mapping.default"] = JSON.stringify([
    entry(1, "key"),
    entry(2, "items", entry(3, "element", entry(4, "before"))),
  ]);
  expect(await rowsOf(openInMemory(table.save().files))).toEqual([{ id: 1, items: [{ now: 5 }] }]);
});

test("a snapshot, tag or time has the schema it had; a branch has today's", async () => {
  const table = twoCommits();
  table.metadata.refs = {
    tagged: { "snapshot-id": FIRST, type: "tag" },
    branched: { "snapshot-id": FIRST, type: "branch" },
  };
  table.evolve([column(1, "renamed", "int")]);
  for (const state of [
    { snapshot: FIRST },
    { snapshot: String(FIRST) },
    { ref: "tagged" },
    { asOf: "2026-01-01 01:59:59" },
    { asOf: new Date("2026-01-01T01:00Z") },
  ]) {
    expect(await rowsOf(openInMemory(table.files, state))).toEqual([{ id: 1 }]);
  }
  expect(await rowsOf(openInMemory(table.files, { ref: "branched" }))).toEqual([{ renamed: 1 }]);
  const history = await collect((await openInMemory(table.files, { ref: "tagged" })).history().rows());
  expect(history).toMatchObject([
    { snapshot_id: FIRST, committed_at: "2026-01-01T01:00:00Z", refs: ["tagged", "branched"], is_ancestor: true },
    { snapshot_id: FIRST + 1n, parent_id: FIRST, refs: ["main"], is_ancestor: false },
  ]);
});

test.each([
  [{ snapshot: 5 }, "not-found", /no snapshot 5/],
  [{ snapshot: Number(FIRST) }, "invalid-argument", /rounded/],
  [{ ref: "nope" }, "not-found", /no branch or tag nope; it has main/],
  [{ asOf: "2025-01-01" }, "not-found", /starts at 2026-01-01T01:00:00Z/],
  [{ version: 1 }, "invalid-argument", /cannot be read at a version/],
  [{ ref: "main", snapshot: 1 }, "invalid-argument", /only one/],
])("the state %o is refused", async (state, code, text) => {
  await expect(openInMemory(twoCommits().files, state)).rejects.toMatchObject(refusal(code, text));
});

test("the current metadata follows the hint, later versions, or else the highest", async () => {
  const { files } = twoCommits();
  const warnings = [];
  const ids = () => idsOf(openInMemory(files, { onWarning: (message) => warnings.push(message) }));
  files.set("metadata/version-hint.text", "\uFEFF1\r\n");
  files.set("metadata/v9.gz.metadata.json", gzipSync(files.get("metadata/v2.metadata.json")));
  expect([await ids(), warnings]).toEqual([[1, 2], []]);
  files.set("metadata/version-hint.text", "10");
  await expect(ids()).rejects.toMatchObject(refusal("not-found", /version 10/));
  files.delete("metadata/version-hint.text");
  expect([await ids(), warnings]).toEqual([[1], [expect.stringContaining("v9.gz.metadata.json")]]);
});

test("manifests, partitions and metrics each skip their share", async () => {
  const fields = [ID, column(2, "day", "date")];
  const table = new IcebergTable(fields, { specs: [[partitionField(2, "month", "month")]] });
  const file = (id, day, month) => table.data([{ id, day }], { partition: { month }, ...intMetrics(fields, [{ id }]) });
  const months = (lower, upper) => ({
    partitions: [{ contains_null: false, lower_bound: intBytes(lower), upper_bound: intBytes(upper) }],
  });
  table.commit([file(1, 40, 1)], months(1, 1)).commit([file(2, 70, 2), file(3, 100, 3), file(4, 101, 3)], months(2, 3));
  const storage = new MemoryStorage(table.files);
  const opened = await openTable(ROOT, { storage });
  const report = await opened.scan({ where: "day >= DATE '1970-04-01' AND id < 4" }).explain();
  expect(report).toMatchObject({
    manifests: 2,
    manifestsSkipped: 1,
    files: 3,
    filesSkippedByPartition: 1,
    filesSkippedByStatistics: 1,
    filesOpened: 1,
    rowsReturned: 1,
  });
  expect(storage.namesRead(/manifest|parquet/)).toHaveLength(2);
  expect(report.dataBytesRead + report.metadataBytesRead).toBe(
    storage.reads.reduce((bytes, read) => bytes + read.length, 0),
  );
  expect(
    (await collect(opened.partitionStats().rows({ json: true }))).map(({ partition, rows }) => [partition.month, rows]),
  ).toEqual([
    ["1970-02", "1"],
    ["1970-03", "1"],
    ["1970-04", "2"],
  ]);
});

test("a null count that leaves out null structs does not prove a field present", async () => {
  const table = new IcebergTable([ID, column(2, "s", struct(column(3, "x", "double")))]);
  table.append([{ id: 1, s: { x: 1 } }, { id: 2 }], {
    value_counts: [{ key: 3, value: 1 }],
    null_value_counts: [{ key: 3, value: 0 }],
  });
  expect(await idsOf(openInMemory(table.files), { where: "s.x IS NULL" })).toEqual([2]);
});

test("row lineage is inherited wherever a file does not store it", async () => {
  const table = new IcebergTable([ID], { version: 3 }).append(withIds([0, 1]));
  const fields = [
    ID,
    column(2147483540, "_row_id", "long"),
    column(2147483539, "_last_updated_sequence_number", "long"),
  ];
  table.append([{ id: 2 }, { id: 3, _row_id: 77n, _last_updated_sequence_number: 1n }, { id: 4 }], { fields });
  const opened = openInMemory(table.files);
  const rows = await rowsOf(opened, { select: ["_row_id", "_last_updated_sequence_number"] });
  expect(rows.map(Object.values)).toEqual([
    [0n, 1n],
    [1n, 1n],
    [2n, 2n],
    [77n, 1n],
    [4n, 2n],
  ]);
  expect(await idsOf(opened, { where: "_row_id >= 4" })).toEqual([3, 4]);
  expect(await rowsOf(opened, { limit: 1 })).toEqual([{ id: 0 }]);
});

test.each([
  ["a Lance file", (table) => table.append(withIds([1]), { file_format: "LANCE" }), "unsupported", /data-.*LANCE/],
  [
    "an encrypted file",
    (table) => table.append(withIds([1]), { key_metadata: Buffer.of(1) }),
    "unsupported",
    /encrypted/,
  ],
  [
    "format version 4",
    (table) => Object.assign(table.metadata, { "format-version": 4 }) && table.save(),
    "unsupported",
    /format version 4/,
  ],
  ["a wrong row count", (table) => table.append(withIds([1]), { record_count: 2 }), "corrupt-file", /records 2 rows/],
  [
    "a null in a required column",
    (table) => table.append([{}]).evolve([{ ...ID, required: true }]),
    "schema-mismatch",
    /id is required/,
  ],
  [
    "a file of another type",
    (table) => table.append([{ id: "a" }], { fields: [column(1, "id", "string")] }),
    "schema-mismatch",
    /type int.*string/,
  ],
  [
    "a missing file",
    (table) => table.append(withIds([1]), { file_path: "s3://elsewhere/db/table/gone" }),
    "not-found",
    /table\/gone/,
  ],
])("%s is refused by name", async (_, change, code, text) => {
  await expect(rowsOf(openInMemory(change(twoCommits()).files))).rejects.toMatchObject(refusal(code, text));
});

test.each(["metadata/snap-1.avro", "metadata/manifest-1-0.avro"])(
  "%s cut right behind its header is not an empty table",
  async (name) => {
    const { files } = new IcebergTable([ID]).append(withIds([1]));
    files.set(name, files.get(name).subarray(0, files.get(name).indexOf(Buffer.alloc(16, 7)) + 16));
    await expect(rowsOf(openInMemory(files))).rejects.toMatchObject({ code: "corrupt-file", file: `${ROOT}/${name}` });
  },
);

test("a table is pinned until it is refreshed, and a scan keeps its state", async () => {
  const table = new IcebergTable([ID]);
  const opened = await openInMemory(table.files);
  const before = opened.scan();
  table.append(withIds([1]));
  expect(await idsOf(opened)).toEqual([]);
  await opened.refresh();
  expect([await idsOf(opened), await before.count(), opened.snapshotId]).toEqual([[1], 0n, FIRST]);
});

import { describe, expect, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { IcebergTable, partitionField } from "../../support/iceberg.js";
import { column, ID, struct, withIds } from "../../support/parquet.js";
import { collect, idsOf, MemoryStorage, openInMemory, ROOT, range, rowsOf, toFolder } from "../../support/stores.js";

const ids = (table, options) => idsOf(openInMemory(table.files), options);
const REGION = column(2, "region", "string");
const partitioned = () =>
  new IcebergTable([ID, REGION], { specs: [[partitionField(2, "region", "identity", "string")], []] });
const inRegion = (region) => ({ partition: { region } });

describe("position deletes", () => {
  test("apply to their own commit and older ones, once however often they repeat", async () => {
    const table = new IcebergTable([ID]);
    const [first, later] = [table.data(withIds([0, 1, 2])), table.data(withIds([10, 11]))];
    table.commit([
      first,
      table.positionDeletes([
        [first, 2],
        [later, 0],
        [first, 0],
        [first, 99],
      ]),
    ]);
    table.commit([later]).commit([table.positionDeletes([[first, 0]])]);
    expect(await ids(table)).toEqual([1, 10, 11]);
  });

  test("stay in their partition, and match the path exactly as recorded", async () => {
    const table = partitioned();
    const [eu, us] = [table.data(withIds([0, 1]), inRegion("eu")), table.data(withIds([2]), inRegion("us"))];
    const respelled = { file_path: eu.file_path.replace("s3:", "s3a:") };
    table.commit([
      eu,
      us,
      table.positionDeletes(
        [
          [eu, 0],
          [respelled, 1],
          [us, 0],
        ],
        inRegion("eu"),
      ),
    ]);
    expect(await ids(table)).toEqual([1, 2]);
  });
});

test.each([
  ["a vector", (table, data) => table.vectors([[data, [0]]])[0]],
  ["a position file", (table, data) => table.positionDeletes([[data, 0]], { referenced_data_file: data.file_path })],
])("%s that names a file of another partition is refused", async (_, write) => {
  const withDeleteIn = (region) => {
    const table = partitioned();
    const data = table.data(withIds([0, 1]), inRegion("eu"));
    return ids(table.commit([data, { ...write(table, data), ...inRegion(region) }]));
  };
  expect(await withDeleteIn("eu")).toEqual([1]);
  await expect(withDeleteIn("us")).rejects.toThrow("another partition");
});

describe("equality deletes", () => {
  test("apply only to older rows, in their partition or, if unpartitioned, in all", async () => {
    const table = partitioned();
    const rows = (region) => table.data(withIds([1, 2, 3]), inRegion(region));
    table.commit([rows("eu"), rows(null), table.equalityDeletes([ID], withIds([3]), inRegion("eu"))]);
    table.commit([table.equalityDeletes([ID], withIds([1]), inRegion(null))]);
    table.commit([table.equalityDeletes([ID], withIds([2]))], { spec: 1 });
    table.commit([rows("null")]).commit([table.equalityDeletes([ID], withIds([3]), inRegion("null"))]);
    const left = await rowsOf(openInMemory(table.files));
    expect(left.map(({ id, region }) => [region, id])).toEqual([
      ["eu", 1],
      ["eu", 3],
      [null, 3],
      ["null", 1],
      ["null", 2],
    ]);
  });

  test("a key that was deleted, written again and deleted again follows each commit", async () => {
    const table = new IcebergTable([ID]);
    const deleting = (...keys) => table.equalityDeletes([ID], withIds(keys));
    table
      .append(withIds([1, 2]))
      .commit([deleting(1, 2), table.data(withIds([1, 2]))])
      .commit([deleting(1), table.data(withIds([1]))]);
    expect(await ids(table)).toEqual([2, 1]);
  });

  test("null equals null, and the columns of a key do not run into each other", async () => {
    const keys = [column(2, "a", "string"), column(3, "b", "string")];
    const table = new IcebergTable([ID, ...keys]);
    table.append(
      [
        ["ab", "c"],
        ["a", "bc"],
        [null, "c"],
        ["", "c"],
        [null, null],
      ].map(([a, b], id) => ({ id, a, b })),
    );
    table.commit([table.equalityDeletes(keys, [{ a: "ab", b: "c" }, { b: "c" }])]);
    expect(await ids(table)).toEqual([1, 3, 4]);
  });

  test.each([
    ["int", 0, 7],
    ["long", 0n, 2n ** 62n],
    ["string", "", "a"],
    ["boolean", false, true],
    ["decimal(9, 2)", 0, -1],
  ])("a single %s key tells null from its empty value", async (type, empty, other) => {
    const key = column(2, "k", type);
    for (const [deleted, left] of [
      [[null], [0, 2]],
      [[empty], [1, 2]],
      [[other, null], [0]],
    ]) {
      const table = new IcebergTable([ID, key]).append([empty, null, other].map((k, id) => ({ id, k })));
      expect(
        await ids(
          table.commit([
            table.equalityDeletes(
              [key],
              deleted.map((k) => ({ k })),
            ),
          ]),
        ),
      ).toEqual(left);
    }
  });

  test("a key may be nested, promoted, dropped, or newer than the file", async () => {
    const [nested, dropped] = [column(2, "s", struct(column(3, "x", "int"))), column(4, "code", "string")];
    const added = column(5, "added", "int", { "initial-default": 9 });
    const table = new IcebergTable([ID, nested, dropped], { version: 3 });
    table.append([
      { id: 0, s: { x: 5 } },
      { id: 1, s: { x: null } },
      { id: 2 },
      { id: 3, s: { x: 6 }, code: "z" },
      { id: 4, s: { x: 6 } },
      { id: 5, s: { x: 6 } },
    ]);
    table.commit([
      table.equalityDeletes([nested], [{ s: { x: 5 } }, {}], { equality_ids: [3] }),
      table.equalityDeletes([dropped], [{ code: "z" }]),
    ]);
    table.evolve([column(1, "id", "long"), column(2, "s", struct(column(3, "x", "long"))), added]);
    table.commit([
      table.equalityDeletes(
        [ID, added],
        [
          { id: 4, added: 9 },
          { id: 5, added: null },
        ],
      ),
    ]);
    expect(await ids(table)).toEqual([5]);
  });

  test("a delete file without its key column is refused", async () => {
    const table = new IcebergTable([ID, REGION]).append(withIds([1]));
    await expect(ids(table.commit([table.equalityDeletes([ID], withIds([1]), { equality_ids: [2] })]))).rejects.toThrow(
      /equality-.*lacks the column region/,
    );
  });
});

test("each delete file is read once a scan, on workers too", async () => {
  const readsFor = async (count) => {
    const table = new IcebergTable([ID]);
    const data = range(0, count).map((at) => table.data(withIds([at * 3, at * 3 + 1, at * 3 + 2])));
    table
      .commit(data)
      .commit([
        table.positionDeletes(data.map((file) => [file, 0])),
        table.equalityDeletes([ID], withIds(range(0, count).map((at) => at * 3 + 1))),
      ]);
    const storage = new MemoryStorage(table.files);
    const rows = await rowsOf(openTable(ROOT, { storage }), { threads: 2 });
    expect(rows.map(({ id }) => id)).toEqual(range(0, count).map((at) => at * 3 + 2));
    return storage.reads.filter(({ name }) => /positions|equality/.test(name)).length;
  };
  expect(await readsFor(150)).toBe(await readsFor(1));
});

describe("deletion vectors", () => {
  function withVector(positions, options, change = {}) {
    const table = new IcebergTable([ID], { version: 3 });
    const data = table.data(withIds(range(0, 5)));
    const [vector] = table.vectors([[data, positions]], options);
    return Object.assign(table.commit([data, { ...vector, ...change }]), {
      first: data,
      name: [...table.files.keys()].find((name) => name.endsWith(".puffin")),
    });
  }

  test("displace position files, and count the rows that equality deletes remove", async () => {
    const table = withVector([1]);
    table.commit([table.positionDeletes([[table.first, 4]]), table.equalityDeletes([ID], withIds([0]))]);
    expect(await ids(table)).toEqual([2, 3, 4]);
    const [file] = await collect((await openInMemory(table.files)).files().rows());
    expect(file).toMatchObject({
      rows: 5n,
      vector_deleted_rows: 1n,
      delete_files: [expect.stringContaining("puffin"), expect.stringContaining("equality")],
    });
  });

  test("are counted without reading a data file, and never from the summary", async () => {
    const storage = new MemoryStorage(withVector([1, 2]).files);
    expect(await (await openTable(ROOT, { storage })).scan().count()).toBe(3n);
    expect(storage.namesRead(/^data/)).toEqual([expect.stringContaining("puffin")]);
  });

  test("need no footer in a file that is not Puffin", async () => {
    const table = withVector([1]);
    table.files.set(table.name, table.files.get(table.name).fill(1, 0, 4).subarray(0, -30));
    expect(await ids(table)).toEqual([0, 2, 3, 4]);
  });

  const edited = (change) =>
    withVector([1], {
      edit: ([blob]) => [{ ...blob, ...change, properties: { ...blob.properties, ...change.properties } }],
    });
  const flipped = (at) => {
    const table = withVector([1]);
    table.files.get(table.name)[at] ^= 1;
    return table;
  };
  test.each([
    [/has 0 blobs/, () => edited({ offset: 5 })],
    [/has 2 blobs/, () => withVector([1], { edit: ([blob]) => [blob, blob] })],
    [/not a deletion vector/, () => edited({ type: "sketch" })],
    [/references other/, () => edited({ properties: { "referenced-data-file": "other" } })],
    [/1 in the manifest, but 2 in the footer/, () => edited({ properties: { cardinality: "2" } })],
    [
      /recorded as 2, but it holds 1/,
      () =>
        withVector(
          [1],
          { edit: ([blob]) => [{ ...blob, properties: { ...blob.properties, cardinality: "2" } }] },
          { record_count: 2 },
        ),
    ],
    [/position 5.*row count is 5/, () => withVector([5])],
    [/gives its length as/, () => flipped(4)],
    [/magic/, () => flipped(8)],
    [/CRC/, () => flipped(20)],
    [
      /two live deletion vectors/,
      () => ((table) => table.commit(table.vectors([[table.first, [2]]])))(withVector([1])),
    ],
  ])("a scan and a count both refuse %s", async (message, make) => {
    const scan = (await openInMemory(make().files)).scan();
    await expect(scan.count()).rejects.toThrow(message);
    await expect(collect(scan)).rejects.toThrow(message);
  });

  test("give the same rows and counts when a file is split, pruned or cut short", async () => {
    const total = 200_000;
    const table = new IcebergTable([ID, REGION], { version: 3 });
    const isDeleted = (id) => (id < 70_000 ? id % 3 === 0 : id < 100_000 || id % 1000 === 999);
    const layout = { rowGroupSize: 30_011, pageSize: 8000, each: { columnIndex: true } };
    const data = table.data(
      range(0, total).map((id) => ({ id, region: String(id).repeat(12) })),
      { layout },
    );
    table.commit([data, ...table.vectors([[data, range(0, total).filter(isDeleted)]])]);
    const opened = await openTable(toFolder(table.files));
    const live = range(0, total).filter((id) => !isDeleted(id));

    for (const threads of [1, 3]) {
      const rows = await rowsOf(opened, { select: ["id", "region", "_pos"], threads, memory: 2 ** 21 });
      expect(rows.map(({ id, _pos, region }) => (BigInt(id) === _pos && region.startsWith(id) ? id : -1))).toEqual(
        live,
      );
    }
    for (const [start, end] of [
      [60_022, 120_044],
      [65_500, 65_600],
      [131_000, 199_999],
      [80_000, 90_000],
    ]) {
      expect(await idsOf(opened, { where: `id >= ${start} AND id < ${end}` })).toEqual(
        live.filter((id) => id >= start && id < end),
      );
    }
    expect(await opened.scan({ where: "id BETWEEN 65500 AND 65600" }).explain()).toMatchObject({
      rowGroupsSkippedByStatistics: 6,
      rowsSkippedByPageIndex: expect.toSatisfy((rows) => rows > 20_000),
    });
    for (const limit of [0, 1, 20_008, 50_000]) expect(await idsOf(opened, { limit })).toEqual(live.slice(0, limit));

    // Whole row groups are counted from the vector alone.
    let report;
    const count = await opened.scan({ where: "id >= 60022", onProgress: (latest) => (report = latest) }).count();
    expect([count, report.pagesRead]).toEqual([BigInt(live.filter((id) => id >= 60_022).length), 0]);
  });
});

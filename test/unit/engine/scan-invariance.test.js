// Pruning, threads, batch size, memory and a slow store never change a result.
import fc from "fast-check";
import { expect, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { IcebergTable, intMetrics, partitionField } from "../../support/iceberg.js";
import { column, list, parquet, struct } from "../../support/parquet.js";
import { randomFilter, randomRow, seeded, sortedBy } from "../../support/random-filters.js";
import { collect, MemoryStorage, ROOT, range, rowsOf, toFolder } from "../../support/stores.js";

const FIELDS = [
  column(1, "id", "int"),
  column(2, "n", "int"),
  column(3, "big", "long"),
  column(4, "x", "double"),
  column(5, "s", "string"),
  column(6, "flag", "boolean"),
  column(7, "items", list(8, struct(column(9, "k", "int"), column(10, "tags", list(11, "string"))))),
];

function itemsFor(id) {
  const tags = (k) => [null, [], [`t${id}`, null]][k % 3];
  return id % 7 === 0 ? null : range(0, id % 4).map((k) => ((id + k) % 5 ? { k: id + k, tags: tags(id + k) } : null));
}

const complete = (rows, first = 0) => rows.map((row, at) => ({ id: first + at, ...row, items: itemsFor(first + at) }));

const randomLayout = fc
  .record({
    rowGroupSize: fc.constantFrom(7, 60, 1000),
    pageSize: fc.constantFrom(16, 100, 10_000),
    codec: fc.constantFrom("SNAPPY", "UNCOMPRESSED"),
    statistics: fc.boolean(),
    indexed: fc.boolean(),
    bloomFilter: fc.boolean(),
    encoding: fc.constantFrom(undefined, "PLAIN", "RLE_DICTIONARY"),
  })
  .map(({ indexed, bloomFilter, encoding, ...layout }) => ({
    ...layout,
    // This writer has one dictionary entry for both zeros, so x stays plain.
    each: (name) => ({
      columnIndex: indexed,
      offsetIndex: indexed,
      bloomFilter,
      encoding: { n: encoding, big: encoding, s: encoding, x: "PLAIN" }[name],
    }),
  }));

const randomFile = fc.record({
  rows: fc.array(randomRow, { minLength: 1, maxLength: 150, size: "max" }),
  order: fc.constantFrom("n", "s", "x", "big"),
  layout: randomLayout,
  deleted: fc.constantFrom(0, 2, 11),
});

function jitter() {
  let calls = 0;
  return () => (calls++ * 7) % 3;
}

test("on random Iceberg tables, under random filters", async () => {
  const skipped = {};
  const settings = fc.record({
    batchSize: fc.constantFrom(1, 13, 64, 65_536),
    select: fc.subarray(
      FIELDS.map(({ name }) => name),
      { minLength: 1 },
    ),
  });
  const property = fc.asyncProperty(
    fc.array(randomFile, { minLength: 1, maxLength: 3 }),
    fc.array(fc.tuple(randomFilter, settings), { minLength: 4, maxLength: 4 }),
    async (files, scans) => {
      const table = new IcebergTable(FIELDS, { version: 3, specs: [[partitionField(2, "n_trunc", "truncate[8]")]] });
      const live = [];
      for (const [at, { rows: given, order, layout, deleted }] of files.entries()) {
        const all = complete(sortedBy(given, order), at * 1000);
        const partitionOf = ({ n }) => (n === null ? null : Math.floor(n / 8) * 8);
        for (const n_trunc of new Set(all.map(partitionOf))) {
          const rows = all.filter((row) => partitionOf(row) === n_trunc);
          const data = table.data(rows, { layout, partition: { n_trunc }, ...intMetrics(FIELDS, rows) });
          const positions = range(0, rows.length).filter((position) => position % deleted === 1);
          table.commit([data, ...(deleted ? table.vectors([[data, positions]]) : [])]);
          live.push(...rows.filter((_, position) => !positions.includes(position)));
        }
      }
      const tables = [
        await openTable(toFolder(table.files)),
        await openTable(ROOT, { storage: new MemoryStorage(table.files, { delay: jitter() }) }),
      ];
      for (const [at, [filter, { batchSize, select }]] of scans.entries()) {
        const expected = live
          .filter(filter.test)
          .map((row) => Object.fromEntries(select.map((name) => [name, row[name]])));
        let report;
        const scan = tables[Number(at === 0)].scan({
          where: filter.sql,
          select,
          batchSize,
          onProgress: (latest) => (report = latest),
        });
        expect(await collect(scan.rows()), filter.sql).toEqual(expected);
        for (const [name, count] of Object.entries(report))
          if (name.includes("Skipped")) skipped[name] = (skipped[name] ?? 0) + count;
        expect(await scan.count(), filter.sql).toBe(BigInt(expected.length));
      }
    },
  );
  await fc.assert(property, seeded(80));
  // The run proves little unless every level took part.
  expect(Object.keys(skipped).filter((name) => skipped[name] === 0)).toEqual([]);
});

const LARGE = complete(
  fc
    .sample(randomRow, seeded(997))
    .flatMap((row, at) =>
      range(0, 150).map((copy) => ({ ...row, s: copy % 3 ? row.s : `${at}-${copy}-${"é".repeat(copy)}` })),
    ),
);

test.each([true, false])("on a row group that workers share, with an offset index: %s", async (offsetIndex) => {
  const files = new Map([
    ["large.parquet", parquet(FIELDS, LARGE, { pageSize: 40_000, each: { offsetIndex, columnIndex: offsetIndex } })],
  ]);
  const [local, remote] = [
    await openTable(toFolder(files)),
    await openTable(ROOT, { storage: new MemoryStorage(files, { delay: jitter() }) }),
  ];
  const everything = { sql: "TRUE", test: () => true };
  const cases = [everything, everything, everything, ...fc.sample(randomFilter, seeded(5))];
  for (const [at, filter] of cases.entries()) {
    const options = {
      where: filter.sql,
      threads: [2, 3, 1][at % 3],
      memory: [4, 16][at % 2] * 2 ** 20,
      batchSize: [5000, 777, 65_536][at % 3],
    };
    const rows = await rowsOf(at % 2 ? remote : local, options);
    const expected = LARGE.filter(filter.test);
    const text = (row) =>
      JSON.stringify(Object.values(row), (_, value) =>
        typeof value === "bigint" || typeof value === "number" ? String(value) : value,
      );
    expect(rows.length, filter.sql).toBe(expected.length);
    expect(
      rows.findIndex((row, index) => text(row) !== text(expected[index])),
      filter.sql,
    ).toBe(-1);
  }
  const unordered = await rowsOf(local, { select: ["id", "s", "items"], threads: 2, memory: 2 ** 22, unordered: true });
  expect(unordered.map((row) => row.id).sort((a, b) => a - b)).toEqual(range(0, LARGE.length));
});

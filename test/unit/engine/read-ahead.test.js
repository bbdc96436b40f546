import { expect, test } from "vitest";
import { memoryStorage, openTable } from "../../../src/api/index.ts";
import { upload } from "../../services/support/files.js";
import { DeltaTable, deltaField } from "../../support/delta.js";
import { column, ID } from "../../support/parquet.js";
import { collect, ROOT, range } from "../../support/stores.js";

const MIB = 1 << 20;
const TEXTS = ["a", "b", "c"];
const [FILES, GROUPS, GROUP_ROWS] = [2, 3, 8000];
const ROWS = range(0, FILES * GROUPS * GROUP_ROWS).map((id) => ({
  id,
  ...Object.fromEntries(TEXTS.map((name, at) => [name, String(Math.sin(id + at / 3)).repeat(6)])),
}));

const table = new DeltaTable([deltaField("id", "integer"), ...TEXTS.map((name) => deltaField(name, "string"))]);
const fields = [ID, ...TEXTS.map((name, at) => column(at + 2, name, "string"))];
const layout = { rowGroupSize: GROUP_ROWS, pageSize: 50_000, codec: "UNCOMPRESSED", each: { offsetIndex: true } };
for (const file of range(0, FILES))
  table.commit(
    table.data(fields, ROWS.slice(file * GROUPS * GROUP_ROWS, (file + 1) * GROUPS * GROUP_ROWS), { layout }),
  );
const STORED_BYTES = [...table.files.values()].reduce((sum, { length }) => sum + length, 0);

/** A scan of a store whose calls are slow, with the lengths that it has read of data files. */
async function scanRemote(options) {
  const memory = memoryStorage();
  await upload(memory, ROOT, table.files);
  const reads = [];
  async function readPart(location, { offset, length }) {
    const status = await memory.stat(location);
    const bytes = status && (await memory.read(location, offset, length));
    if (status && location.endsWith(".parquet")) reads.push(bytes.length);
    return status && { status, bytes };
  }
  const scan = (await openTable(ROOT, { storage: { ...memory, readPart } })).scan(options);
  return { scan, reads, bytes: () => reads.reduce((sum, length) => sum + length, 0) };
}

test.each([1, 2].flatMap((threads) => [4, 8, 16, 512].map((mebibytes) => [threads, mebibytes])))(
  "on %i threads with %i MiB, the rows are right",
  async (threads, mebibytes) => {
    const { scan, bytes } = await scanRemote({ threads, memory: mebibytes * MIB });
    const rows = await collect(scan.rows());
    expect(rows.length).toBe(ROWS.length);
    expect(rows.findIndex((row, at) => JSON.stringify(row) !== JSON.stringify(ROWS[at]))).toBe(-1);
    // With less room, jobs fetch their own pages, and those that two share come twice.
    if (mebibytes === 512) expect(bytes()).toBeLessThan(STORED_BYTES * 1.1);
  },
);

test("a row group that is read whole is one request, however many jobs share it", async () => {
  const { scan, reads } = await scanRemote({ threads: 2, batchSize: 16 });
  await scan.explain();
  // Besides, each file's footer and each row group's page index.
  expect(reads.filter((length) => length > MIB)).toHaveLength(FILES * GROUPS);
  expect(reads.length).toBeLessThanOrEqual(FILES + FILES * GROUPS * 2);
});

test("columns that are not selected are not fetched, nor much for a few rows", async () => {
  const narrow = await scanRemote({ select: ["id", "c"] });
  await narrow.scan.explain();
  expect(narrow.bytes()).toBeLessThan(STORED_BYTES * 0.45);
  const few = await scanRemote({ limit: 5 });
  await few.scan.explain();
  expect(few.bytes()).toBeLessThan(STORED_BYTES * 0.25);
});

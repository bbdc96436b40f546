import { execFileSync } from "node:child_process";
import { utimesSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { tableFromIPC, tableToIPC } from "apache-arrow";
import { expect, test } from "vitest";
import { LakeError, openTable } from "../../../src/api/index.ts";
import { DeltaTable, deltaField } from "../../support/delta.js";
import { column, ID, list, map, parquet } from "../../support/parquet.js";
import { collect, MemoryStorage, openInMemory, ROOT, range, rowsOf, toFolder } from "../../support/stores.js";

const TEXT = column(2, "text", "string");
const LARGE = parquet(
  [ID, TEXT],
  range(0, 40_000).map((id) => ({ id, text: String(id).padEnd(150) })),
  { pageSize: 100_000 },
);

/** Forty files of six megabytes each, once decoded. */
function largeTable() {
  const table = new DeltaTable([deltaField("id", "integer"), deltaField("text", "string")]);
  const names = range(0, 40).map((at) => `part-${at}.parquet`);
  for (const name of names) table.files.set(name, LARGE);
  return table.commit(...names.map((path) => ({ add: { path, size: LARGE.length } }))).files;
}

const settle = async (storage) => {
  for (let seen = -1; seen < storage.reads.length; await new Promise((resolve) => setTimeout(resolve, 300)))
    seen = storage.reads.length;
  return storage.namesRead(/parquet/).length;
};

test("rows are exact, and survive JSON when asked to", async () => {
  const fields = [
    column(1, "big", "long"),
    column(2, "price", "decimal(9, 2)"),
    column(3, "at", "timestamp"),
    column(4, "f", "float"),
    column(5, "raw", "binary"),
    column(6, "m", map(7, "int", list(9, "double"))),
    column(10, "__proto__", "string"),
  ];
  const row = Object.fromEntries([
    ["big", 2n ** 63n - 1n],
    ["price", -5],
    ["at", -1n],
    ["f", 0.1],
    ["raw", Uint8Array.of(171)],
    ["m", new Map([[1, [Number.NaN]]])],
    ["__proto__", '\uFEFF=a,"b"\n'],
  ]);
  const scan = (await openInMemory(new Map([["a.parquet", parquet(fields, [row])]]))).scan();
  const at = "1969-12-31T23:59:59.999999";
  expect(Object.entries((await collect(scan.rows()))[0])).toEqual(
    Object.entries({ ...row, price: "-0.05", at, f: Math.fround(0.1) }),
  );
  const rest = `"at":"${at}","f":0.1,"raw":"ab","m":{"1":["NaN"]},"__proto__":"\uFEFF=a,\\"b\\"\\n"}`;
  expect(JSON.stringify((await collect(scan.rows({ json: true })))[0])).toBe(
    `{"big":"9223372036854775807","price":"-0.05",${rest}`,
  );
  const text = async (format) => Buffer.concat(await collect(scan.encode(format))).toString();
  expect(await text("jsonl")).toBe(`{"big":9223372036854775807,"price":-0.05,${rest}\n`);
  expect(await text("csv")).toBe(
    `big,price,at,f,raw,m,__proto__\n9223372036854775807,-0.05,${at},0.1,ab,"{""1"":[""NaN""]}","\uFEFF=a,""b""\n"\n`,
  );
  const table = await scan.toArrow();
  expect([table.getChild("big").get(0), table.getChild("at").data[0].values[0]]).toEqual([2n ** 63n - 1n, -1n]);
});

test.each([1, 2])(
  "on %d threads a waiting consumer holds the scan back, and leaving the loop stops it",
  async (threads) => {
    const storage = new MemoryStorage(largeTable());
    let opened;
    for await (const _ of (await openTable(ROOT, { storage })).scan({ threads, memory: 2 ** 24 })) {
      opened = await settle(storage);
      break;
    }
    expect(opened).toBeLessThan(20);
    expect(await settle(storage)).toBe(opened);
  },
);

test.each([
  ["aborted", ({ controller }) => controller.abort()],
  ["closed", ({ table }) => table.close()],
])("a scan that is %s fails at its next batch, and its batches stay valid", async (code, stop) => {
  const [table, controller] = [await openInMemory(largeTable()), new AbortController()];
  const batches = table.scan({ threads: 2, signal: controller.signal })[Symbol.asyncIterator]();
  const { value: first } = await batches.next();
  await stop({ table, controller });
  await expect(batches.next()).rejects.toMatchObject({ code });
  expect(await (await openInMemory(largeTable())).scan({ where: "text LIKE '7 %'", threads: 2 }).count()).toBe(40n);
  expect(first.get(7).text.trim()).toBe("7");
});

test("a store's failure keeps its cause, names the file without secrets, and says whether to retry", async () => {
  const storage = new MemoryStorage(largeTable());
  const cause = Object.assign(new Error("reset"), { code: "ECONNRESET" });
  const read = storage.read.bind(storage);
  storage.read = (location, ...rest) =>
    location.endsWith("-30.parquet") ? Promise.reject(cause) : read(location, ...rest);
  const failure = await (await openTable(ROOT, { storage }))
    .scan({ threads: 2 })
    .explain()
    .catch((error) => error);
  expect(failure).toBeInstanceOf(LakeError);
  expect(failure).toMatchObject({ code: "io", file: `${ROOT}/part-30.parquet`, retryable: true, cause });
  await expect(openTable("ftp://me:secret@127.0.0.1/t?signature=secret")).rejects.toThrow(
    /^ftp:\/\/\*\*\*@127.0.0.1\/t\?\*\*\*: /,
  );
});

test("a local file that changes between jobs is refused", async () => {
  const folder = toFolder(new Map([["a b.parquet", LARGE]]));
  const table = await openTable(pathToFileURL(join(folder, "a b.parquet")));
  const batches = table.scan({ threads: 1, memory: 2 ** 20 })[Symbol.asyncIterator]();
  await batches.next();
  utimesSync(table.location, 1, 1);
  await expect(collect(batches)).rejects.toMatchObject({ code: "io", retryable: true });
});

test("progress rises to 1", async () => {
  const fractions = [];
  await (await openInMemory(largeTable()))
    .scan({ select: ["id"], onProgress: ({ progress }) => fractions.push(progress ?? 0) })
    .explain();
  expect(fractions).toEqual(fractions.toSorted());
  expect([fractions.some((fraction) => fraction > 0.4 && fraction < 0.6), fractions.at(-1)]).toEqual([true, 1]);
});

test("a callback that throws ends the scan with its error", async () => {
  const onProgress = () => {
    throw new Error("mine");
  };
  await expect(rowsOf(openInMemory(largeTable()), { onProgress })).rejects.toThrow("mine");
});

test.each([
  { filter: "id = 1" },
  { limit: -1 },
  { batchSize: 0 },
  { threads: 1.5 },
  { select: "id" },
  { orderBy: "id" },
])("the options %o are refused when the scan opens", async (options) => {
  const table = await openInMemory(largeTable());
  expect(() => table.scan(options)).toThrow(expect.objectContaining({ code: "invalid-argument" }));
});

test.each([
  ["finished", "for await (const batch of scan) rows += batch.numRows;", 1_600_000],
  ["abandoned", "await scan[Symbol.asyncIterator]().next(); rows = 1;", 1],
])("workers do not keep a process alive after a scan is %s", (_, use, rows) => {
  const script = `import { openTable } from "lakekit"; let rows = 0;
    const scan = (await openTable(process.argv[1])).scan({ threads: 2 }); ${use}
    process.on("exit", () => console.log(rows, process.report.getReport().workers.length));`;
  // Idle workers retire after half a minute, which must not be what ends the process.
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", script, toFolder(largeTable())], {
    timeout: 25_000,
  });
  expect(output.toString()).toBe(`${rows} 2\n`);
});

test("many scans can share a table and a signal without a warning from Node", async () => {
  const warnings = [];
  process.on("warning", (warning) => warnings.push(warning));
  const [table, { signal }] = [await openInMemory(largeTable()), new AbortController()];
  const counts = range(0, 30).map((id) =>
    table.scan({ where: `id <= ${id}`, limit: 1000, threads: 2, signal }).count(),
  );
  expect([await Promise.all(counts), warnings]).toEqual([
    range(1, 31).map((rows) => BigInt(Math.min(1000, rows * 40))),
    [],
  ]);
});

test("a row group without an offset index is fetched once, though it takes many jobs", async () => {
  const rows = range(0, 40_000).map((id) => ({ id, text: String(id).repeat(40) }));
  const bytes = parquet([ID, TEXT], rows, { codec: "UNCOMPRESSED", pageSize: 50_000, each: { offsetIndex: false } });
  const table = await openInMemory(new Map([["a.parquet", bytes]]));
  const report = await table.scan({ threads: 1, memory: 2 ** 20 }).explain();
  expect([report.rowsReturned, report.dataBytesRead < bytes.length * 1.1]).toEqual([rows.length, true]);
});

test("apache-arrow can write what a scan gives, and read it back", async () => {
  const table = await (await openTable("demo/orders")).scan({ largeLists: true }).toArrow();
  const text = (arrow) =>
    JSON.stringify(arrow.toArray(), (_, value) => (typeof value === "bigint" ? String(value) : value));
  const again = tableFromIPC(tableToIPC(table));
  expect([again.numRows, text(again)]).toEqual([1000, text(table)]);
});

test("where threads are forbidden, a scan says so and runs on the calling thread", () => {
  const script = `import { openTable } from "lakekit";
    const table = await openTable(process.argv[1], { onWarning: console.log });
    console.log((await table.scan({ threads: 2 }).explain()).rowsReturned);`;
  const permission = process.allowedNodeEnvironmentFlags.has("--permission")
    ? "--permission"
    : "--experimental-permission";
  const flags = [permission, "--allow-fs-read=*", "--no-warnings", "--input-type=module"];
  const output = execFileSync(process.execPath, [...flags, "-e", script, toFolder(largeTable())]);
  expect(output.toString()).toMatch(/^worker threads cannot be started.*\n1600000\n$/);
});

test("the browser's build reads through a store", async () => {
  const browser = await import("../../../dist/browser/index.js");
  const table = await browser.openTable(ROOT, { storage: new MemoryStorage(largeTable()) });
  expect(await table.scan({ where: "id < 3", threads: 1 }).count()).toBe(120n);
  await expect(browser.openTable("demo/orders")).rejects.toThrow("no file system");
});

// The compiler is the oracle: what `schema --format ts` prints must be the type of the values that really come out.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { createTable, memoryStorage, openTable } from "../../../src/api/index.ts";
import { toFolder } from "../../support/stores.js";
import { EVERY_KIND, idsOf, inMemory, numbered, rowsOf } from "../../support/tables.js";

// Inside the package, where "lakekit" resolves to the built types.
mkdirSync(".cache", { recursive: true });
const folder = mkdtempSync(".cache/row-types-");
afterAll(() => rmSync(folder, { recursive: true }));

const SCHEMA = `id long not null, n int, f double, ok boolean, total decimal(9, 2), at timestamptz, u uuid, raw binary,
  "odd ""name"" */" string, address struct<zip int not null, city string>, tags list<string>, counts map<string, long>, v variant`;
const FULL = {
  id: 1n,
  n: 2,
  f: Number.NaN,
  ok: true,
  total: "1.50",
  at: "2026-01-01T00:00:00Z",
  u: "123e4567-e89b-12d3-a456-426614174000",
  raw: Uint8Array.of(1),
  'odd "name" */': "x",
  address: { zip: 1, city: "c" },
  tags: ["a", null],
  counts: new Map([["a", 1n]]),
  v: { any: [1] },
};

const PROGRAM = `
const table = await openTable<Row>("t");
for await (const row of table.scan({ select: ["id", "address.zip", "_pos"] }).rows()) {
  const known: [bigint, number | undefined, bigint] = [row.id, row.address?.zip, row._pos];
  // @ts-expect-error: it was not selected
  row.total;
}
for await (const row of table.scan().rows()) row satisfies Row;
for await (const row of table.changes({ select: ["n"] }).rows()) row satisfies { n: number | null; _change_type: string };
// @ts-expect-error: no such column
table.scan({ select: ["idd"] });
await table.append([{ id: 1 }, { id: 2n, total: "1.00" }]);
await table.append(table.scan());
// @ts-expect-error: id is required
await table.append([{ n: 1 }]);
// @ts-expect-error: n is a number
await table.append([{ id: 1n, n: "one" }]);
await table.upsert([{ n: 1 }], { key: ["n"] });
// @ts-expect-error: no such key
await table.upsert([{ id: 1n }], { key: "idd" });
// @ts-expect-error: ok is a boolean
await table.update({ where: "TRUE", set: { ok: 1 } });

const untyped: Table = await copyTable(table, "copy");
const [names, options]: [string[], ScanOptions] = [["any"], {}];
const scans: Scan[] = [untyped.scan({ select: names }), untyped.scan(options)];
for await (const row of untyped.scan({ select: ["a"] }).rows()) row.b;
await untyped.upsert([new Date(), { any: 1 }], { key: names, ifState: table.state });
const listings: RowStream[] = [untyped.files(), untyped.history(), untyped.changes({})];
`;

function literalOf(value) {
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "number") return String(value);
  if (value instanceof Uint8Array) return "new Uint8Array()";
  if (value instanceof Map) return `new Map(${value.size > 0 ? literalOf([...value]) : ""})`;
  if (Array.isArray(value)) return `[${value.map(literalOf)}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${literalOf(item)}`)}}`;
}

test("the printed type, and those of the listings, fit the rows and refuse a wrong program", async () => {
  const place = toFolder([]);
  const table = await createTable(join(place, "t"), { schema: SCHEMA, formatVersion: 3, from: [FULL, { id: 2 }] });
  const delta = await createTable(join(place, "d"), { from: [{ id: 1 }], tableFormat: "delta" });
  const printed = join(folder, "row.ts");
  const command = spawnSync(process.execPath, ["bin/lakekit.js", "schema", table.location, "-o", printed]);
  expect(command.stderr.toString()).toBe("");
  expect(readFileSync(printed, "utf8")).toContain("  id: bigint;\n  n: number | null;\n");
  const streams = [
    ["Row", table.scan()],
    ["AsJson<Row>", { rows: () => table.scan().rows({ json: true }) }],
    ["Row & ChangeColumns", table.changes({ from: "start" })],
    ["FieldRow", table.fields()],
    ["HistoryRow", table.history()],
    ["HistoryRow", delta.history()],
    ["FileRow", table.files()],
    ["ColumnStatsRow", table.columnStats()],
    ["PartitionStatsRow", table.partitionStats()],
  ];
  const lines = [
    'import { copyTable, openTable } from "lakekit";',
    'import type { AsJson, ChangeColumns, ColumnStatsRow, FieldRow, FileRow, HistoryRow, PartitionStatsRow } from "lakekit";',
    'import type { RowStream, Scan, ScanOptions, Table } from "lakekit";',
    'import type { Row } from "./row.js";',
  ];
  for (const [type, stream] of streams) lines.push(`(${literalOf(await rowsOf(stream))}) satisfies (${type})[];`);
  writeFileSync(join(folder, "program.ts"), lines.join("\n") + PROGRAM);
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2022 --types node";
  const tsc = ["node_modules/typescript/bin/tsc", ...flags.split(" "), join(folder, "program.ts")];
  const { stdout, status } = spawnSync(process.execPath, tsc, { encoding: "utf8" });
  expect([stdout, status]).toEqual(["", 0]);
});

test.each(EVERY_KIND)("%s: one `state` opens, guards and rolls back", async (_, options) => {
  const { table, open, storage } = await inMemory(options, numbered(0, 2));
  const { state } = table;
  expect((await table.append(numbered(2, 3), { ifState: state })).state).toBe(table.state);
  expect(table.state).not.toBe(state);
  for (const spelled of [state, String(state)])
    expect(await idsOf(await open(storage, { state: spelled }))).toEqual([0, 1]);
  await table.alter({ rollback: state });
  expect(await idsOf(table)).toEqual([0, 1]);
  await expect(openTable("t", { state, version: 1 })).rejects.toThrow("only one of");
});

test("the list of fields calls a variant by its name", async () => {
  const schema = "v variant, s struct<inner: variant>";
  const table = await createTable("t", { storage: memoryStorage(), formatVersion: 3, schema });
  const types = (await rowsOf(table.fields())).map(({ type }) => type);
  expect(types).toEqual(["variant", "struct", "variant"]);
});

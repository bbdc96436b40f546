import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { copyTable, createTable, openCatalog, openTable, readInput } from "../../../src/api/index.ts";
import { scanToFolder } from "../../../src/cluster/scan-to-folder.ts";
import { collect, toFolder } from "../../support/stores.js";

afterEach(() => vi.restoreAllMocks());

const newPath = (name = "t") => join(toFolder([]), name);
const csv = () => readInput(Buffer.from("id;price\n1;2,50\n2;3,75\n"), { format: "csv" });

async function withoutHint() {
  const { location } = await createTable(newPath(), { from: [{ id: 1, kind: "a" }], partitionBy: "bucket(4, id)" });
  rmSync(join(location, "metadata/version-hint.text"));
  return location;
}

const quietly = async () => openTable(await withoutHint(), { onWarning() {} });
const WARNINGS = {
  openTable: [/version-hint/, async (options) => openTable(await withoutHint(), options)],
  createTable: [/decimal mark/, (options) => createTable(newPath(), { from: csv(), ...options })],
  "createTable in a catalog": [
    /decimal mark/,
    (options) => createTable("db.t", { catalog: newPath(), from: csv(), ...options }),
  ],
  append: [
    /decimal mark/,
    async (options) => (await createTable(newPath(), { schema: "id int, price double" })).append(csv(), options),
  ],
  copyTable: [
    /not partitioned/,
    async (options) => copyTable(await quietly(), newPath(), { tableFormat: "delta", ...options }),
  ],
  openCatalog: [
    /cabundle/,
    (options) => {
      vi.stubEnv("NODE_EXTRA_CA_CERTS", "");
      return openCatalog({ type: "hadoop", warehouse: newPath(), "ssl.cabundle": "ca.pem" }, options);
    },
  ],
  scanToFolder: [/version-hint/, async (options) => scanToFolder(await withoutHint(), newPath("out"), options)],
};

test.each(Object.entries(WARNINGS))("%s warns its handler, or else the process", async (_, [message, run]) => {
  const emitted = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const onWarning = vi.fn();
  await run({ onWarning });
  expect(onWarning).toHaveBeenCalledWith(expect.stringMatching(message));
  expect(emitted).not.toHaveBeenCalled();
  await run({});
  expect(emitted).toHaveBeenCalledWith(expect.stringMatching(message), "LakekitWarning");
});

test("an option that a method does not act on is an error", async () => {
  const table = await createTable(newPath(), { from: [{ id: 1 }] });
  const catalog = await openCatalog(newPath());
  const calls = [
    ["jsno", () => table.scan().rows({ jsno: true })],
    ["escapeFormula", () => collect(table.scan().encode("csv", { escapeFormula: true }))],
    ["where", () => table.scan().count({ where: "id = 2" })],
    ["limit", () => table.scan().toArrow({ limit: 0 })],
    ["largeLists", () => table.scan().schema({ largeLists: true })],
    ["where", () => table.scan().explain({ where: "id = 2" })],
    ["limit", () => table.files({ limit: 1 })],
    ["limit", () => table.columnStats({ limit: 1 })],
    ["select", () => table.partitionStats({ select: ["id"] })],
    ["limit", () => table.history({ limit: 1 })],
    ["select", () => table.fields({ select: ["id"] })],
    ["version", () => table.info({ version: 0 })],
    ["version", () => table.refresh({ version: 0 })],
    ["deep", () => catalog.tables("db", { deep: false })],
    ["deep", () => catalog.namespaces("db", { deep: false })],
  ];
  for (const [name, call] of calls)
    await expect(async () => call()).rejects.toMatchObject({
      code: "invalid-argument",
      reason: expect.stringContaining(`unknown option ${name};`),
    });
  expect(() => table.scan("id = 2")).toThrow("the options must be an object");
  await expect(openTable(table.location, null)).rejects.toMatchObject({ code: "invalid-argument" });
});

import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { createTable, LakeError, memoryStorage, openTable } from "../../../src/api/index.ts";
import { scanToFolder } from "../../../src/cluster/scan-to-folder.ts";
import { DeltaTable } from "../../support/delta.js";
import { IcebergTable } from "../../support/iceberg.js";
import { ID, parquet } from "../../support/parquet.js";
import { idsOf, MemoryStorage, openInMemory, ROOT, toFolder } from "../../support/stores.js";
import { numbered, onDisk } from "../../support/tables.js";

const HINT = "metadata/version-hint.text";
const ofCatalog = { code: "unsupported", message: expect.stringContaining("--catalog") };
const guessing = { guessVersion: true, onWarning() {} };

/** Each is `stem: [ids, time, ...ancestors]`, for a metadata file whose table has the ids from 1 to `ids`. */
function folderOf(versions, hint) {
  const table = new IcebergTable([ID]);
  for (const id of [1, 2, 3]) table.append([{ id }]);
  const files = new Map([...table.files].filter(([name]) => !/\.metadata\.json|hint/.test(name)));
  for (const [stem, [ids, time, ...ancestors]] of Object.entries(versions)) {
    const log = JSON.stringify(ancestors.map((name) => ({ "metadata-file": `x/${name}.metadata.json` })));
    const text = table.files.get(`metadata/v${ids + 1}.metadata.json`);
    files.set(`metadata/${stem}.metadata.json`, text.replace("{", `{"last-updated-ms":${time},"metadata-log":${log},`));
  }
  if (hint) files.set(HINT, hint);
  return files;
}

/** A store whose calls count as slow, so that long histories are probed. */
function remote(files) {
  const storage = new MemoryStorage(files);
  storage.readPart = async (location, { offset, length }) => {
    const status = await storage.stat(location);
    return status && { status, bytes: await storage.read(location, offset, length) };
  };
  return storage;
}

describe.each([
  ["locally", (files) => new MemoryStorage(files)],
  ["remotely", remote],
])("an Iceberg folder, %s,", (_, storageOf) => {
  const open = (files, options) => openTable(ROOT, { storage: storageOf(files), ...options });

  test.each([
    ["no hint", { "00000-a": [1, 1], "00001-b": [2, 2, "00000-a"] }, undefined, "00001-b"],
    ["a hint that names nothing", { "00001-b": [2, 2] }, "gone", "00001-b"],
    ["a file after the one that its hint names", { "00000-a": [1, 1], "00001-b": [2, 1] }, "00000-a", "00001-b"],
    ["a file after its hint's number", { "00003-a": [1, 1], "00007-b": [2, 1] }, "3", "00007-b"],
    ["a file after a hint far into its history", { "00400-a": [1, 1], "00401-b": [2, 1] }, "00400-a", "00401-b"],
    ["a catalog that has taken it over", { v2: [1, 1], "00000-b": [2, 1, "v2"] }, "2", "00000-b"],
    ["a rival of the same age", { v9: [1, 1], "00009-b": [2, 1] }, undefined, "00009-b"],
    ["a takeover after a long history", { v400: [1, 1], "00000-b": [2, 1, "v400"] }, "400", "00000-b"],
    ["a takeover, with the ancestor forgotten and no hint", { v900: [1, 1], "00200-b": [2, 5] }, undefined, "00200-b"],
  ])("with %s is read only on request", async (_, versions, hint, newest) => {
    const files = folderOf(versions, hint);
    const file = `${ROOT}/metadata/${newest}.metadata.json`;
    await expect(open(files)).rejects.toMatchObject(ofCatalog);
    await expect(open(files)).rejects.toThrow(file);
    expect(await idsOf(openTable(file, { storage: storageOf(files) }))).toEqual([1, 2]);
    const onWarning = vi.fn();
    const table = await open(files, { guessVersion: true, onWarning });
    expect(onWarning).toHaveBeenCalledWith(expect.stringContaining(newest));
    await table.refresh();
    expect(await idsOf(table)).toEqual([1, 2]);
    await expect(table.clean()).rejects.toMatchObject({ code: "unsupported" });
  });

  test("whose hint is a dropped table's is refused", async () => {
    const files = folderOf({ "00005-old": [3, 1], "00000-new": [1, 2] }, "00005-old");
    await expect(open(files)).rejects.toMatchObject(ofCatalog);
  });

  test.each([
    ["names the catalog's last file", { "00000-a": [1, 1], "00001-b": [2, 2, "00000-a"] }, "00001-b"],
    ["gives that file's number", { "00000-a": [1, 1], "00001-b": [2, 2] }, "1"],
    ["names a copy of that file", { "00000-a": [1, 1], "00001-b": [2, 2], v1: [2, 2] }, "1"],
    ["lags, after the table has left its catalog", { "00009-a": [1, 1], v1: [1, 1], v2: [2, 2] }, "1"],
  ])("whose hint %s just reads", async (_, versions, hint) => {
    expect(await idsOf(open(folderOf(versions, hint)))).toEqual([1, 2]);
  });

  test("is not guessed at between rivals", async () => {
    await expect(open(folderOf({ "00001-a": [1, 1], "00001-b": [2, 2] }), guessing)).rejects.toThrow(
      /00001-a.metadata.json and 00001-b.metadata.json/,
    );
    expect(await idsOf(open(folderOf({ "00001-a": [2, 1, "00001-b"], "00001-b": [1, 2] }), guessing))).toEqual([1, 2]);
  });
});

test("an open table notices that a catalog has taken it over", async () => {
  const { table, folder, metadataFile } = await onDisk({}, numbered(0, 1), numbered(1, 2));
  const later = readFileSync(metadataFile(), "utf8").replace(/("last-updated-ms":)/, "$12");
  writeFileSync(join(folder, "metadata/00000-catalog.metadata.json"), later);
  await expect(table.refresh()).rejects.toMatchObject(ofCatalog);
  await expect(table.append(numbered(2, 3))).rejects.toMatchObject(ofCatalog);
});

test("a job guesses only on request", async () => {
  const { folder, metadataFile } = await onDisk({}, numbered(0, 2));
  const later = readFileSync(metadataFile(), "utf8").replace(/("last-updated-ms":)/, "$12");
  writeFileSync(join(folder, "metadata/00000-catalog.metadata.json"), later);
  await expect(scanToFolder(folder, toFolder([]))).rejects.toMatchObject(ofCatalog);
  expect(await scanToFolder(folder, toFolder([]), guessing)).toMatchObject({ rows: 2n });
});

describe("a folder that holds both formats", () => {
  function both(configuration) {
    const delta = new DeltaTable(undefined, configuration);
    return new Map([...delta.commit(delta.ids([7])).files, ...new IcebergTable([ID]).append([{ id: 1 }]).files]);
  }

  test("needs a choice", async () => {
    for (const options of [{}, { version: 1 }, { asOf: "2100-01-01" }, { guessVersion: true }])
      await expect(openInMemory(both(), options)).rejects.toThrow(/both.*--table-format/);
    expect(await idsOf(openInMemory(both(), { tableFormat: "delta" }))).toEqual([7]);
    expect(await idsOf(openInMemory(both(), { tableFormat: "iceberg" }))).toEqual([1]);
  });

  test("is read as Delta under UniForm", async () => {
    const files = both({ "delta.universalFormat.enabledFormats": "hudi,iceberg" });
    expect(await idsOf(openInMemory(files))).toEqual([7]);
    expect(await idsOf(openInMemory(files, { version: 0 }))).toEqual([]);
  });
});

describe("a folder inside a table", () => {
  const inside = (table) => ({ code: "not-a-table", message: expect.stringContaining(`inside the table ${table},`) });
  const definition = { from: [1, 2].map((id) => ({ id, region: "eu" })), partitionBy: "region" };

  test.each(["iceberg", "delta"])("of %s is refused, unless its files are asked for", async (tableFormat) => {
    const table = await createTable(join(toFolder([]), "t"), { ...definition, tableFormat });
    const { file } = (await table.files().toArrow()).get(0);
    await table.delete({ where: "TRUE" });
    const link = join(toFolder([]), "link");
    symlinkSync(dirname(file), link);
    for (const folder of [dirname(file), link]) {
      await expect(openTable(folder)).rejects.toMatchObject(inside(table.location));
      await expect(scanToFolder(folder, toFolder([]))).rejects.toMatchObject(inside(table.location));
    }
    for (const folder of [dirname(file), table.location]) {
      const files = await openTable(folder, { tableFormat: "parquet" });
      await files.refresh();
      expect(await idsOf(files)).toEqual([1, 2]);
    }
    expect(await scanToFolder(dirname(file), toFolder([]), { tableFormat: "parquet" })).toMatchObject({ rows: 2n });
    expect(await idsOf(openTable(file))).toEqual([1, 2]);
  });

  const withFile = (name) =>
    toFolder([
      [name, "x"],
      ["a/b/0.parquet", parquet([ID], [{ id: 1 }])],
    ]);

  test.each([".hoodie/hoodie.properties", "_spark_metadata/0"])("with %s is refused", async (name) => {
    const folder = withFile(name);
    await expect(openTable(join(folder, "a/b"))).rejects.toMatchObject(inside(folder));
  });

  test("is not any folder beside one named metadata", async () => {
    expect(await idsOf(openTable(join(withFile("metadata/notes.metadata.json"), "a/b")))).toEqual([1]);
  });

  test("is looked for up to the bucket, as far as the store allows", async () => {
    const storage = memoryStorage();
    await createTable("mem://bucket", { ...definition, storage, tableFormat: "delta" });
    const failing = (error) => ({
      storage: {
        ...storage,
        list: (folder, ...rest) => (folder.includes("=") ? storage.list(folder, ...rest) : Promise.reject(error)),
      },
    });
    const folder = "mem://bucket/region=eu";
    await expect(openTable(folder, { storage })).rejects.toMatchObject(inside("mem://bucket"));
    expect(await idsOf(openTable(folder, failing(new LakeError("unauthorized", "denied"))))).toEqual([1, 2]);
    await expect(openTable(folder, failing(new LakeError("io", "busy", { retryable: true })))).rejects.toThrow("busy");
  });
});

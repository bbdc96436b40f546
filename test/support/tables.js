import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { createTable, memoryStorage, openTable } from "../../src/api/index.ts";
import { range, toFolder } from "./stores.js";

export const PLACE = "mem://lake/written";

/** The ways in which a table can remove rows, as options of `createTable`. */
export const KINDS = {
  "Iceberg v2": {},
  "Iceberg v3": { formatVersion: 3 },
  "Iceberg, copy-on-write": {
    properties: Object.fromEntries(
      ["delete", "update", "merge"].map((kind) => [`write.${kind}.mode`, "copy-on-write"]),
    ),
  },
  "Delta, with vectors": { tableFormat: "delta", properties: { "delta.enableDeletionVectors": true } },
  "Delta, without": { tableFormat: "delta" },
};
export const EVERY_KIND = Object.entries(KINDS);

export async function rowsOf(stream) {
  const rows = [];
  for await (const row of stream.rows()) rows.push(row);
  return rows;
}

export async function idsOf(table, options) {
  return (await rowsOf(table.scan({ select: ["id"], ...options }))).map(({ id }) => id).sort((a, b) => a - b);
}

export const numbered = (start, end) => range(start, end).map((id) => ({ id, note: `n${id}` }));
export const stateOf = (table) => table.snapshotId ?? table.version;

/** A table in memory with a commit for each group of rows. `open` gives another handle, on a store that may be wrapped. */
export async function inMemory(options, ...groups) {
  const storage = memoryStorage();
  const table = await createTable(PLACE, { schema: "id int not null, note string", storage, ...options });
  for (const rows of groups) await table.append(rows);
  return { table, storage, open: (other = storage, more = {}) => openTable(PLACE, { storage: other, ...more }) };
}

export async function onDisk(options, ...groups) {
  const folder = join(toFolder([]), "table");
  const table = await createTable(folder, { schema: "id int not null, note string", ...options });
  for (const rows of groups) await table.append(rows);
  const files = () =>
    readdirSync(folder, { recursive: true })
      .filter((name) => /\.\w+$/.test(name))
      .sort();
  const metadataFile = () =>
    join(folder, `metadata/v${readFileSync(join(folder, "metadata/version-hint.text"))}.metadata.json`);
  return { table, folder, files, metadataFile };
}

/** Passes each call that changes the store to `around(name, location, proceed)`. */
export function intercepted(storage, around) {
  const call =
    (name) =>
    (location, ...rest) =>
      storage[name](location, ...rest);
  const guarded =
    (name) =>
    (location, ...rest) =>
      around(name, location, () => storage[name](location, ...rest));
  return {
    stat: call("stat"),
    read: call("read"),
    list: call("list"),
    putIfAbsent: guarded("putIfAbsent"),
    delete: guarded("delete"),
    async create(location, options) {
      const writer = await storage.create(location, options);
      return {
        write: (chunk) => writer.write(chunk),
        abort: () => writer.abort(),
        close: () => around("close", location, () => writer.close()),
      };
    },
  };
}

/** Runs `rival` just before the first commit through this store. */
export function overtaken(storage, rival) {
  let isFirst = true;
  return intercepted(storage, async (name, _, proceed) => {
    if (name === "putIfAbsent" && isFirst) {
      isFirst = false;
      await rival();
    }
    return proceed();
  });
}

/** A store with a table that a release wrote at `mem://stored/NAME`. */
export async function storedTable(version, name) {
  const [storage, folder] = [memoryStorage(), `test/fixtures/stored/${version}/${name}`];
  for (const path of readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile()))
    await storage.putIfAbsent(
      `mem://stored/${name}/${path.replaceAll("\\", "/")}`,
      readFileSync(join(folder, path)),
      {},
    );
  return storage;
}

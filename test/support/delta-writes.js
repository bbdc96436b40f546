import { createTable, openTable } from "../../src/api/index.ts";
import { OpenTable } from "../../src/api/table.ts";
import { CheckedStorage } from "../../src/storage/checked-storage.ts";
import { memoryStorage } from "../../src/storage/memory-storage.ts";
import { logName } from "./delta.js";
import { ROOT } from "./stores.js";

/** An empty Delta table in memory, with ways to look into its log. Properties are named without `delta.`. */
export async function newDelta(schema, { partitionBy = "", storage = memoryStorage(), ...given } = {}) {
  const warnings = [];
  const context = { store: new CheckedStorage(storage), state: {}, warn: (message) => warnings.push(message) };
  const properties = Object.fromEntries(Object.entries(given).map(([name, value]) => [`delta.${name}`, value]));
  const table = await createTable(ROOT, {
    tableFormat: "delta",
    schema,
    partitionBy,
    properties,
    storage,
    onWarning: context.warn,
  });
  const text = async (version) => Buffer.from(await context.store.readAll(`${ROOT}/${logName(version)}`)).toString();
  return {
    table,
    storage,
    context,
    warnings,
    open: (options) => openTable(ROOT, { storage, ...options }),
    snapshot: () => OpenTable.targetOf(table).source.snapshot.refresh(context),
    async actions(kind, version = table.version) {
      return (await text(version))
        .trim()
        .split("\n")
        .flatMap((line) => JSON.parse(line)[kind] ?? []);
    },
    /** A commit by some other writer. */
    async commit(...actions) {
      await table.refresh();
      const lines = actions.map((action) => JSON.stringify(action)).join("\n");
      await storage.putIfAbsent(`${ROOT}/${logName(table.version + 1)}`, Buffer.from(lines), {});
      await table.refresh();
    },
  };
}

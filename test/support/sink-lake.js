import { join } from "node:path";
import { openTable } from "../../dist/index.js";
import { createSink } from "../../dist/sink/index.js";
import { scratchFolder } from "./sink.js";
import { collect } from "./stores.js";

/** A sink of JSON Lines into a table that it makes and evolves. */
export function lake(format = "iceberg", more = {}) {
  const folder = scratchFolder();
  const place =
    format === "delta"
      ? { "delta.warehouse": folder }
      : { "iceberg.catalog.type": "hadoop", "iceberg.catalog.warehouse": folder };
  const keys = { tables: "db.t", "tables.auto-create-enabled": true, "tables.evolve-schema-enabled": true, ...more };
  const config = {
    topics: "t",
    ...place,
    ...Object.fromEntries(
      Object.entries(keys).map(([key, value]) => [/^(tables|control)/.test(key) ? `${format}.${key}` : key, value]),
    ),
  };
  const path = join(folder, "db", "t");
  return {
    folder,
    path,
    config,
    rows: async () =>
      (await collect((await openTable(path)).scan().rows({ json: true }))).sort((left, right) => left.id - right.id),
    /** Each chunk is one batch. */
    async land(chunks, { keys: changed, ...options } = {}) {
      const logs = [];
      const lines = (chunk) =>
        Buffer.from(
          `${chunk.map((value) => (typeof value === "string" ? value : JSON.stringify(value))).join("\n")}\n`,
        );
      const input = (async function* () {
        for (const chunk of chunks) yield lines(chunk);
      })();
      return {
        ...(await (
          await createSink({ ...config, ...changed }, { input, onLog: (entry) => logs.push(entry), ...options })
        ).run()),
        logs,
      };
    },
  };
}

// `auto.evolve`: the columns that a batch's schemas need, added in one statement.
import { LakeError } from "../../api/index.ts";
import { mergeSchemas } from "../model/merge-schemas.ts";
import { badRecord } from "../model/record.ts";
import type { Schema, SchemaOf } from "../model/schema.ts";
import { newColumnOf } from "./column-type.ts";
import { quoteName } from "./connection.ts";
import { onCluster, quoteTable, type Server, type ServerColumn } from "./server.ts";
import type { TableName } from "./settings.ts";

const REFRESH_PAUSE_MS = 200;

export interface Additions {
  /** Each new column's definition, by name. */
  readonly columns: ReadonlyMap<string, string>;
  /** The schemas that cannot be given their columns, and why. */
  readonly refused: ReadonlyMap<Schema, unknown>;
}

/** `unwanted` has the columns that ClickHouse has refused to add, each with its reason. */
export function additionsFor(
  schemas: Iterable<SchemaOf<"struct">>,
  known: readonly ServerColumn[],
  { settings, context }: Server,
  unwanted: ReadonlyMap<string, unknown>,
): Additions {
  const names = new Set(known.map(({ name }) => name));
  const merged = new Map<string, Schema>();
  const refused = new Map<Schema, unknown>();
  for (const schema of schemas) {
    try {
      const fresh = schema.fields.filter(
        ({ name, schema: type }) => !names.has(name) && newColumnOf(type, name, settings.structsAsJson),
      );
      for (const { name } of fresh) if (unwanted.has(name)) throw unwanted.get(name);
      const total = names.size + merged.size + fresh.filter(({ name }) => !merged.has(name)).length;
      if (total > Math.max(context.maxColumns, names.size))
        throw badRecord(
          `its fields would give the table ${total} columns, above the lakekit.max.columns of ${context.maxColumns}`,
        );
      for (const { name, schema: type } of fresh) merged.set(name, mergeSchemas(merged.get(name) ?? type, type));
    } catch (error) {
      refused.set(schema, error);
    }
  }
  // ClickHouse takes `user` to exist once `user.id` does. It comes again, under another name.
  for (const name of merged.keys()) if (name.includes(".")) merged.delete(name.slice(0, name.indexOf(".")));
  return {
    columns: new Map(Array.from(merged, ([name, schema]) => [name, newColumnOf(schema, name, true)!])),
    refused,
  };
}

/** Alters the table, and gives its columns once `isShown` accepts them. */
export async function alterTable(
  server: Server,
  name: TableName,
  changes: readonly string[],
  isShown: (columns: readonly ServerColumn[]) => boolean,
): Promise<ServerColumn[]> {
  const { cluster, refreshRetries } = server.settings;
  await server.run(`ALTER TABLE ${quoteTable(name)}${onCluster(cluster)} ${changes.join(", ")}`, { alter_sync: "1" });
  for (let retries = 0; ; retries++) {
    const columns = await server.columnsOf(name);
    if (isShown(columns)) return columns;
    if (retries >= refreshRetries) {
      const reason = `${name.database}.${name.table} was altered, but does not show it after ${refreshRetries} retries (${changes.join(", ")})`;
      throw new LakeError(
        "schema-mismatch",
        `${reason}; raise auto.evolve.ddl.refresh.retries, or on a cluster set clusterName`,
      );
    }
    await new Promise((resolve) => setTimeout(resolve, REFRESH_PAUSE_MS));
  }
}

export function addColumns(server: Server, name: TableName, columns: Additions["columns"]): Promise<ServerColumn[]> {
  const changes = Array.from(
    columns,
    ([column, definition]) => `ADD COLUMN IF NOT EXISTS ${quoteName(column)} ${definition}`,
  );
  return alterTable(server, name, changes, (now) =>
    [...columns.keys()].every((column) => now.some((found) => found.name === column)),
  );
}

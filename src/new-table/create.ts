import { platform } from "#platform";
import type { Field } from "../core/field.ts";
import { LakeError, unsupported } from "../core/lake-error.ts";
import { isObject } from "../core/shape.ts";
import { LOG_FOLDER } from "../delta/open-delta.ts";
import { parseSchemaText } from "../expr/parse-schema.ts";
import { isMetadataFile } from "../iceberg/find-metadata.ts";
import { defineTable, draftIceberg } from "../iceberg/write/draft-iceberg.ts";
import type { Input } from "../input/input.ts";
import { fieldsOfSchema, toInput } from "../input/to-input.ts";
import { createInCatalog } from "../open-catalog.ts";
import { joinPath } from "../storage/location.ts";
import { memoryStorage } from "../storage/memory-storage.ts";
import { resolveLocation } from "../storage/open-storage.ts";
import { unlessDenied } from "../storage/probe.ts";
import { warnOfUnknownKeys } from "../storage/settings.ts";
import { Store } from "../storage/store.ts";
import { TABLE_FILE } from "../table/maintain/table-folder.ts";
import { invalidArgument, resourcesFor } from "../table/scan-options.ts";
import { OpenTable } from "../table/table.ts";
import { append } from "../table/write/append.ts";
import { toNewField } from "../table/write/new-fields.ts";
import { alreadyExists } from "../table/write/retry.ts";
import type { DraftTable, TableDefinition } from "../table/write/table-writer.ts";
import type { WriteTarget } from "../table/write/transaction.ts";
import { checkWriteOptions, type WriteOptions } from "../table/write/write-options.ts";
import { type CreateOptions, NEW_TABLE_OPTIONS } from "./create-options.ts";

const DRAFTS: Record<"iceberg" | "delta", () => Promise<DraftTable>> = {
  iceberg: async () => draftIceberg,
  delta: async () => (await import("../delta/write/draft-delta.ts")).draftDelta,
};

function declaredFields({ schema }: CreateOptions): readonly Field[] | undefined {
  if (schema === undefined) return undefined;
  if (typeof schema === "string") return parseSchemaText(schema);
  if (!Array.isArray(schema?.fields))
    throw invalidArgument("the schema is an Arrow schema, or text such as id long, name string");
  return fieldsOfSchema(schema);
}

function propertiesOf({ properties = {} }: CreateOptions): Map<string, string> {
  if (
    !isObject(properties) ||
    !Object.values(properties).every((value) => ["string", "number", "boolean"].includes(typeof value))
  )
    throw invalidArgument("properties must be an object of strings, numbers and booleans");
  return new Map(Object.entries(properties).map(([name, value]) => [name, String(value)]));
}

async function definitionOf(
  options: CreateOptions,
  input: Input | undefined,
  known: readonly Field[] | undefined,
): Promise<TableDefinition> {
  const { partitionBy = "", formatVersion, signal, onWarning = platform.warn } = options;
  const declared = known ?? declaredFields(options);
  const { threads } = await resourcesFor({ threads: options.threads });
  const fields = declared ?? (await input?.describe([], { signal, threads, onWarning }));
  if (!fields) throw invalidArgument("a new table needs a schema, or rows to take one from");
  return {
    fields: (rules) => fields.map((field) => toNewField(field, rules, !declared)),
    partitionBy: [partitionBy].flat().join(", "),
    formatVersion,
    properties: propertiesOf(options),
  };
}

async function checkVacant(store: Store, path: string): Promise<void> {
  const [file, log, metadata] = await Promise.all([
    unlessDenied(store.find(path)),
    store.list(joinPath(path, LOG_FOLDER)),
    store.list(joinPath(path, "metadata")),
  ]);
  if (file) throw new LakeError("already-exists", "this is a file, and a table needs a folder", { file: path });
  if (log.some(({ name }) => /^\d/.test(name)) || metadata.some(({ name }) => isMetadataFile(name)))
    throw alreadyExists(path);
}

/** A table that its first write makes. */
export async function draftTable(
  location: string | URL,
  options: CreateOptions & Pick<TableDefinition, "id">,
  fields?: readonly Field[],
  input?: Input,
): Promise<OpenTable> {
  const { tableFormat = "iceberg", catalog, storageOptions, signal, onWarning = platform.warn } = options;
  if (!Object.hasOwn(DRAFTS, tableFormat))
    throw invalidArgument(`the table format must be iceberg or delta, not ${tableFormat}`);
  warnOfUnknownKeys(storageOptions, onWarning);
  // A catalog chooses the place, so a dry run has none.
  const { storage, path } = resolveLocation(location, catalog === undefined ? options.storage : memoryStorage(), {
    properties: storageOptions,
  });
  const context = { store: new Store(storage, signal), state: {}, warn: onWarning };
  await checkVacant(context.store, path);
  const definition = { ...(await definitionOf(options, input, fields)), id: options.id };
  return new OpenTable(path, (await DRAFTS[tableFormat]())(path, definition, context), context);
}

/** To `clean`, they would look like the files of a failed write. */
async function warnOfOtherFiles({ context: { store, warn }, location }: WriteTarget): Promise<void> {
  const entries = (await unlessDenied(store.list(location))) ?? [];
  const other = entries.find(({ name, folder }) => (folder ? !/^[._]/.test(name) : TABLE_FILE.test(name)));
  if (other)
    warn(
      `the folder already holds ${other.name}, which is no part of the new table; \`clean\` deletes any Parquet, ORC and Avro files there that the table does not use`,
    );
}

/** `fields` are taken as declared, in place of a schema. */
export async function create(
  location: string | URL,
  options: CreateOptions,
  fields?: readonly Field[],
): Promise<OpenTable> {
  checkWriteOptions(options, [...NEW_TABLE_OPTIONS, "schema", "from", "schemaOnly"]);
  if ((options as WriteOptions).ifState !== undefined) throw invalidArgument("a new table has no state for ifState");
  const {
    tableFormat = "iceberg",
    catalog,
    storage,
    storageOptions,
    from,
    schemaOnly,
    dryRun,
    threads,
    memory,
    signal,
    onProgress,
    onWarning,
  } = options;
  if (catalog !== undefined && tableFormat !== "iceberg")
    throw unsupported("only Iceberg tables can be made in a catalog; make a Delta table by its path");
  const input = from === undefined ? undefined : toInput(from);
  const table =
    catalog === undefined || dryRun
      ? await draftTable(location, options, fields, input)
      : ((await createInCatalog(String(location), defineTable(await definitionOf(options, input, fields)), {
          catalog,
          storage,
          storageOptions,
          signal,
          onWarning,
        })) as OpenTable);
  if (catalog === undefined) await warnOfOtherFiles(OpenTable.targetOf(table));
  await append(OpenTable.targetOf(table), input && !schemaOnly ? input : toInput([]), {
    dryRun,
    threads,
    memory,
    signal,
    onProgress,
    onWarning,
  });
  return table;
}

// A new table is a draft until its first commit, which makes it together with its rows.

import { platform } from "#platform";
import type { Field } from "../../base/field.ts";
import { hasCode, unsupported } from "../../base/lake-error.ts";
import { isObject } from "../../base/shape.ts";
import { resourcesFor } from "../../engine/scheduler/resources.ts";
import { parseSchemaText } from "../../expr/parse-schema.ts";
import { defineTable, draftIceberg } from "../../formats/iceberg/write/draft-iceberg.ts";
import type { Input } from "../../rows/in/input.ts";
import { fieldsOfSchema, toInput } from "../../rows/in/to-input.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import { isInside, joinPath } from "../../storage/location.ts";
import { memoryStorage } from "../../storage/memory-storage.ts";
import { resolveLocation } from "../../storage/open-storage.ts";
import { unlessDenied } from "../../storage/probe.ts";
import { checkStorageOptions } from "../../storage/storage-keys.ts";
import type { DraftTable, TableDefinition } from "../../table/format.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import { append } from "../../table/write/append.ts";
import { unchanged } from "../../table/write/commit-loop.ts";
import { toNewField } from "../../table/write/new-fields.ts";
import { checkWriteOptions, type WriteOptions, type WriteResult } from "../../table/write/write-options.ts";
import { createInCatalog } from "../open-catalog.ts";
import { openTable } from "../open-table.ts";
import { OpenTable } from "../table.ts";
import { type CreateOptions, NEW_TABLE_OPTIONS } from "./create-options.ts";
import { checkNoDataFiles, checkNoTable, holdsTable } from "./vacancy.ts";

const DRAFTS: Record<"iceberg" | "delta", () => Promise<DraftTable>> = {
  iceberg: async () => draftIceberg,
  delta: async () => (await import("../../formats/delta/write/draft-delta.ts")).draftDelta,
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
  place: string,
): Promise<TableDefinition> {
  const { partitionBy = "", formatVersion, signal, onWarning = platform.warn } = options;
  const declared = known ?? declaredFields(options);
  if (options.addFiles !== undefined && !declared) {
    const { defineForeign, listForeign } = await import("../files/foreign-files.ts");
    const { storage, path } = resolveLocation([options.addFiles].flat()[0]!, options.storage, {
      properties: options.storageOptions,
    });
    const context = { store: new CheckedStorage(storage, signal), state: {}, warn: onWarning };
    const files = await listForeign(options.addFiles, options.catalog === undefined ? place : path, {
      ...context,
      warn() {},
    });
    const found = await defineForeign(files, path, options.tableFormat ?? "iceberg", context);
    return {
      ...found,
      partitionBy: [options.partitionBy ?? found.partitionBy].flat().join(", "),
      formatVersion,
      properties: propertiesOf(options),
    };
  }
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
  checkStorageOptions(options, onWarning);
  // A catalog chooses the place, so a dry run has none.
  const { storage, path } = resolveLocation(location, catalog === undefined ? options.storage : memoryStorage(), {
    properties: storageOptions,
  });
  const context = { store: new CheckedStorage(storage, signal), state: {}, warn: onWarning };
  await checkNoTable(context.store, path);
  const definition = { ...(await definitionOf(options, input, fields, path)), id: options.id };
  return new OpenTable(path, (await DRAFTS[tableFormat]())(path, definition), context);
}

interface Created {
  readonly table: OpenTable;
  readonly result: WriteResult;
}

/** `fields` are taken as declared, in place of a schema. With `txn`, a table that this very write has made is no error. */
export async function create(
  location: string | URL,
  options: CreateOptions,
  fields?: readonly Field[],
): Promise<Created> {
  try {
    return await createNew(location, options, fields);
  } catch (error) {
    const { txn, catalog, storage, storageOptions, signal, onWarning } = options;
    if (!txn || !hasCode(error, "already-exists")) throw error;
    const opening = openTable(location, { catalog, storage, storageOptions, signal, onWarning });
    const table = (await opening.catch(() => Promise.reject(error))) as OpenTable;
    if (!((await table.txnVersion(txn.appId))! >= txn.version)) throw error;
    return { table, result: { ...unchanged(OpenTable.sourceOf(table).snapshot), alreadyApplied: true } };
  }
}

async function createNew(location: string | URL, options: CreateOptions, fields?: readonly Field[]): Promise<Created> {
  checkWriteOptions(options, [...NEW_TABLE_OPTIONS, "schema", "from", "addFiles", "schemaOnly", "once"]);
  if (options.addFiles !== undefined && (options.from ?? options.once ?? options.schemaOnly) !== undefined)
    throw invalidArgument("addFiles does not go with from, once or schemaOnly");
  if ((options as WriteOptions).ifState !== undefined) throw invalidArgument("a new table has no state for ifState");
  const {
    tableFormat = "iceberg",
    catalog,
    storage,
    storageOptions,
    from,
    schemaOnly,
    once,
    txn,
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
  const access = { storage, storageOptions, signal, onWarning };
  const { table, abandon } =
    catalog === undefined || dryRun
      ? { table: await draftTable(location, options, fields, input), abandon: undefined }
      : await createInCatalog(String(location), defineTable(await definitionOf(options, input, fields, "")), {
          catalog,
          ...access,
        });
  const target = OpenTable.targetOf(table);
  try {
    const { store } = target.context;
    const writing = { txn, dryRun, threads, memory, signal, onProgress, onWarning };
    const paths = [options.addFiles ?? []].flat();
    // Files that are added in place are kept by maintenance, and so are any others beside them.
    const isInPlace = paths.some((given) =>
      isInside(target.location, joinPath(resolveLocation(given, storage).path, "file")),
    );
    // A catalog may give out the folder of a table that was dropped or renamed, whose files `clean` knows to be foreign.
    if (!isInPlace && (catalog === undefined || !(await unlessDenied(holdsTable(store, target.location)))))
      await checkNoDataFiles(store, target.location);
    const rows = input && !schemaOnly ? input : toInput([]);
    const result = await (options.addFiles === undefined
      ? append(target, rows, { ...writing, once: once && !schemaOnly })
      : table.addFiles(paths, writing));
    return { table, result: { ...result, undo: undefined } };
  } catch (error) {
    if (!hasCode(error, "commit-unknown")) await abandon?.().catch(() => {});
    throw error;
  }
}

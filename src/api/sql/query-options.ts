import { platform } from "#platform";
import { checkOptionNames } from "../../base/option-names.ts";
import { isObject } from "../../base/shape.ts";
import type { CatalogChoice } from "../../catalogs/connect-catalog.ts";
import { type Piece, Sql } from "../../expr/sql.ts";
import type { InputOptions } from "../../rows/in/input-options.ts";
import type { WriteData } from "../../rows/in/to-input.ts";
import type { Storage } from "../../storage/storage.ts";
import type { StorageProperties } from "../../storage/storage-config.ts";
import type { Source } from "../../table/format.ts";
import { checkScanOptions, invalidArgument, RESOURCE_OPTIONS, type ScanOptions } from "../../table/scan-options.ts";
import type { WriteOptions, WriteResult } from "../../table/write/write-options.ts";
import { OpenTable, type Table } from "../table.ts";

/** An open table; the location of a table, or of a file, folder or glob; or any rows that a table could be given. */
export type QuerySource = Pick<Table, "format" | "location" | "rowType"> | string | URL | WriteData;

/** What a query can reach, and what it may use. */
export interface QueryOptions
  extends Pick<ScanOptions, "largeLists" | "batchSize" | "threads" | "cache" | "signal" | "onProgress" | "onWarning"> {
  /** By the names that the query uses. Only those that it does use are opened. */
  tables?: Readonly<Record<string, QuerySource>> | undefined;
  /** Where a name such as `sales.orders` is looked up. */
  catalog?: CatalogChoice | undefined;
  /** Lets `read('…')` open any location that this process can. Leave it off for text that others write. */
  allowPaths?: boolean | undefined;
  /** How to read CSV and JSON Lines at a location, where the files do not make that clear. */
  input?: Omit<InputOptions, "storage" | "storageOptions" | "name"> | undefined;
  /** For locations, as in `openTable`. */
  storage?: Storage | undefined;
  storageOptions?: StorageProperties | undefined;
  /** Bytes for groups, joins and sorts, beyond which they spill to temporary files. By default, an eighth of the process's limit. */
  memory?: number | undefined;
}

/** What a statement can reach, and the options of any other write. */
export interface ExecuteOptions extends Pick<QueryOptions, (typeof ACCESS_OPTIONS)[number]>, WriteOptions {
  /** The Iceberg branch to write to, of a table that is named by its location or in a catalog. */
  branch?: string | undefined;
}

/** What a statement did. */
export interface ExecuteResult extends WriteResult {
  /** The location of the table that it wrote, or its name in the catalog. */
  readonly table: string;
}

export const ACCESS_OPTIONS = ["tables", "catalog", "allowPaths", "input", "storage", "storageOptions"] as const;

export type NamedSource = { readonly name: string } & (
  | { readonly pinned: Source; readonly table: OpenTable }
  | { readonly value: unknown }
);

export interface QueryParts {
  readonly pieces: readonly Piece[];
  readonly named: readonly NamedSource[];
  readonly options: QueryOptions;
}

/** Checks a query's arguments. An open table is pinned to the state that it has now, as by a scan. */
export function queryParts(text: string | Sql, given: QueryOptions): QueryParts {
  platform.checkRuntime();
  checkOptionNames(given, [...ACCESS_OPTIONS, "largeLists", ...RESOURCE_OPTIONS]);
  const { tables = {}, catalog: _, allowPaths, input, storage, storageOptions, ...resources } = given;
  checkScanOptions(resources);
  if (typeof text !== "string" && !(text instanceof Sql))
    throw invalidArgument("a query is a string or an sql`...` template");
  if (!isObject(tables) || tables instanceof Map)
    throw invalidArgument("tables is an object, with a property for each name");
  if (![undefined, true, false].includes(allowPaths)) throw invalidArgument("allowPaths is true or false");
  const named = Object.entries(tables).map(
    ([name, value]): NamedSource =>
      value instanceof OpenTable ? { name, pinned: OpenTable.sourceOf(value), table: value } : { name, value },
  );
  return { pieces: typeof text === "string" ? [text] : text.pieces, named, options: { ...given } };
}

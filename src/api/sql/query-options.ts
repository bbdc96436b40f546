import type { CatalogChoice } from "../../catalogs/connect-catalog.ts";
import type { InputOptions } from "../../rows/in/input-options.ts";
import type { WriteData } from "../../rows/in/to-input.ts";
import type { Storage } from "../../storage/storage.ts";
import type { StorageProperties } from "../../storage/storage-config.ts";
import type { Source } from "../../table/format.ts";
import type { ScanOptions } from "../../table/scan-options.ts";
import type { Table } from "../../table/table.ts";

/** An open table; the location of a table, or of a file, folder or glob; or any rows that a table could be given. */
export type QuerySource = Pick<Table, "format" | "location" | "refresh"> | string | URL | WriteData;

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

export type NamedSource = { readonly name: string } & ({ readonly pinned: Source } | { readonly value: unknown });

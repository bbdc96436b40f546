import type { Table } from "../table/table.ts";
import type { CopyOptions, CreateOptions } from "./new-table/create-options.ts";

/** Makes a table, with its first rows if `from` gives any. By path, a failure leaves no table. */
export async function createTable(location: string | URL, options: CreateOptions): Promise<Table> {
  return (await import("./new-table/create.ts")).create(location, { ...options });
}

/** Streams a table's rows into a new one, which is partitioned like it as far as its format allows. */
export async function copyTable(source: Table, location: string | URL, options: CopyOptions = {}): Promise<Table> {
  return (await import("./new-table/copy.ts")).copy(source, location, options);
}

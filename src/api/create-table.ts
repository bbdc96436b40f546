import { platform } from "#platform";
import type { Row } from "../rows/out/object-reader.ts";
import type { CopyOptions, CreateOptions } from "./new-table/create-options.ts";
import type { Table } from "./table.ts";

/**
 * Makes a table, with its first rows if `from` gives any. By path, a failure leaves no table.
 *
 * @example
 * await createTable("lake/sales", { schema: "id long not null, at timestamptz", partitionBy: "day(at)" });
 */
export async function createTable<R extends object = Row>(
  location: string | URL,
  options: CreateOptions,
): Promise<Table<R>> {
  platform.checkRuntime();
  const { create } = await import("./new-table/create.ts");
  return (await create(location, { ...options })).table as Table as Table<R>;
}

/**
 * Streams a table's rows into a new one, which is partitioned like it as far as its format allows.
 *
 * @example
 * await copyTable(await openTable("lake/sales"), "lake/sales-delta", { tableFormat: "delta" });
 */
export async function copyTable<R extends object>(
  source: Table<R>,
  location: string | URL,
  options: CopyOptions = {},
): Promise<Table> {
  return (await import("./new-table/copy.ts")).copy(source as Table, location, options);
}

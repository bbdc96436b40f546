import { platform } from "#platform";
import { checkOptionNames } from "../base/option-names.ts";
import type { Catalog } from "../catalogs/catalog.ts";
import type { CatalogChoice, CatalogOptions, CatalogProperties } from "../catalogs/connect-catalog.ts";
import type { NewTable } from "../formats/iceberg/metadata-source.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import { OpenTable } from "./table.ts";

export type { DropOptions, DropResult } from "../catalogs/drop-table.ts";
export type { Catalog, CatalogChoice, CatalogOptions, CatalogProperties };

/**
 * Opens a catalog by its configured name, its URL or its properties; with none of them, the default one.
 *
 * @example
 * const catalog = await openCatalog("prod");
 * const orders = await openTable("sales.orders", { catalog });
 */
export async function openCatalog(
  catalog?: string | URL | CatalogProperties,
  options: CatalogOptions = {},
): Promise<Catalog> {
  platform.checkRuntime();
  checkOptionNames(options, ["properties", "storage", "storageOptions", "signal", "onWarning"]);
  return (await import("../catalogs/connect-catalog.ts")).resolveCatalog(catalog, options);
}

/**
 * A table that its first commit makes, or else one to `abandon` if that fails. Makes the namespace, if it is missing.
 * Throws `already-exists` if the name is taken.
 */
export async function createInCatalog(
  name: string,
  table: NewTable,
  {
    catalog,
    storage: own,
    storageOptions,
    signal,
    onWarning = platform.warn,
  }: CatalogOptions & { catalog: CatalogChoice },
): Promise<{ table: OpenTable; abandon: (() => Promise<void>) | undefined }> {
  const { resolveCatalog } = await import("../catalogs/connect-catalog.ts");
  const access = { storage: own, storageOptions, signal };
  const opened = await resolveCatalog(catalog, { ...access, onWarning });
  const { location, storage, open, abandon } = await opened.create(name, table, access);
  const context = { store: new CheckedStorage(storage, signal), state: {}, warn: onWarning };
  return { table: new OpenTable(location, await open(context), context), abandon };
}

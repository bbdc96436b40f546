import { LakeError, unsupported } from "../base/lake-error.ts";
import { prefetch } from "../base/prefetch.ts";
import { findMetadata, isMetadataFile, listMetadata } from "../formats/iceberg/find-metadata.ts";
import { readMetadata } from "../formats/iceberg/metadata.ts";
import type { NewTable } from "../formats/iceberg/metadata-source.ts";
import { openIceberg } from "../formats/iceberg/open-iceberg.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import { isInside, joinPath } from "../storage/location.ts";
import { resolveLocation } from "../storage/open-storage.ts";
import type { FolderEntry } from "../storage/storage.ts";
import { invalidArgument } from "../table/scan-options.ts";
import type { Access, Backend, DropPlan, FoundTable } from "./backend.ts";
import { type CatalogSettings, required } from "./settings.ts";
import { formatName, type Name } from "./table-name.ts";
import { layOver, storeSettings } from "./table-storage.ts";

const REQUESTS_AHEAD = 16;

function holdsTable(entries: readonly FolderEntry[]): boolean {
  return entries.some(({ name }) => isMetadataFile(name));
}

/** Iceberg's Hadoop catalog: a folder for each namespace under the warehouse, and one for each table in those. */
export class FolderCatalog implements Backend {
  readonly kind = "a Hadoop catalog";
  readonly #warehouse: string;
  readonly #settings: CatalogSettings;

  constructor(settings: CatalogSettings) {
    this.#warehouse = required(settings, "warehouse");
    this.#settings = storeSettings(settings);
  }

  namespaces(parent: Name, access: Access): Promise<string[]> {
    return this.#folders(parent, access, false);
  }

  tables(namespace: Name, access: Access): Promise<string[]> {
    return this.#folders(namespace, access, true);
  }

  async find(name: Name, access: Access): Promise<FoundTable> {
    const { location, store } = this.#place(name, access);
    const entries = await listMetadata(store, joinPath(location, "metadata"));
    if (!holdsTable(entries)) throw this.#noTable(name, location);
    return {
      format: "iceberg",
      location,
      storage: store.storage,
      open: (context) => openIceberg(location, entries, context),
    };
  }

  async create(name: Name, table: NewTable, access: Access): Promise<FoundTable> {
    const { location, store } = this.#place(name, access);
    const { draftInFolder } = await import("../formats/iceberg/write/draft-iceberg.ts");
    const snapshot = await draftInFolder(location, table, { store, state: {}, warn() {} });
    return { format: "iceberg", location, storage: store.storage, open: async () => snapshot };
  }

  async planDrop(name: Name, purge: boolean, access: Access): Promise<DropPlan> {
    const { location, store } = this.#place(name, access);
    const folder = joinPath(location, "metadata");
    const entries = await store.list(folder);
    if (!holdsTable(entries)) throw this.#noTable(name, location);
    if (!purge) throw unsupported("a table in a Hadoop catalog is its files, so only a purge drops it", location);
    const metadata = await readMetadata(store, await findMetadata(folder, entries, { store, state: {}, warn() {} }));
    if (!isInside(metadata.location, metadata.file))
      throw unsupported(`the table was moved here from ${metadata.location}; remove its folder by hand`, location);
    const others = entries
      .filter(({ name }) => isMetadataFile(name) || name === "version-hint.text")
      .map(({ name }) => joinPath(folder, name))
      .filter((file) => file !== metadata.file);
    return {
      metadata,
      otherFiles: others,
      storage: store.storage,
      // The current file goes last, so that a failure on the way brings no older state back.
      async remove() {
        for await (const _ of prefetch(others, REQUESTS_AHEAD, (file) => store.delete(file)));
        await store.delete(metadata.file);
      },
    };
  }

  #noTable(name: Name, file: string): LakeError {
    return new LakeError("not-found", `the catalog has no table ${formatName(name)}`, { file });
  }

  #place(
    name: Name,
    { storage: own, storageOptions = {}, signal }: Access,
  ): { location: string; store: CheckedStorage } {
    const odd = name.find((level) => /^\.\.?$|[/\\\0]/.test(level));
    if (odd) throw invalidArgument(`the name "${odd}" cannot be that of a folder`);
    const properties = layOver(this.#settings, storageOptions, this.#warehouse);
    const { storage, path } = resolveLocation(this.#warehouse, own, { properties });
    return { location: name.reduce(joinPath, path), store: new CheckedStorage(storage, signal) };
  }

  async #folders(namespace: Name, access: Access, areTables: boolean): Promise<string[]> {
    const { location, store } = this.#place(namespace, access);
    const entries = await store.list(location);
    if (entries.length === 0 && namespace.length > 0)
      throw new LakeError("not-found", `the catalog has no namespace ${formatName(namespace)}`, { file: location });
    const folders = entries.filter(({ name, folder }) => folder && !/^[._]/.test(name));
    const checks = prefetch(folders, REQUESTS_AHEAD, async ({ name }) => {
      const isTable = holdsTable(await listMetadata(store, joinPath(location, `${name}/metadata`)));
      return isTable === areTables ? [name] : [];
    });
    const names: string[] = [];
    for await (const found of checks) names.push(...found);
    return names;
  }
}

// All that SQL, Hive and Glue catalogs have in common.

import { hasCode, LakeError, messageOf, unsupported } from "../../base/lake-error.ts";
import { LOG_FOLDER, openDelta } from "../../formats/delta/open-delta.ts";
import type { TableMetadata } from "../../formats/iceberg/metadata.ts";
import { readMetadata } from "../../formats/iceberg/metadata.ts";
import type { MetadataSource, NewTable, TableCommit } from "../../formats/iceberg/metadata-source.ts";
import { icebergSnapshot } from "../../formats/iceberg/open-iceberg.ts";
import { draftMetadata } from "../../formats/iceberg/write/draft-iceberg.ts";
import { nextMetadata } from "../../formats/iceberg/write/next-metadata.ts";
import { metadataFolderOf } from "../../formats/iceberg/write/table-properties.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import { baseName, isInside, joinPath, withoutFileScheme, withoutTrailingSlash } from "../../storage/location.ts";
import type { Storage } from "../../storage/storage.ts";
import type { OpenContext } from "../../table/format.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import { rereading } from "../../table/write/retry.ts";
import type { Access, Backend, DropPlan, FoundTable, NamespaceProperties, NamespaceStore } from "../backend.ts";
import { noNamespace, taken } from "../error-codes.ts";
import type { CatalogSettings } from "../settings.ts";
import type { Name } from "../table-name.ts";
import { formatName } from "../table-name.ts";
import type { Grant } from "../table-storage.ts";
import { tableStorage } from "../table-storage.ts";
import type { Pointer, PointerStore } from "./pointer-store.ts";

function nextFile(base: TableMetadata, properties: ReadonlyMap<string, string>, suffix: string): string {
  const number = base.isDraft ? 0 : Number(/^(\d+)-/.exec(baseName(base.file))?.[1] ?? -1) + 1;
  return joinPath(
    metadataFolderOf({ ...base, properties }),
    `${String(number).padStart(5, "0")}-${crypto.randomUUID()}${suffix}`,
  );
}

export class PointerCatalog implements Backend {
  readonly kind: string;
  readonly namespace: NamespaceStore;
  readonly #store: PointerStore;
  readonly #settings: CatalogSettings;

  constructor(store: PointerStore, settings: CatalogSettings) {
    this.kind = store.kind;
    this.namespace = store.namespace;
    this.#store = store;
    this.#settings = settings;
  }

  async namespaces(parent: Name, access: Access): Promise<string[]> {
    return this.#store.namespaces(parent, access);
  }

  async tables(namespace: Name, access: Access): Promise<string[]> {
    const names = await this.#store.tables(namespace, access);
    if (names.length === 0 && !(await this.namespace.get(namespace, access))) throw noNamespace(namespace);
    return names;
  }

  #storageOf(location: string, access: Access): Promise<Storage> {
    const none = async (): Promise<Grant[]> => [];
    return tableStorage({ location, given: this.#settings, first: none, renew: none }, access);
  }

  async #pointer(name: Name, access: Access): Promise<Pointer> {
    const pointer = await this.#store.get(name, access);
    if (!pointer) throw new LakeError("not-found", `the catalog has no table ${formatName(name)}`);
    return pointer;
  }

  async metadataFileOf(name: Name, access: Access): Promise<string> {
    const pointer = await this.#pointer(name, access);
    if ("metadataFile" in pointer) return pointer.metadataFile;
    throw unsupported(`${formatName(name)} is a Delta table, whose name only its own engine changes`);
  }

  async #read(file: string, access: Access): Promise<{ metadata: TableMetadata; storage: Storage }> {
    const storage = await this.#storageOf(file, access);
    return {
      metadata: { ...(await readMetadata(new CheckedStorage(storage, access.signal), file)), inCatalog: true },
      storage,
    };
  }

  /** A file that a commit has just replaced may already have been deleted as old. */
  #load(name: Name, store: CheckedStorage): Promise<TableMetadata> {
    return rereading(async () => ({
      ...(await readMetadata(store, await this.metadataFileOf(name, store))),
      inCatalog: true,
    }));
  }

  async #commit(
    name: Name,
    base: TableMetadata,
    { updates }: TableCommit,
    { store, warn }: OpenContext,
  ): Promise<TableMetadata> {
    const next = await nextMetadata(base, updates, (properties, suffix) => nextFile(base, properties, suffix));
    const [metadata, calm] = [{ ...next.metadata, inCatalog: true }, store.uncancelled()];
    await store.writeAll(metadata.file, next.bytes);
    try {
      await this.#store.swap(name, metadata, base.isDraft ? undefined : base.file, store);
    } catch (error) {
      // Only a repeat of the request may have been refused, so the file goes only once another is seen to follow the base.
      const now = hasCode(error, "conflict") ? await this.#load(name, calm).catch(() => {}) : undefined;
      const files = now ? [...now.previousFiles, now.file] : [];
      const isLost =
        now && !files.includes(metadata.file) && (base.isDraft ? now.uuid !== base.uuid : files.includes(base.file));
      if (isLost) await calm.delete(metadata.file).catch(() => {});
      throw error;
    }
    for (const file of next.outdated.filter((old) => isInside(base.location, old)))
      await calm
        .delete(file)
        .catch((error: unknown) => warn(`an old metadata file was not deleted: ${messageOf(error)}`));
    return metadata;
  }

  #table(name: Name, first: TableMetadata, storage: Storage): FoundTable {
    let { isDraft } = first;
    const source: MetadataSource = {
      load: async ({ store }) => {
        if (isDraft && !(await this.#store.get(name, store))) return first;
        const metadata = await this.#load(name, store);
        if (isDraft && metadata.uuid !== first.uuid) throw taken(name);
        isDraft = false;
        return metadata;
      },
      commit: (base, commit, context) => this.#commit(name, base, commit, context),
    };
    return {
      format: "iceberg",
      location: first.location,
      storage,
      open: async ({ state }) => icebergSnapshot(source, first, state),
    };
  }

  async find(name: Name, access: Access): Promise<FoundTable> {
    const pointer = await this.#pointer(name, access);
    if ("metadataFile" in pointer) {
      const storage = await this.#storageOf(pointer.metadataFile, access);
      const store = new CheckedStorage(storage, access.signal);
      const metadata = await readMetadata(store, pointer.metadataFile).catch((error: unknown) =>
        hasCode(error, "not-found") ? this.#load(name, store) : Promise.reject(error),
      );
      return this.#table(name, { ...metadata, inCatalog: true }, storage);
    }
    // The catalog only names a Delta table, whose log takes the commits.
    const location = withoutFileScheme(withoutTrailingSlash(pointer.deltaLocation));
    const open: FoundTable["open"] = async (context) =>
      openDelta(location, await context.store.list(joinPath(location, LOG_FOLDER)), context);
    return { format: "delta", location, storage: await this.#storageOf(location, access), open };
  }

  /** Gives the namespace's properties. */
  async #makeRoom(name: Name, dryRun: boolean, access: Access): Promise<NamespaceProperties> {
    if (await this.#store.get(name, access)) throw taken(name);
    const namespace = name.slice(0, -1);
    const found = await this.namespace.get(namespace, access);
    if (found || dryRun) return found ?? {};
    await this.namespace
      .create(namespace, {}, access)
      .catch((error: unknown) => hasCode(error, "already-exists", "conflict") || Promise.reject(error));
    return (await this.namespace.get(namespace, access)) ?? {};
  }

  async create(name: Name, table: NewTable, access: Access): Promise<FoundTable> {
    const odd = name.find((level) => /^\.\.?$|[/\\\0]/.test(level));
    if (odd) throw invalidArgument(`the name "${odd}" cannot be that of a folder`);
    const { warehouse } = this.#settings;
    const inWarehouse = warehouse && joinPath(warehouse, name.slice(0, -1).join(".") + this.#store.folderSuffix);
    const folder = (await this.#makeRoom(name, false, access)).location ?? inWarehouse;
    if (!folder)
      throw invalidArgument("the catalog's property warehouse is missing, and the namespace has no location");
    const location = joinPath(folder, name.at(-1)!);
    return this.#table(
      name,
      { ...draftMetadata(location, table), inCatalog: true },
      await this.#storageOf(location, access),
    );
  }

  async register(name: Name, metadataFile: string, dryRun: boolean, access: Access): Promise<void> {
    const { metadata } = await this.#read(metadataFile, access);
    await this.#makeRoom(name, dryRun, access);
    if (!dryRun)
      await this.#store
        .swap(name, metadata, undefined, access)
        .catch((cause: unknown) => Promise.reject(hasCode(cause, "conflict") ? taken(name, cause) : cause));
  }

  repoint(name: Name, metadata: TableMetadata, previous: string, access: Access): Promise<void> {
    return this.#store.swap(name, metadata, previous, access);
  }

  async rename(from: Name, to: Name, dryRun: boolean, access: Access): Promise<void> {
    await this.metadataFileOf(from, access);
    await this.#makeRoom(to, dryRun, access);
    if (!dryRun) await this.#store.rename(from, to, access);
  }

  async planDrop(name: Name, purge: boolean, access: Access): Promise<DropPlan> {
    const { metadata, storage } = await this.#read(await this.metadataFileOf(name, access), access);
    return { metadata, storage: purge ? storage : undefined, remove: () => this.#store.remove(name, access) };
  }
}

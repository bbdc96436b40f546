import {
  asksForProtection,
  create,
  type Field,
  hasCode,
  icebergTypes,
  isCatalogKey,
  isStorageKey,
  joinPath,
  type OpenTable,
  type TypeRules,
  typeRules,
} from "../../api/extension.ts";
import { type Catalog, type OpenOptions, openCatalog, openTable } from "../../api/index.ts";
import type { Config } from "../config/config.ts";
import type { TargetContext } from "../model/target.ts";
import type { LakeSettings, TableSettings } from "./settings.ts";

/** A name that comes from a record must not lead out of the warehouse. */
export const PLAIN_NAME = /^[\p{L}\p{N}_-]{1,255}(\.[\p{L}\p{N}_-]{1,255}){0,31}$/u;

const STANDARD_IO = "org.apache.iceberg.io.ResolvingFileIO";

/** Where tables are found and made: an Iceberg catalog, or for Delta a folder. */
export class Warehouse {
  /** Those of a table that is yet to be made. */
  readonly types: TypeRules;
  readonly #settings: LakeSettings;
  readonly #onWarning: (message: string) => void;
  readonly #place: (
    name: string,
  ) => Promise<[string, Pick<OpenOptions, "catalog" | "storage" | "storageOptions"> & { tableFormat?: "delta" }]>;

  constructor(config: Config, settings: LakeSettings, { log, storage }: TargetContext) {
    const onWarning = (message: string): void => log.warn(message);
    this.#settings = settings;
    this.#onWarning = onWarning;
    if (settings.format === "delta") {
      const root = config.string("delta.warehouse");
      // The store itself refuses a protection that it cannot give. Any other unknown key is only named at start.
      const given = Object.entries(config.under("delta.storage.").all(isStorageKey));
      const storageOptions = Object.fromEntries(given.filter(([key]) => isStorageKey(key) || asksForProtection(key)));
      if (!root && settings.listed.length === 0) config.required("delta.warehouse");
      if (root && !settings.listed.every((name) => PLAIN_NAME.test(name)))
        config.fail("delta.tables", "must be names like sales.orders when there is a warehouse");
      this.types = typeRules(false);
      this.#place = async (name) => [
        root ? name.split(".").reduce(joinPath, root) : name,
        { storage, storageOptions, tableFormat: "delta" },
      ];
      return;
    }
    const [name, properties] = [config.string("iceberg.catalog"), config.under("iceberg.catalog.").all(isCatalogKey)];
    // A class of the user's own may encrypt, or check who writes.
    if (!/^org\.apache\.iceberg\.[\w.]+FileIO$/.test(config.string("iceberg.catalog.io-impl", STANDARD_IO)))
      config.fail("iceberg.catalog.io-impl", "must be one of Iceberg's own classes, since no Java can run here");
    config.ignore(["iceberg.catalog.io-impl"], "a table's location picks its store");
    let catalog: Catalog | undefined;
    this.types = icebergTypes(Number(settings.createProperties["format-version"] ?? 2));
    this.#place = async (table) => {
      catalog ??= await openCatalog(
        Object.keys(properties).length > 0 ? { name: name ?? "iceberg", ...properties } : name,
        { storage, onWarning },
      );
      return [table, { catalog }];
    };
  }

  /** `undefined` if there is no such table, or no such branch. */
  async open(name: string, branch = "main"): Promise<OpenTable | undefined> {
    const [location, options] = await this.#place(name);
    const ref = branch === "main" ? undefined : branch;
    return openTable(location, { ...options, ref, onWarning: this.#onWarning }).then(
      (table) => table as OpenTable,
      (error) => (hasCode(error, "not-found", "not-a-table") ? undefined : Promise.reject(error)),
    );
  }

  /** Makes the branch of a table that lacks it. */
  async openBranch({ name, branch }: TableSettings): Promise<OpenTable | undefined> {
    const found = await this.open(name, branch);
    const table = found || branch === "main" ? undefined : await this.open(name);
    if (!table) return found;
    await table
      .alter({ createBranch: branch })
      .catch((error) => (hasCode(error, "already-exists") ? undefined : Promise.reject(error)));
    return this.open(name, branch);
  }

  /** If another process makes it first, that is as good. */
  async create({ name, partitionBy, isKeyed }: TableSettings, fields: readonly Field[]): Promise<void> {
    const [location, options] = await this.#place(name);
    const vectors = isKeyed && this.#settings.format === "delta" ? { "delta.enableDeletionVectors": "true" } : {};
    const properties = { ...vectors, ...this.#settings.createProperties };
    await create(location, { ...options, partitionBy, properties, onWarning: this.#onWarning }, fields).then(
      ({ table }) => table.close(),
      async (error) => {
        // The folder may be taken by data files that are no table.
        const other = hasCode(error, "already-exists") ? await this.open(name, undefined) : undefined;
        return other ? other.close() : Promise.reject(error);
      },
    );
  }
}

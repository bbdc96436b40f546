import type { TableMetadata } from "../formats/iceberg/metadata.ts";
import type { NewTable } from "../formats/iceberg/metadata-source.ts";
import type { Storage } from "../storage/storage.ts";
import type { StorageProperties } from "../storage/storage-config.ts";
import type { OpenContext, Snapshot, TableFormat } from "../table/format.ts";
import type { Name } from "./table-name.ts";

/** What the caller brings to one operation. */
export interface Access {
  /** Either of these wins over what the catalog says of a table's store. */
  readonly storage?: Storage | undefined;
  readonly storageOptions?: StorageProperties | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface FoundTable {
  readonly format: TableFormat;
  readonly location: string;
  readonly storage: Storage;
  open(context: OpenContext): Promise<Snapshot>;
  /** Where a catalog cannot stage a new table, and has made it at once: drops it, unless it has been written to. */
  abandon?(): Promise<void>;
}

/** A table that is about to be dropped. */
export interface DropPlan {
  readonly metadata: TableMetadata;
  /** Files of the table that its metadata may not mention. */
  readonly otherFiles?: readonly string[];
  /** Absent where the catalog deletes the files itself. */
  readonly storage: Storage | undefined;
  /** Makes the table vanish from the catalog. */
  remove(): Promise<void>;
}

export type NamespaceProperties = Readonly<Record<string, string>>;

/** Namespaces, as each kind of catalog that has any with properties offers them. */
export interface NamespaceStore {
  /** Nothing if there is no such namespace. */
  get(namespace: Name, access: Access): Promise<NamespaceProperties | undefined>;
  /** Throws `already-exists` or `conflict` if it is there. */
  create(namespace: Name, properties: NamespaceProperties, access: Access): Promise<void>;
  update(namespace: Name, set: NamespaceProperties, unset: readonly string[], access: Access): Promise<void>;
  drop(namespace: Name, access: Access): Promise<void>;
}

/** What a kind of catalog must offer. An operation that it lacks is refused by name. */
export interface Backend {
  readonly kind: string;
  /** The last level of each namespace that is directly under `parent`. */
  namespaces(parent: Name, access: Access): Promise<string[]>;
  tables(namespace: Name, access: Access): Promise<string[]>;
  find(name: Name, access: Access): Promise<FoundTable>;
  create?(name: Name, table: NewTable, access: Access): Promise<FoundTable>;
  register?(name: Name, metadataFile: string, dryRun: boolean, access: Access): Promise<void>;
  rename?(from: Name, to: Name, dryRun: boolean, access: Access): Promise<void>;
  readonly namespace?: NamespaceStore;
  metadataFileOf?(name: Name, access: Access): Promise<string>;
  /** Moves a name from one metadata file to another that exists. */
  repoint?(name: Name, metadata: TableMetadata, previous: string, access: Access): Promise<void>;
  planDrop?(name: Name, purge: boolean, access: Access): Promise<DropPlan>;
}

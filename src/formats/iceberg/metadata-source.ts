import type { Properties } from "../../base/shape.ts";
import type { OpenContext, Snapshot, StateChoice } from "../../table/format.ts";
import type { ManifestFile } from "./manifest.ts";
import type { TableMetadata } from "./metadata.ts";

/** A change to a table, as the REST catalog's specification spells it. Longs are bigints. */
export interface TableCommit {
  readonly requirements: readonly ({ readonly type: string } & Properties)[];
  readonly updates: readonly ({ readonly action: string } & Properties)[];
}

/** A new table, as the REST catalog's specification spells it. Its format version is among the properties. */
export interface NewTable {
  readonly schema: Properties;
  readonly "partition-spec": Properties;
  readonly properties: Readonly<Record<string, string>>;
}

/** What knows a table's current metadata, and replaces it: a folder or a catalog. */
export interface MetadataSource {
  /** Its own engine reads no position delete files, so version 2 tables are copy-on-write whatever they say. */
  readonly refusesPositionDeletes?: boolean;
  load(context: OpenContext): Promise<TableMetadata>;
  /** Throws if this source cannot take a commit on `base`. It is asked before any file is written. */
  checkWritable?(base: TableMetadata, context: OpenContext): void | Promise<void>;
  /**
   * Makes one attempt, and gives the metadata that it led to. It throws `conflict` if another commit came first, and
   * `commit-unknown` if it may have been applied. A folder's other errors are certain, but a catalog may
   * have refused only a repeat of the request.
   */
  commit(base: TableMetadata, commit: TableCommit, context: OpenContext): Promise<TableMetadata>;
}

/** A table as it was opened, for the code that changes it. */
export interface OpenedTable {
  readonly source: MetadataSource;
  readonly metadata: TableMetadata;
  readonly state: StateChoice;
  /** The same choice of state in other metadata. With `manifests`, it has only their files. */
  snapshotOf(metadata: TableMetadata, manifests?: readonly ManifestFile[]): Snapshot;
}

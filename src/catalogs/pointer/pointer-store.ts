// SQL, Hive and Glue catalogs keep only a pointer for each table: the location of its current metadata file. The client
// writes that file, and a commit swaps the pointer if it has not moved.

import { LakeError } from "../../base/lake-error.ts";
import type { TableMetadata } from "../../formats/iceberg/metadata.ts";
import type { Access, Backend, NamespaceProperties, NamespaceStore } from "../backend.ts";
import type { Name } from "../table-name.ts";
import { formatName } from "../table-name.ts";

/** What a name stands for. */
export type Pointer = { readonly metadataFile: string } | { readonly deltaLocation: string };

export interface PointerStore extends Pick<Backend, "kind" | "namespaces" | "tables"> {
  readonly namespace: NamespaceStore;
  /** What a namespace's folder in the warehouse ends in. */
  readonly folderSuffix: string;
  get(name: Name, access: Access): Promise<Pointer | undefined>;
  /**
   * Points the name at the metadata, if it still points at `previous`, or without that is free. Throws `conflict` otherwise,
   * and `commit-unknown` if the swap may have been made.
   */
  swap(name: Name, metadata: TableMetadata, previous: string | undefined, access: Access): Promise<void>;
  rename(from: Name, to: Name, access: Access): Promise<void>;
  /** Deletes no file. */
  remove(name: Name, access: Access): Promise<void>;
}

export const moved = (name: Name): LakeError =>
  new LakeError("conflict", `another commit to ${formatName(name)} came first`, { retryable: true });

/** The properties after an update, for a store that can only replace them all. */
export function updatedProperties(
  before: NamespaceProperties,
  set: NamespaceProperties,
  unset: readonly string[],
): NamespaceProperties {
  return Object.fromEntries(Object.entries({ ...before, ...set }).filter(([key]) => !unset.includes(key)));
}

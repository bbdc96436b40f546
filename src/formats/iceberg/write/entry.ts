// Manifest entries as a writer holds them: under the specification's names, with nothing left to inherit.

import { tupleKey } from "../../../base/scalar.ts";
import { FILE_PATH_ID } from "../../../engine/deletes/position-deletes.ts";
import type { Partition } from "../../../engine/write/data-layout.ts";
import { soleTarget } from "../delete-index.ts";
import { Content, Status } from "../manifest.ts";

export type Metrics<T> = readonly { readonly key: number; readonly value: T }[] | null;

/** Other fields that an entry was read with are carried along. */
export interface DataFile {
  readonly content: Content;
  readonly file_path: string;
  readonly file_format: string;
  readonly partition: Partition;
  readonly record_count: number;
  readonly file_size_in_bytes: number;
  readonly lower_bounds?: Metrics<Uint8Array> | undefined;
  readonly upper_bounds?: Metrics<Uint8Array> | undefined;
  readonly first_row_id?: bigint | undefined;
  readonly referenced_data_file?: string | null | undefined;
  readonly content_offset?: number | null | undefined;
  readonly content_size_in_bytes?: number | null | undefined;
}

export interface Entry {
  readonly status: Status;
  readonly specId: number;
  /** An added entry has none of these three until it is committed. */
  readonly snapshot_id?: unknown;
  readonly sequence_number?: bigint | undefined;
  readonly file_sequence_number?: unknown;
  readonly data_file: DataFile;
}

export function addedEntry(specId: number, file: DataFile): Entry {
  return { status: Status.Added, specId, data_file: file };
}

export function partitionKeyOf({ specId, data_file }: Entry): string {
  return `${specId}:${tupleKey(data_file.partition)}`;
}

/** The one data file that a vector or a position delete file is about, if there is one. */
export function targetOf({ data_file: file }: Entry): string | undefined {
  if (file.content !== Content.PositionDeletes) return undefined;
  const [lower, upper] = [file.lower_bounds, file.upper_bounds].map(
    (bounds) => bounds?.find(({ key }) => key === FILE_PATH_ID)?.value,
  );
  return soleTarget(file.referenced_data_file, lower, upper);
}

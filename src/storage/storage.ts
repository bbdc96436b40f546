export interface FileStatus {
  size: number;
  /** Changes whenever the content does. Nothing is cached for a file without one, or with a weak one (`W/`). */
  etag?: string | undefined;
  /** Milliseconds since 1970. Delta's history and time travel need it unless the table records its commit times. */
  modified?: number | undefined;
}

export interface FolderEntry {
  /** The last part of the path, without a slash. */
  name: string;
  folder: boolean;
}

export interface StorageOptions {
  signal?: AbortSignal | undefined;
}

/**
 * Where a table's files are. A location is passed as the table or its metadata spells it, with nothing escaped.
 * Every call is made on the thread that opened the table.
 */
export interface Storage {
  /** Stores with the same identity hold the same bytes at the same location, and so share cache entries. */
  readonly identity?: string | undefined;
  /** `undefined` if there is no file there. */
  stat(location: string, options: StorageOptions): Promise<FileStatus | undefined>;
  /** Exactly these bytes. lakekit never changes the result. */
  read(location: string, offset: number, length: number, options: StorageOptions): Promise<Uint8Array>;
  /** What is directly in a folder, in any order; nothing if there is no such folder. */
  list(location: string, options: StorageOptions): Promise<FolderEntry[]>;
}

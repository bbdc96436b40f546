// What a store must offer. This is public, since users may bring their own. The rest of lakekit calls it only through
// `CheckedStorage`, which trusts no answer and gives every failure a file's name.

/** What a store knows of a file without reading it. */
export interface FileStatus {
  size: number;
  /** Changes whenever the content does. Nothing is cached for a file without one, or with a weak one (`W/`). */
  etag?: string | undefined;
  /** Milliseconds since 1970. Delta's history and time travel need it unless the table records its commit times. */
  modified?: number | undefined;
}

/** A file or a folder in a listing. */
export interface FolderEntry {
  /** The last part of the path, without a slash. */
  name: string;
  folder: boolean;
  /** Whether it leads elsewhere, as a symbolic link does. Nothing is deleted through one. */
  link?: boolean | undefined;
  /** A file's size and time, as in `FileStatus`, where the listing gives them at no cost. */
  size?: number | undefined;
  modified?: number | undefined;
}

/** Up to `length` bytes from `offset` on, or the `last` so many. Neither count is 0. */
export type FileRange = { readonly offset: number; readonly length: number } | { readonly last: number };

/** Some bytes of a file, with the status of the version that they came from. */
export interface FilePart {
  /** Fewer than were asked for only if the file ends first. */
  bytes: Uint8Array;
  status: FileStatus;
}

/** What each call of a store is given. The settings of lakekit's own stores are `StorageProperties`. */
export interface StorageOptions {
  signal?: AbortSignal | undefined;
}

/** What a listing is given. */
export interface ListOptions extends StorageOptions {
  /** Names that sort before this one are not needed, and may be left out. */
  from?: string | undefined;
  /** Nor are names that sort after this one. */
  to?: string | undefined;
}

/** A file that is being written. Calls never overlap, and the last is `close` or `abort`. */
export interface FileWriter {
  /** lakekit never changes the chunk afterwards. */
  write(chunk: Uint8Array): Promise<void>;
  /** Makes the whole file appear, durably, in place of any that was there. */
  close(): Promise<void>;
  /** Discards what was written. It may follow a `close` that failed. */
  abort(): Promise<void>;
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
  /** `stat` and `read` in one call, for a store where each call is slow. `undefined` if there is no file there. */
  readPart?(location: string, range: FileRange, options: StorageOptions): Promise<FilePart | undefined>;
  /**
   * What is directly in a folder, in any order; nothing if there is no such folder. Without it, a table's files are
   * found by trying their names.
   */
  list?(location: string, options: ListOptions): Promise<FolderEntry[]>;
  /** Starts a file, and any folders above it. A store without this and `delete` is read-only. */
  create?(location: string, options: StorageOptions): Promise<FileWriter>;
  /**
   * Writes a whole file atomically, unless one is there, and tells whether it did. Of several racing calls exactly one
   * succeeds. If it throws, the file may have been written, unless the error is a `LakeError` with the code
   * `unsupported` or `unauthorized`. Commits without a catalog need it.
   */
  putIfAbsent?(location: string, bytes: Uint8Array, options: StorageOptions): Promise<boolean>;
  /** Succeeds if there is no such file. */
  delete?(location: string, options: StorageOptions): Promise<void>;
}

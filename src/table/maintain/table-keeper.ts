// What a format must offer to be expired and cleaned. It names files; it never deletes one.

/** Whatever is left out follows the table's properties, and then the format's defaults. */
export interface Retention {
  /** Milliseconds since 1970. States made since then stay. */
  readonly olderThan: number | undefined;
  /** So many of the newest states stay, whatever their age. */
  readonly keepLast: number | undefined;
}

export interface Expiry {
  /** How many states can no longer be read. */
  readonly states: number;
  /** Files whose deletion is what drops those states. They must go one at a time, in this order. */
  readonly history: readonly string[];
  /** What only those states used. It is asked once `history` has gone, when no commit can bring a file back. */
  unused(): Promise<readonly string[]>;
}

export const NO_EXPIRY: Expiry = { states: 0, history: [], unused: async () => [] };

/** Names that start with `_` or `.` belong to other tools, such as a stream's checkpoints. */
export function isHidden(name: string): boolean {
  return /^[_.]/.test(name);
}

/** The newest state of a table, with all that it retains. Both methods throw if any metadata cannot be read. */
export interface TableKeeper {
  /** The table's own folder, as it was opened. Nothing outside it is deleted. */
  readonly root: string;
  /** A younger file may belong to a commit under way, or to a reader of an old state. In milliseconds. */
  readonly safeAge: number;
  /** Whether a path under `root`, such as `_delta_log`, is a folder or file that `clean` must leave alone. */
  isReserved(path: string): boolean;
  /** Refuses if the names of the folder's files show that another table shares this one's files. */
  checkFolder?(paths: readonly string[]): void;
  /** Refuses if one of the files that no state refers to shows that another table shares the folder. */
  checkUnused?(paths: readonly string[]): Promise<void>;
  /** Every file that a retained state refers to, metadata included, or that is known to have been live `since`. */
  filesInUse(since: number): AsyncIterable<readonly string[]>;
  /** Every value that a job mark has in a retained state. */
  valuesOfMark(name: string): Promise<readonly bigint[]>;
  /** Drops old states, with whatever commit or checkpoint that takes, unless this is a dry run. */
  expire(retention: Retention, isDryRun: boolean): Promise<Expiry>;
}

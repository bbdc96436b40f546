import { checkOptionNames } from "../../base/option-names.ts";
import { isObject } from "../../base/shape.ts";
import type { Sql } from "../../expr/sql.ts";
import type { Row } from "../../rows/out/object-reader.ts";
import type { ColumnName, PartOfRow } from "../row-types.ts";
import { checkScanOptions, invalidArgument } from "../scan-options.ts";
import type { Alteration, StateName } from "./alteration.ts";

/** What every write takes. */
export interface WriteOptions {
  /** Does all the work and checks, and reports the result, but stores nothing. */
  dryRun?: boolean | undefined;
  /** Fails with `conflict` unless this snapshot or version is still the newest when the write is committed. */
  ifState?: StateName | undefined;
  /** Makes the write happen once: if the table has reached this version for this name, it changes nothing and succeeds. */
  txn?: { readonly appId: string; readonly version: number | bigint } | undefined;
  /** 1 starts no worker. By default, the cores that the process may use, up to 8. */
  threads?: number | undefined;
  /** Bytes for rows that wait to be encoded. By default, an eighth of the process's limit. */
  memory?: number | undefined;
  /** Nothing is committed after an abort, unless the commit was already on its way. */
  signal?: AbortSignal | undefined;
  /** Called as rows are written. */
  onProgress?: ((progress: { readonly rowsWritten: number }) => void) | undefined;
  /** Gets this write's notes, in place of the table's handler. */
  onWarning?: ((message: string) => void) | undefined;
}

/** By default the input's columns must all be the table's. */
export interface AppendOptions extends WriteOptions {
  /** Adds the input's new columns and widens those that it has wider, in the same commit. */
  evolve?: boolean | undefined;
  /** Of the files that `readInput` names, takes only those that no earlier write with `once` has. */
  once?: boolean | undefined;
}

/** Which rows an overwrite replaces. By default, all. */
export interface OverwriteOptions extends Omit<AppendOptions, "once"> {
  /** Replaces only the rows that pass. Every row of the input must pass too. */
  where?: string | Sql | undefined;
  /** Lets an input with no rows delete those that it replaces. By default that is refused. */
  allowEmpty?: boolean | undefined;
}

/** How an upsert finds the rows that it replaces. */
export interface UpsertOptions<R = Row> extends AppendOptions {
  /** The columns that identify a row. */
  key: ColumnName<R> | readonly ColumnName<R>[];
}

/** Which rows to delete. */
export interface DeleteOptions extends WriteOptions {
  /** `"TRUE"` means every row. */
  where: string | Sql;
}

/** Which rows to update, and to what. */
export interface UpdateOptions<R = Row> extends DeleteOptions {
  /** New values by column, as plain objects give them; or text such as `total = total * 1.1, address.zip = NULL`. */
  set: PartOfRow<R> | string | Sql;
}

/** What a write did, and how to undo it. */
export interface WriteResult {
  /** False for a dry run, and where there was nothing to change. */
  readonly committed: boolean;
  /** With `txn`: the table had already reached that version. */
  readonly alreadyApplied?: true;
  readonly rowsAdded: number;
  readonly rowsUpdated: number;
  readonly rowsDeleted: number;
  /** Data files. */
  readonly filesAdded: number;
  readonly filesRemoved: number;
  /** With `once`: how many of the input's files were new and how many were not, and which of the latter have changed. */
  readonly inputFiles?: { readonly loaded: number; readonly known: number; readonly changed: readonly string[] };
  /** The table's state afterwards: whichever of the next two it has. */
  readonly state: bigint | number | undefined;
  readonly snapshotId: bigint | undefined;
  readonly version: number | undefined;
  /**
   * What `alter` reverses the commit with, if anything can. It is refused once another commit has followed, and
   * it is empty where nothing was committed. Columns that `evolve` added stay.
   */
  readonly undo: readonly Alteration[] | undefined;
}

export const WRITE_OPTIONS = [
  "dryRun",
  "ifState",
  "txn",
  "threads",
  "memory",
  "signal",
  "onProgress",
  "onWarning",
] as const;

const LONGEST_APP_ID = 256;

function checkTxn(txn: NonNullable<WriteOptions["txn"]>): void {
  if (!isObject(txn)) throw invalidArgument("txn is an object with an appId and a version");
  checkOptionNames(txn, ["appId", "version"]);
  const { appId, version } = txn;
  if (typeof appId !== "string" || appId === "" || appId.length > LONGEST_APP_ID || /^lakekit\.|\p{Cs}/u.test(appId))
    throw invalidArgument(
      `the appId of txn is a name of 1 to ${LONGEST_APP_ID} characters that does not start with lakekit.`,
    );
  if (!(typeof version === "bigint" || Number.isSafeInteger(version)) || version < 0 || version >= 2n ** 63n)
    throw invalidArgument("the version of txn is a whole number from 0, of up to 63 bits");
}

export function checkWriteOptions(
  options: OverwriteOptions,
  optional: readonly string[],
  required: readonly string[] = [],
): void {
  checkOptionNames(options, [...required, ...optional, ...WRITE_OPTIONS]);
  const { where, threads, memory } = options;
  checkScanOptions({ where, threads, memory });
  if (!["undefined", "bigint", "string"].includes(typeof options.ifState) && !Number.isSafeInteger(options.ifState))
    throw invalidArgument("ifState is a version, or a snapshot's id as a bigint or as text");
  if (options.txn !== undefined) checkTxn(options.txn);
  const missing = required.find((name) => options[name as keyof typeof options] === undefined);
  if (missing)
    throw invalidArgument(`the option ${missing} is needed${missing === "where" ? '; "TRUE" means every row' : ""}`);
}

/** Files, folders or globs, in the table's own kind of store. */
export type FilePaths = string | URL | readonly (string | URL)[];

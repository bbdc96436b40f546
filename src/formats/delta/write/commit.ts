import { concatBytes, encodeUtf8 } from "../../../base/bytes.ts";
import { stringifyJson } from "../../../base/json.ts";
import { messageOf } from "../../../base/lake-error.ts";
import { asInteger, type Properties } from "../../../base/shape.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import {
  holdsCommit,
  mayBeOverwritten,
  outlastSpark,
  putCommit,
  unknownOutcome,
} from "../../../storage/commit-file.ts";
import { joinPath } from "../../../storage/location.ts";
import type { FileStatus } from "../../../storage/storage.ts";
import type { Attempt, Landing, OpenContext } from "../../../table/format.ts";
import { conflict } from "../../../table/write/retry.ts";
import { configurationOf, isOn } from "../definition.ts";
import { readCommitInfo } from "../history.ts";
import { commitsOf, type Log } from "../log.ts";
import { listLog } from "../log-listing.ts";
import { advanceState, type LogState } from "../log-state.ts";
import { padVersion } from "../probe-log.ts";
import { lastSparkCommit, noteOwnCommit } from "./spark-beside.ts";
import { TIMESTAMPS_FROM_TIME, TIMESTAMPS_FROM_VERSION } from "./table-properties.ts";
import { logFileOf, writeCheckpoint } from "./write-checkpoint.ts";

const CHECKPOINT_INTERVAL = 10;
const TIMESTAMPS = "delta.enableInCommitTimestamps";

/** The in-commit timestamp of the commit from `base` to `next`, and `next` with the properties that go with it. */
export async function stampCommit(
  log: Log,
  base: LogState,
  next: LogState,
  store: CheckedStorage,
): Promise<[number | undefined, LogState]> {
  const properties = configurationOf(next);
  const [wasOn, isOnNow] = [base.version >= 0 && isOn(configurationOf(base), TIMESTAMPS), isOn(properties, TIMESTAMPS)];
  const previous = commitsOf(log).get(base.version);
  let time = isOnNow ? Date.now() : undefined;
  if (isOnNow && previous) {
    const before = wasOn
      ? asInteger((await readCommitInfo(store, previous)).inCommitTimestamp, "the last commit's inCommitTimestamp")
      : Math.ceil((await store.stat(previous)).modified ?? 0);
    time = Math.max(time!, before + 1);
  }
  if (wasOn === isOnNow || base.version < 0) return [time, next];
  for (const [name, value] of [
    [TIMESTAMPS_FROM_VERSION, base.version + 1],
    [TIMESTAMPS_FROM_TIME, time],
  ] as const) {
    if (isOnNow) properties.set(name, String(value));
    else properties.delete(name);
  }
  const action = { ...next.metadata.action, configuration: Object.fromEntries(properties) };
  return [time, { ...next, metadata: { ...next.metadata, action } }];
}

/** The next version's commit file. Whoever creates that file wins. Its `txnId` makes its bytes unlike any other's. */
export class Commit implements Attempt {
  readonly #log: Log;
  readonly #base: LogState;
  readonly #lines: readonly Properties[];
  readonly #version: number;
  readonly #file: string;
  readonly #bytes: Uint8Array;
  /** The base's own file in the log, and its status just before the put. A new table has none. */
  readonly #anchor: string | undefined;
  #anchorStatus: FileStatus | undefined;

  constructor(log: Log, base: LogState, lines: readonly Properties[]) {
    this.#log = log;
    this.#base = base;
    this.#lines = lines;
    this.#version = base.version + 1;
    this.#file = joinPath(log.listing.folder, logFileOf(this.#version, "json"));
    this.#bytes = concatBytes(lines.map((line) => encodeUtf8(`${stringifyJson(line)}\n`)));
    this.#anchor = commitsOf(log).get(base.version) ?? base.checkpoint?.files[0];
  }

  async commit(context: OpenContext): Promise<Landing> {
    const { store } = context;
    const landing = this.#landing();
    const lost = conflict(`another commit took version ${this.#version}`, this.#file);
    this.#anchorStatus = this.#anchor === undefined ? undefined : await store.find(this.#anchor);
    if (this.#anchor !== undefined && !this.#anchorStatus) throw lost;
    const sparkTime = mayBeOverwritten(this.#file) ? await lastSparkCommit(this.#log, this.#base.version, store) : 0;
    const isOurs = await putCommit(store, this.#file, this.#bytes);
    if (isOurs) await outlastSpark(store, this.#file, this.#bytes, sparkTime);
    // An abort must not hide the outcome.
    await this.#checkNeverFreed(store.uncancelled()).catch((cause: unknown) =>
      Promise.reject(unknownOutcome(this.#file, cause)),
    );
    if (!isOurs) throw lost;
    noteOwnCommit(this.#log, this.#version);
    await checkpointIfDue(landing.log, landing.after, context);
    return landing;
  }

  async outcome({ store }: OpenContext): Promise<Landing | "lost" | "open"> {
    const isOurs = await holdsCommit(store, this.#file, this.#bytes);
    await this.#checkNeverFreed(store);
    if (isOurs === undefined) return "open";
    return isOurs ? this.#landing() : "lost";
  }

  #landing(): Landing & { log: Log; after: LogState } {
    const log = { ...this.#log, written: [this.#version, this.#file] as const };
    const after = advanceState(this.#base, log.root, this.#lines, this.#file);
    return { log, after, snapshot: log.snapshotOf(after), state: this.#version };
  }

  /**
   * A version's name is free again once it has expired, and a file made there belongs to no history. A version expires
   * only behind a later checkpoint. Where there is one, the base must still be there, since lakekit expires the oldest
   * first; and the file must be no younger than the checkpoint, since other engines keep no order.
   */
  async #checkNeverFreed(store: CheckedStorage): Promise<void> {
    const { folder } = this.#log.listing;
    const entries = await (store.canList
      ? store.list(folder, padVersion(this.#version))
      : listLog(store, folder, true));
    const later = entries.find(
      ({ name }) => name.includes(".checkpoint.") && Number.parseInt(name, 10) > this.#version,
    );
    if (!later) return;
    const [anchor, own, checkpoint] = await Promise.all(
      [this.#anchor ?? this.#file, this.#file, joinPath(folder, later.name)].map((file) => store.find(file)),
    );
    const before = this.#anchorStatus ?? own;
    const isAnchored = anchor && anchor.etag === before?.etag && anchor.modified === before?.modified;
    if (!isAnchored || !own || !checkpoint || own.modified! > checkpoint.modified!)
      throw unknownOutcome(this.#file, "the log was expired past this commit while it was being made");
  }
}

/** The commit stands whatever happens here. */
async function checkpointIfDue(log: Log, state: LogState, { store, warn }: OpenContext): Promise<void> {
  const interval = Number(configurationOf(state).get("delta.checkpointInterval")) || CHECKPOINT_INTERVAL;
  const isOverdue = state.version - (state.checkpoint?.version ?? 0) > 2 * interval;
  if (state.version === 0 || (state.version % interval !== 0 && !isOverdue)) return;
  try {
    await writeCheckpoint(log, state, store, true);
  } catch (error) {
    warn(`version ${state.version} was committed, but its checkpoint was not written: ${messageOf(error)}`);
  }
}

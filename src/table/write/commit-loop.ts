// Tries a commit until it lands. Two rules hold whatever the store, the catalog or the network does:
// - a file is discarded only once every attempt that refers to it is known to have failed;
// - a further attempt is made only on a state that is known not to hold an earlier one, so at most one can land.

import { abortError, hasCode, LakeError, messageOf } from "../../base/lake-error.ts";
import type { Staging } from "../../engine/write/staging.ts";
import type { Attempt, CommitWork, Landing, OpenContext, Snapshot, TableWriter } from "../format.ts";
import type { Alteration } from "./alteration.ts";
import type { Change, Operation } from "./change.ts";
import { conflict, MissingFiles, pauseBeforeRetry, rereading } from "./retry.ts";
import type { WriteResult } from "./write-options.ts";

const DEFAULT_RETRIES = 100;
const UNKNOWN_RETRIES = 4;
/** An attempt that only has to be put after some appends is quick, and so is tried this much more often. */
const REPEATS_PER_TRY = 10;

/** What an operation does to one state of a table. */
export interface Proposal extends Partial<Omit<Change, "isGuarded">> {
  readonly writer: TableWriter;
  /** Whether it is the same change as the last time, with only appends in between. Absent if it never can be. */
  readonly isRepeat?: boolean | undefined;
  readonly rows?: Partial<Pick<WriteResult, "rowsAdded" | "rowsUpdated" | "rowsDeleted">>;
  /** By default, a rollback to the state before. */
  readonly undo?: readonly Alteration[] | undefined;
}

export type Propose = (writer: TableWriter) => Proposal | Promise<Proposal>;

/** The operation whose commit it is. */
interface Committer extends CommitWork {
  readonly operation: Operation;
  readonly staging: Staging;
  readonly signal: AbortSignal;
  readonly target: { readonly location: string; moveTo(snapshot: Snapshot): void };
  newestWriter(): Promise<TableWriter>;
  checkState(writer: TableWriter): Promise<boolean>;
  jobMarksFor(writer: TableWriter): Promise<ReadonlyMap<string, bigint>>;
}

interface Prepared {
  /** Absent where there is nothing to commit. */
  readonly attempt: Attempt | undefined;
  /** Those that the attempt has written for itself. */
  readonly files: Staging;
  readonly isRepeat: boolean | undefined;
  readonly counts: Omit<WriteResult, "committed" | "state" | "snapshotId" | "version" | "undo">;
  readonly undo: readonly Alteration[] | undefined;
}

function whereIs({ snapshotId, version }: Snapshot): Pick<WriteResult, "state" | "snapshotId" | "version"> {
  return { state: snapshotId ?? version, snapshotId, version };
}

/** The result of a write that had nothing to do. */
export function unchanged(snapshot: Snapshot): WriteResult {
  const counts = { rowsAdded: 0, rowsUpdated: 0, rowsDeleted: 0, filesAdded: 0, filesRemoved: 0 };
  return { committed: false, ...counts, ...whereIs(snapshot), undo: [] };
}

function rollbackTo(snapshot: Snapshot): Alteration[] {
  const { state } = whereIs(snapshot);
  return [state === undefined ? { truncate: true } : { rollback: state }];
}

/** A warning may come once the commit has landed, when an error from its handler would pass for a failed commit. */
export function tell({ warn }: OpenContext, message: string): void {
  try {
    warn(message);
  } catch {}
}

export class CommitLoop {
  readonly #transaction: Committer;
  readonly #propose: Propose;
  /** Attempts that may have been applied, or may yet be. */
  readonly #doubts = new Set<Prepared>();
  /** The last attempt, if it is known to have lost and its files may serve the next. */
  #lost: Prepared | undefined;
  #unknownOutcomes = 0;

  constructor(transaction: Committer, propose: Propose) {
    this.#transaction = transaction;
    this.#propose = propose;
  }

  async run(first: TableWriter): Promise<WriteResult> {
    try {
      return await this.#loop(first);
    } catch (cause) {
      if (this.#doubts.size === 0) throw cause;
      this.#transaction.staging.keep();
      const reason = `the commit may or may not have been applied, so look at the table's history before repeating it (${messageOf(cause)})`;
      throw new LakeError("commit-unknown", reason, { file: this.#transaction.target.location, cause });
    }
  }

  async #loop(first: TableWriter): Promise<WriteResult> {
    const { staging, target } = this.#transaction;
    const missing = new MissingFiles();
    for (let [base, tries] = [first, 0]; ; ) {
      const prepared = await this.#prepare(base).catch(async (error: unknown) => {
        missing.excuse(error);
        // What it was made of is not known to be the same any more.
        await this.#lost?.files.discard();
        this.#lost = undefined;
        return undefined;
      });
      if (prepared && (!prepared.attempt || staging.isDryRun)) return this.#unchanged(prepared, base.snapshot);
      const result = prepared ? await this.#commit(prepared) : undefined;
      if (result) return result;
      if (this.#doubts.size > 0) staging.keep();
      else if (prepared?.isRepeat !== undefined) this.#lost = prepared;
      else await prepared?.files.discard();
      if (prepared && this.#doubts.size === 0 && tries >= (base.retries ?? DEFAULT_RETRIES))
        throw conflict(`other commits came first ${Math.round(tries) + 1} times`, target.location);
      // Waiting longer would only leave more appends to catch up with.
      await pauseBeforeRetry(prepared?.isRepeat ? 0 : tries);
      tries += prepared?.isRepeat && base.retries === undefined ? 1 / REPEATS_PER_TRY : 1;
      base = await this.#patiently(() => this.#transaction.newestWriter());
      // An attempt that lands after this look competes with the next one for the same state.
      const earlier = await this.#settle();
      if (earlier) return earlier;
    }
  }

  async #prepare(base: TableWriter): Promise<Prepared> {
    const transaction = this.#transaction;
    const isGuarded = await transaction.checkState(base);
    const ownMarks = await transaction.jobMarksFor(base);
    const proposal = await this.#propose(base);
    const {
      writer,
      operation = transaction.operation,
      added = [],
      removed = [],
      deletes = [],
      marks,
      updates,
      rows,
      isRepeat,
    } = proposal;
    const jobMarks = new Map([...(proposal.jobMarks ?? []), ...ownMarks]);
    const change = { operation, added, removed, deletes, marks, jobMarks, updates, isGuarded };
    const fileCounts = { filesAdded: added.length, filesRemoved: removed.length };
    return {
      ...(await this.#attempt(writer, change, isRepeat)),
      isRepeat,
      counts: { rowsAdded: 0, rowsUpdated: 0, rowsDeleted: 0, ...rows, ...fileCounts },
      undo: "undo" in proposal ? proposal.undo : rollbackTo(base.snapshot),
    };
  }

  async #attempt(writer: TableWriter, change: Change, isRepeat = false): Promise<Pick<Prepared, "attempt" | "files">> {
    const [transaction, lost] = [this.#transaction, this.#lost];
    this.#lost = undefined;
    if (lost) {
      const rebase = () => writer.rebase(lost.attempt!, change, lost.files, transaction);
      const attempt = isRepeat ? await lost.files.unlessFailing(rebase) : undefined;
      if (attempt) return { attempt, files: lost.files };
      await lost.files.discard();
    }
    const files = transaction.staging.part();
    return { attempt: await files.unlessFailing(() => writer.prepare(change, files, transaction)), files };
  }

  /** Gives nothing if another attempt is needed. */
  async #commit(prepared: Prepared): Promise<WriteResult | undefined> {
    const { signal, context } = this.#transaction;
    if (signal.aborted) throw abortError(signal);
    let landing: Landing;
    try {
      landing = await prepared.attempt!.commit({ ...context, warn: (message) => tell(context, message) });
    } catch (error) {
      if (hasCode(error, "conflict")) return undefined;
      if (!hasCode(error, "commit-unknown")) throw error;
      this.#doubts.add(prepared);
      // At once, since expiry may soon remove the evidence.
      const result = await this.#settle();
      if (!result && this.#doubts.size > 0 && ++this.#unknownOutcomes > UNKNOWN_RETRIES) throw error;
      return result;
    }
    return this.#landed(prepared, landing);
  }

  /** Looks for the doubtful attempts in the table, even after an abort, and forgets those that can no longer land. */
  async #settle(): Promise<WriteResult | undefined> {
    const { context } = this.#transaction;
    const calm = { ...context, store: context.store.uncancelled() };
    for (const doubt of this.#doubts) {
      const outcome = await this.#patiently(() => rereading(() => doubt.attempt!.outcome(calm)));
      if (outcome === "lost") this.#doubts.delete(doubt);
      else if (outcome !== "open") return this.#landed(doubt, outcome);
    }
    return undefined;
  }

  /** Whatever lost a reply may also fail the next few reads. */
  async #patiently<T>(read: () => Promise<T>): Promise<T> {
    for (let tries = 0; ; tries++) {
      try {
        return await read();
      } catch (error) {
        if (this.#doubts.size === 0 || tries >= UNKNOWN_RETRIES || !hasCode(error, "io")) throw error;
        await pauseBeforeRetry(tries + UNKNOWN_RETRIES);
      }
    }
  }

  #landed({ counts, undo }: Prepared, { snapshot, state }: Landing): WriteResult {
    this.#transaction.staging.keep();
    this.#transaction.target.moveTo(snapshot);
    return { committed: true, ...counts, ...whereIs(snapshot), undo: undo && [...undo, { ifState: state }] };
  }

  #unchanged({ counts }: Prepared, snapshot: Snapshot): WriteResult {
    const { staging, target } = this.#transaction;
    if (this.#doubts.size > 0) throw new LakeError("io", "its request has had no answer");
    if (!staging.isDryRun) target.moveTo(snapshot);
    return { ...unchanged(snapshot), ...counts };
  }
}

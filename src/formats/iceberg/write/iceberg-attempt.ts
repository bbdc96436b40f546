import { hasCode } from "../../../base/lake-error.ts";
import { unknownOutcome } from "../../../storage/commit-file.ts";
import type { Attempt, Landing, OpenContext } from "../../../table/format.ts";
import { conflict, rereading } from "../../../table/write/retry.ts";
import type { TableMetadata } from "../metadata.ts";
import type { OpenedTable, TableCommit } from "../metadata-source.ts";
import { applyUpdates } from "./apply-updates.ts";
import { addedSnapshotOf, type Finding, findCommit, isNumberTaken } from "./commit-outcome.ts";
import { exactStateOf } from "./state-name.ts";

/** One request to replace a table's metadata. */
export class IcebergAttempt implements Attempt {
  readonly #table: OpenedTable;
  readonly #commit: TableCommit;
  readonly #isAlteration: boolean;

  constructor(table: OpenedTable, commit: TableCommit, isAlteration: boolean) {
    this.#table = table;
    this.#commit = commit;
    this.#isAlteration = isAlteration;
  }

  async commit(context: OpenContext): Promise<Landing> {
    const { source, metadata: base } = this.#table;
    let committed: TableMetadata;
    try {
      committed = await source.commit(base, this.#commit, context);
    } catch (error) {
      if (!base.inCatalog || hasCode(error, "commit-unknown", "aborted")) throw error;
      return this.#despite(error, { ...context, store: context.store.uncancelled() });
    }
    return this.#landing(committed, committed);
  }

  /** A catalog may have refused only a repeat of the request, and applied the first. */
  async #despite(refusal: unknown, context: OpenContext): Promise<Landing> {
    const { file } = this.#table.metadata;
    const [finding, newest] = await rereading(() => this.#look(context)).catch((error: unknown) => {
      // A catalog that is down, or closed to us, refuses both requests alike.
      const isAlike = hasCode(refusal, "io", "unauthorized", "not-found") && hasCode(error, refusal.code);
      throw isAlike ? refusal : hasCode(error, "not-a-table") ? error : unknownOutcome(file, error);
    });
    if (finding === "landed") return this.#landing(newest);
    const added = addedSnapshotOf(this.#commit.updates);
    const moves = this.#commit.updates.filter(({ action }) => action === "set-snapshot-ref");
    const isExpired = !added && moves.some((move) => !newest.snapshots.has(move["snapshot-id"] as bigint));
    // Some servers call it a bad request if a sequence number has been taken, or a snapshot has expired.
    if (finding && (isExpired || isNumberTaken(newest, added)) && hasCode(refusal, "invalid-input"))
      throw conflict("another commit came first", file);
    // A commit that moves no branch or tag has no file to lose, and repeating it changes no row.
    throw finding || !(added || moves.length > 0) ? refusal : unknownOutcome(file, refusal);
  }

  async outcome(context: OpenContext): Promise<Landing | "lost" | "open"> {
    const base = this.#table.metadata;
    const [finding, newest] = await this.#look(context);
    if (!finding) throw unknownOutcome(newest.file, "what came after the state that it was made on has expired");
    if (finding === "landed") return this.#landing(newest);
    // A folder takes a commit only as the very next version, while a catalog may put it on a later one.
    return finding === "lost" || (!base.inCatalog && newest.file !== base.file) ? "lost" : "open";
  }

  async #look(context: OpenContext): Promise<[Finding | undefined, TableMetadata]> {
    const { source, metadata: base } = this.#table;
    try {
      const newest = await source.load(context);
      return [await findCommit(base, this.#commit.updates, newest, context.store), newest];
    } catch (error) {
      if (base.isDraft && hasCode(error, "already-exists")) return ["lost", base];
      throw error;
    }
  }

  #landing(newest: TableMetadata, committed?: TableMetadata): Landing {
    const { metadata: base, snapshotOf, state } = this.#table;
    const { updates } = this.#commit;
    const added = this.#isAlteration ? undefined : (addedSnapshotOf(updates)?.["snapshot-id"] as bigint | undefined);
    return {
      snapshot: snapshotOf(newest),
      state: added ?? exactStateOf(committed ?? applyUpdates(base, updates), state.ref ?? "main"),
    };
  }
}

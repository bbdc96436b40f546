// Each of these takes one safeguard out of the source, as [kind of table, file, text, what takes its place]. Some history
// on that kind of table must then go wrong.
const [DELTA, BY_PATH, IN_CATALOG] = [0, 1, 2];

export const WITHOUT_FIXES = {
  "a 412 is taken as proof of failure": [
    BY_PATH,
    "storage/commit-file.ts",
    "if (await store.putIfAbsent(file, bytes)) return true;",
    "return await store.putIfAbsent(file, bytes);",
  ],
  "a 409 is taken as proof of failure": [
    IN_CATALOG,
    "formats/iceberg/write/iceberg-attempt.ts",
    '"commit-unknown", "aborted"',
    '"commit-unknown", "aborted", "conflict"',
  ],
  "a snapshot that has expired is taken never to have landed": [
    IN_CATALOG,
    "formats/iceberg/write/commit-outcome.ts",
    "if (!added) return byMetadataLog(",
    'if (added) return (await bySequenceNumber(newest, added, store)) === "absent" ? "absent" : "lost"; return byMetadataLog(',
  ],
  "a Delta commit may land in a version that expiry freed": [
    DELTA,
    "formats/delta/write/commit.ts",
    "if (!later) return;",
    "return;",
  ],
  "an Iceberg commit may land in a version that was deleted": [
    BY_PATH,
    "formats/iceberg/write/commit-to-folder.ts",
    "if (!(pathVersionOf(newest)! > version)) return version;",
    "return version;",
  ],
  "a write fails when the state that it began on expires": [
    DELTA,
    "table/write/retry.ts",
    'if (!hasCode(error, "not-found") ||',
    "if (true ||",
  ],
  "an overwrite on an expired handle is not retryable": [
    BY_PATH,
    "table/write/append.ts",
    'if (!hasCode(error, "not-found") ||',
    "if (true ||",
  ],
  "an append lands though its column was replaced": [DELTA, "table/write/intake.ts", "? !now!.has(key)", "? false"],
  "an abort does not stop the commit": [DELTA, "storage/commit-file.ts", "if (outer.signal?.aborted)", "if (false)"],
  "a full disk leaves the outcome unknown": [
    DELTA,
    "storage/commit-file.ts",
    "failure && isRefusal(failure, store)",
    "false",
  ],
  "undo is not bound to its own commit": [DELTA, "table/write/commit-loop.ts", "[...undo, { ifState: state }]", "undo"],
  "txn is not checked": [BY_PATH, "table/write/transaction.ts", "if (txn && (", "if (false && ("],
  "ifState is not checked": [DELTA, "table/write/transaction.ts", "if (writer.isAt(String(ifState)))", "if (true)"],
  "a transaction lands though what it read has changed": [
    DELTA,
    "table/write/together.ts",
    'if (difference === "changed")',
    "if (false)",
  ],
  "rows that were appended are taken not to matter": [
    DELTA,
    "table/write/reads.ts",
    " && !(await this.#reaches(appended))",
    "",
  ],
  "a fast-forward does not look at main": [
    IN_CATALOG,
    "formats/iceberg/write/table-updates.ts",
    "from !== undefined &&",
    "false &&",
  ],
  "a restore and an expiry do not see each other": [
    DELTA,
    "formats/delta/write/restore.ts",
    "if (adds.length === 0) return;",
    "return;",
  ],
};

/** Where a history that goes wrong is rare, the last one that did is tried first. */
export const LIKELY_SEEDS = {
  "a snapshot that has expired is taken never to have landed": 533,
  "an overwrite on an expired handle is not retryable": 247,
  "an append lands though its column was replaced": 1953,
  "an abort does not stop the commit": 252,
  "undo is not bound to its own commit": 294,
  "rows that were appended are taken not to matter": 897,
  "a restore and an expiry do not see each other": 2523,
};

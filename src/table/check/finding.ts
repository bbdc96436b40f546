import { LakeError } from "../../base/lake-error.ts";

/** Later releases may add kinds. */
export type FindingKind =
  | "missing-file"
  | "missing-deletes"
  | "wrong-size"
  | "wrong-count"
  | "wrong-statistics"
  | "wrong-summary"
  | "schema-conflict"
  | "damaged-deletes"
  | "damaged-file"
  | "damaged-metadata"
  | "unreadable"
  | "mirror-differs"
  | "mirror-behind";

/** One thing that is wrong with a table. */
export interface Finding {
  /** After a warning, lakekit still reads the right rows, but another engine may not. */
  readonly severity: "error" | "warning";
  readonly kind: FindingKind;
  readonly file: string;
  readonly message: string;
  /** What to do about it. */
  readonly remedy: string;
}

const RESTORE = "restore the file from a backup, or roll back to a sound state";
const REWRITE = "rewrite the file, with `compact --sort-by` or `copy`";
const REMEDIES: Record<FindingKind, string> = {
  "missing-file": "restore the file, roll back to a sound state, or give up its rows with `check --repair`",
  "missing-deletes": `${RESTORE}; without it, deleted rows would come back`,
  "wrong-size": `Spark and Trino look for the footer at the recorded size; if the file was replaced, restore it; otherwise ${REWRITE}`,
  "wrong-count": RESTORE,
  "wrong-statistics": `filters may miss rows; ${REWRITE}`,
  "wrong-summary": "engines that trust it may count wrongly; `copy` the table, or commit with a writer that recounts",
  "schema-conflict": `some readers take the file's word; ${REWRITE}`,
  "damaged-deletes": `${RESTORE}; without it, deleted rows would come back`,
  "damaged-file": RESTORE,
  "damaged-metadata": RESTORE,
  unreadable: "read it with the engine that wrote it, and have that engine rewrite it",
  "mirror-differs": "copy any rows that you need from there, and make the mirror anew with `sync --rebuild`",
  "mirror-behind": "run `sync`",
};

const WARNINGS: readonly FindingKind[] = ["wrong-size", "schema-conflict", "mirror-behind"];

export function finding(kind: FindingKind, file: string, message: string): Finding {
  return { severity: WARNINGS.includes(kind) ? "warning" : "error", kind, file, message, remedy: REMEDIES[kind] };
}

/** A failure to read as a finding. One that says nothing about the table, such as a network's, is thrown again. */
export function findingOf(error: unknown, file: string, damaged: FindingKind, missing = damaged): Finding {
  const kinds = {
    "not-found": missing,
    "corrupt-file": damaged,
    "schema-mismatch": damaged,
    "limit-exceeded": "unreadable",
    unsupported: "unreadable",
  } as const;
  const kind = error instanceof LakeError ? kinds[error.code as keyof typeof kinds] : undefined;
  if (!kind || !(error instanceof LakeError)) throw error;
  return finding(kind, error.file ?? file, error.reason);
}

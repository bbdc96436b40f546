// Without a catalog, a commit is the creation of a file whose name only one writer can have.

import { compareBytes } from "../base/bytes.ts";
import { abortError, hasCode, LakeError, messageOf } from "../base/lake-error.ts";
import type { CheckedStorage } from "./checked-storage.ts";
import { familyOf } from "./location.ts";

/** A file system's answers that leave no write under way. */
const REFUSALS = ["ENOSPC", "EDQUOT", "EFBIG", "EROFS", "EACCES", "EPERM"];

export function unknownOutcome(file: string, cause: unknown): LakeError {
  return new LakeError("commit-unknown", cause instanceof LakeError ? cause.reason : messageOf(cause), { file, cause });
}

/** Whether the file has these bytes, which are unlike any other commit's, or `undefined` if it is not there. */
export async function holdsCommit(
  store: CheckedStorage,
  file: string,
  bytes: Uint8Array,
): Promise<boolean | undefined> {
  const status = await store.find(file);
  return status && status.size === bytes.length && compareBytes(await store.readAll(file), bytes) === 0;
}

function isRefusal(error: unknown, store: CheckedStorage): boolean {
  const code = ((error as Error).cause as { code?: string } | undefined)?.code;
  return store.isLocal || hasCode(error, "unsupported", "unauthorized") || REFUSALS.includes(code ?? "");
}

/**
 * Gives whether the file is ours. "It exists already" proves nothing, since a proxy or a retry may have repeated the
 * request. Any error but `commit-unknown` means that the file was not made.
 */
export async function putCommit(outer: CheckedStorage, file: string, bytes: Uint8Array): Promise<boolean> {
  if (outer.signal?.aborted) throw abortError(outer.signal);
  // From here on, an abort would only hide the outcome.
  const store = outer.uncancelled();
  let failure: unknown;
  try {
    if (await store.putIfAbsent(file, bytes)) return true;
  } catch (error) {
    failure = error;
  }
  const isOurs = await holdsCommit(store, file, bytes).catch((error: unknown) =>
    Promise.reject(unknownOutcome(file, failure ?? error)),
  );
  if (isOurs !== undefined) return isOurs;
  // A request to a remote store may still be on its way.
  throw failure && isRefusal(failure, store) ? failure : unknownOutcome(file, failure ?? "it was there, and is gone");
}

/** Spark counts as writing to a table for so long after its last commit. */
const ACTIVE_MILLISECONDS = 3_600_000;
const OVERWRITE_MILLISECONDS = 3000;

export const mayBeOverwritten = (file: string): boolean => familyOf(file) === "s3";

/**
 * On S3, Spark looks whether a version is free and then writes it with no condition, so it replaces a commit that came in
 * between. Beside Spark, a commit therefore counts only if it is still there when such a write would have ended.
 */
export async function outlastSpark(
  store: CheckedStorage,
  file: string,
  bytes: Uint8Array,
  lastSparkCommit: number,
): Promise<void> {
  if (!mayBeOverwritten(file) || Date.now() - lastSparkCommit > ACTIVE_MILLISECONDS) return;
  await new Promise((resolve) => setTimeout(resolve, OVERWRITE_MILLISECONDS));
  const isOurs = await holdsCommit(store.uncancelled(), file, bytes).catch((error: unknown) =>
    Promise.reject(unknownOutcome(file, error)),
  );
  if (!isOurs) throw unknownOutcome(file, "another engine has written over the commit");
}

// How a write gives way to other writers and to expiry.
import { hasCode, LakeError } from "../../base/lake-error.ts";

const LEAST_WAIT_MILLISECONDS = 25;
const MOST_WAIT_MILLISECONDS = 1500;
const MOST_REREADS = 20;

export function pauseBeforeRetry(tries: number): Promise<void> {
  const most = Math.min(MOST_WAIT_MILLISECONDS, LEAST_WAIT_MILLISECONDS * 2 ** tries);
  return new Promise((resolve) => setTimeout(resolve, Math.random() * most));
}

export function conflict(reason: string, file: string | undefined): LakeError {
  return new LakeError("conflict", `${reason}; nothing was committed`, { file, retryable: true });
}

export function alreadyExists(file: string): LakeError {
  return new LakeError("already-exists", "there is already a table here; append to it, or choose another place", {
    file,
  });
}

/**
 * A state may expire while it is read, and the cure is to read the newest. A file that is missing from that one too is
 * damage.
 */
export class MissingFiles {
  readonly #seen = new Set<string>();

  /** Throws the error unless it is worth reading again. */
  excuse(error: unknown): void {
    if (!hasCode(error, "not-found") || this.#seen.has(error.message)) throw error;
    if (this.#seen.add(error.message).size > MOST_REREADS)
      throw conflict(`${MOST_REREADS} states in a row expired while they were being read`, error.file);
  }
}

/** `read` must start from the table's newest state each time. */
export async function rereading<T>(read: () => Promise<T>): Promise<T> {
  for (const missing = new MissingFiles(); ; ) {
    try {
      return await read();
    } catch (error) {
      missing.excuse(error);
    }
  }
}

// Every failure that leaves lakekit is a `LakeError`, with a code for programs and the file at fault for people.
// `corrupt-file` is only for damage: a slip of our own is `internal`, and a store's failure is `io`.

/** What went wrong, for programs to act on. A code never changes its meaning; later releases may add codes. */
export type LakeErrorCode =
  | "invalid-argument"
  | "invalid-filter"
  | "invalid-query"
  | "invalid-value"
  | "unknown-column"
  | "not-found"
  | "not-a-table"
  | "corrupt-file"
  | "schema-mismatch"
  | "unsupported"
  | "limit-exceeded"
  | "io"
  | "unauthorized"
  | "invalid-input"
  | "already-exists"
  | "conflict"
  | "commit-unknown"
  | "aborted"
  | "closed"
  | "internal";

/** What a `LakeError` carries besides its code and reason. */
export interface LakeErrorOptions {
  file?: string | undefined;
  cause?: unknown;
  retryable?: boolean | undefined;
  position?: number | undefined;
}

/** The one error class that lakekit throws. */
export class LakeError extends Error {
  override readonly name = "LakeError";
  /** What went wrong. The manual's page of errors has the way out of each. */
  readonly code: LakeErrorCode;
  /** The message without the file. */
  readonly reason: string;
  /** The file or folder at fault, where there is one. */
  readonly file: string | undefined;
  /** Whether the same call may succeed later. */
  readonly retryable: boolean;
  /** For a fault in a filter or query: its index in the text, where a value of an `sql` template counts as one character. */
  readonly position: number | undefined;

  constructor(code: LakeErrorCode, reason: string, options: LakeErrorOptions = {}) {
    const file = options.file && withoutSecrets(options.file);
    super(file ? `${file}: ${reason}` : reason, options.cause === undefined ? undefined : { cause: options.cause });
    this.code = code;
    this.reason = reason;
    this.file = file;
    this.retryable = options.retryable ?? false;
    this.position = options.position;
  }
}

/** A URL may carry a password, or a signature in its query. */
export function withoutSecrets(file: string): string {
  if (!/^[a-z][a-z0-9+.-]*:\/\//i.test(file)) return file;
  return file.replace(/\/\/[^/]*:[^/]*@/, "//***@").replace(/\?.*=.*/s, "?***");
}

export function corrupt(reason: string, file?: string): LakeError {
  return new LakeError("corrupt-file", reason, { file });
}

export function unsupported(reason: string, file?: string): LakeError {
  return new LakeError("unsupported", reason, { file });
}

export function hasCode(error: unknown, ...codes: LakeErrorCode[]): error is LakeError {
  return error instanceof LakeError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Names the file on an error from a decoder, which knows only bytes. The innermost file wins. A decoder that finds damage
 * says so with a `LakeError`, so anything else is a fault of the code, and must not send the user to replace a sound file.
 */
export function inFile(error: unknown, file: string): LakeError {
  if (!(error instanceof LakeError)) {
    return new LakeError("internal", `lakekit failed while reading this file (${String(error)})`, {
      file,
      cause: error,
    });
  }
  if (error.file !== undefined || ["aborted", "closed", "invalid-value"].includes(error.code)) return error;
  const { code, reason, cause, retryable, position } = error;
  return new LakeError(code, reason, { file, cause, retryable, position });
}

/** For what another library's decoder threw: damage if it threw on purpose, and unchanged if its code slipped. */
export function asDamage(error: unknown, what: string): unknown {
  const isSlip = [TypeError, RangeError, ReferenceError].some((kind) => error instanceof kind);
  return isSlip || error instanceof LakeError ? error : corrupt(`${what} (${messageOf(error).slice(0, 120)})`);
}

/** Runs a decoder of `file`, so that whatever it throws names the file. */
export function decodingFile<T>(file: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    throw inFile(error, file);
  }
}

/** The same, for a decoder that pauses. */
export function pausingInFile<T>(file: string, decoding: Promise<T>): Promise<T> {
  return decoding.catch((error: unknown) => Promise.reject(inFile(error, file)));
}

export function abortError(signal: AbortSignal): LakeError {
  const cause: unknown = signal.reason;
  return cause instanceof LakeError ? cause : new LakeError("aborted", "the operation was aborted", { cause });
}

/** For a `catch`: what is not there becomes `undefined`. */
export function unlessMissing(error: unknown): undefined {
  if (!hasCode(error, "not-found")) throw error;
}

import { concatBytes, decodeUtf8 } from "../base/bytes.ts";
import { checkLimit, LIMITS, MIB } from "../base/limits.ts";
import type { CheckedStorage } from "./checked-storage.ts";

const CHUNK_BYTES = 8 * MIB;
const NEWLINE = 10;

/** The lines of a file, a chunk's worth at a time, so that no string holds all of it. Blank lines are left out. */
export async function* readLines(store: CheckedStorage, file: string): AsyncGenerator<string[]> {
  const { status, bytes: first } = await store.readPart(file, { offset: 0, length: CHUNK_BYTES });
  const { size } = status;
  let pending: Uint8Array[] = [];
  let lineStart = 0;
  for (let offset = 0; offset < size; offset += CHUNK_BYTES) {
    checkLimit("the length of a line", offset - lineStart, LIMITS.logLineBytes, file);
    const chunk = offset === 0 ? first : await store.read(file, offset, Math.min(CHUNK_BYTES, size - offset), status);
    const end = offset + chunk.length === size ? chunk.length : chunk.lastIndexOf(NEWLINE) + 1;
    if (end > 0) {
      const whole = chunk.subarray(0, end);
      const text = decodeUtf8(pending.length > 0 ? concatBytes([...pending, whole]) : whole);
      yield text
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean);
      pending = [];
      lineStart = offset + end;
    }
    if (end < chunk.length) pending.push(chunk.subarray(end));
  }
}

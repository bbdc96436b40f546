// apache-arrow trusts its metadata: it loops for as long as the counts say, and trips over what is missing.
// So it is checked first.

import { concatBytes, viewOf } from "../../base/bytes.ts";
import { corrupt, LakeError, unsupported } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { IpcLayout } from "./ipc-layout.ts";
import { BLOCK_BYTES, damaged, IpcMetadata, type TableName } from "./ipc-metadata.ts";

const CONTINUATION = -1;
const V4 = 3;
/** The footer's length, and the magic. */
const TRAILER_BYTES = 10;
const HEADERS: readonly (TableName | undefined)[] = [undefined, "schema", "dictionary", "batch"];

interface Message {
  readonly kind: TableName;
  /** Of the body that follows. */
  readonly size: number;
  /** By which later messages are judged. */
  readonly layout: IpcLayout;
}

function checkMessage(bytes: Uint8Array, layout: IpcLayout | undefined): Message {
  const metadata = new IpcMetadata(bytes, "message");
  const [kind, header] = [HEADERS[metadata.integer(metadata.root, 1, 1)], metadata.table(metadata.root, 2)];
  if (!kind || header === undefined)
    throw corrupt("this is not Arrow IPC data, or it is damaged: a message is of no known kind");
  checkVersion(metadata);
  metadata.check(header, kind);
  const size = metadata.integer(metadata.root, 3, 8);
  checkLimit("the size of an Arrow message", size, Number.MAX_SAFE_INTEGER);
  if ((kind === "schema") === Boolean(layout)) throw damaged("a schema must come first, and only once");
  // apache-arrow reads no body after a schema.
  if (kind === "schema" && size > 0) throw damaged("a schema has a body");
  if (kind === "batch") layout!.checkBatch(metadata, header, size);
  if (kind === "dictionary") layout!.checkDictionary(metadata, header, size);
  return { kind, size, layout: layout ?? new IpcLayout(metadata, header) };
}

/** Before version 4, of 2017, buffers were described in another way. */
function checkVersion(metadata: IpcMetadata): void {
  if (metadata.integer(metadata.root, 0, 2) < V4) throw unsupported("the Arrow metadata is older than version 4");
}

/** Where the metadata of the message that starts these bytes lies, if they hold enough to tell. Old writers have no marker. */
export function frameOf(bytes: Uint8Array): { start: number; end: number } | undefined {
  const start = bytes.length >= 4 && viewOf(bytes).getInt32(0, true) === CONTINUATION ? 8 : 4;
  if (bytes.length < start) return undefined;
  const length = viewOf(bytes).getInt32(start - 4, true);
  checkLimit("the size of Arrow metadata", length, LIMITS.footerBytes);
  return { start, end: start + length };
}

function moreAfterEnd(): LakeError {
  return new LakeError("invalid-input", "more data follows the end of the Arrow stream; give each stream by itself");
}

/** Passes a stream on, each message's metadata only once it is checked. */
export async function* checkedStream(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let held: Uint8Array = new Uint8Array();
  let body = 0;
  let layout: IpcLayout | undefined;
  let hasEnded = false;
  for await (const chunk of chunks) {
    if (hasEnded && chunk.some(Boolean)) throw moreAfterEnd();
    if (hasEnded) continue;
    held = held.length > 0 ? concatBytes([held, chunk]) : chunk;
    let sound = 0;
    for (;;) {
      const passed = Math.min(body, held.length - sound);
      sound += passed;
      body -= passed;
      const frame = frameOf(held.subarray(sound));
      if (!frame || sound + frame.end > held.length) break;
      if (frame.start === frame.end) {
        // The end marker is held back, since apache-arrow would stop there and pass over whatever follows.
        if (held.subarray(sound + frame.end).some(Boolean)) throw moreAfterEnd();
        [hasEnded, held] = [true, held.subarray(0, sound)];
        break;
      }
      ({ size: body, layout } = checkMessage(held.subarray(sound + frame.start, sound + frame.end), layout));
      sound += frame.end;
    }
    if (sound > 0) yield held.subarray(0, sound);
    held = held.subarray(sound);
  }
  if (held.length > 0 || body > 0) throw corrupt("the Arrow stream ends inside a message; it may be truncated");
}

/** The footer of an Arrow file, and each message that it points at. */
export async function checkIpcFile(store: CheckedStorage, path: string, size: number): Promise<void> {
  const read = (offset: number, length: number): Promise<Uint8Array> => {
    if (offset < 0 || length < 0 || offset + length > size) throw corrupt("the Arrow file's footer points outside it");
    checkLimit("the size of Arrow metadata", length, LIMITS.footerBytes);
    return store.read(path, offset, length);
  };
  const length = viewOf(await read(size - TRAILER_BYTES, 4)).getInt32(0, true);
  const footer = new IpcMetadata(await read(size - TRAILER_BYTES - length, length), "footer");
  const schema = footer.table(footer.root, 1);
  if (schema === undefined) throw damaged("the footer has no schema");
  const layout = new IpcLayout(footer, schema);
  for (const [index, kind] of [
    [2, "dictionary"],
    [3, "batch"],
  ] as const) {
    for (const block of footer.list(footer.root, index, BLOCK_BYTES)) {
      const offset = footer.integerAt(block, 8);
      const bytes = await read(offset, footer.integerAt(block + 8, 4));
      const frame = frameOf(bytes);
      const message =
        frame && frame.end <= bytes.length && checkMessage(bytes.subarray(frame.start, frame.end), layout);
      if (!message || message.kind !== kind || offset + frame.end + message.size > size)
        throw corrupt("the Arrow file's footer does not agree with its messages");
    }
  }
}

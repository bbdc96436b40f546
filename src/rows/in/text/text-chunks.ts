import { concatBytes, encodeUtf8, hasMagic } from "../../../base/bytes.ts";
import { corrupt, LakeError, messageOf } from "../../../base/lake-error.ts";
import { optionName } from "../misfit.ts";

type Chunks = AsyncGenerator<Uint8Array>;

const MARKS = [
  ["\xef\xbb\xbf", "utf-8"],
  ["\xff\xfe", "utf-16le"],
  ["\xfe\xff", "utf-16be"],
] as const;
const MARK_BYTES = 3;

export function notEncodedAs(encoding: string): string {
  return `the text is not ${encoding}; name its encoding, such as windows-1252, with ${optionName("encoding")}`;
}

async function firstBytes(chunks: Chunks): Promise<Uint8Array> {
  let head: Uint8Array = new Uint8Array();
  while (head.length < MARK_BYTES) {
    const { done, value } = await chunks.next();
    if (done) break;
    head = head.length > 0 ? concatBytes([head, value]) : value;
  }
  return head;
}

async function* following(head: Uint8Array, chunks: Chunks): Chunks {
  try {
    yield head;
    yield* chunks;
  } finally {
    await chunks.return(undefined);
  }
}

async function* gunzipped(chunks: Chunks, file: string): Chunks {
  const { readable, writable } = new DecompressionStream("gzip");
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  let failure: unknown;
  const feed = async (): Promise<void> => {
    for await (const chunk of chunks) await writer.write(chunk as Uint8Array<ArrayBuffer>);
    await writer.close();
  };
  const feeding = feed().catch((error: unknown) => {
    failure = error;
    return writer.abort(error).catch(() => {});
  });
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } catch (error) {
    throw failure instanceof LakeError ? failure : corrupt(`the gzip data is damaged (${messageOf(error)})`, file);
  } finally {
    await reader.cancel().catch(() => {});
    await feeding;
  }
}

async function* transcoded(chunks: Chunks, encoding: string, file: string): Chunks {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const decode = (chunk: Uint8Array | undefined): Uint8Array => {
    try {
      return encodeUtf8(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch {
      throw new LakeError("invalid-input", notEncodedAs(encoding), { file });
    }
  };
  for await (const chunk of chunks) yield decode(chunk);
  yield decode(undefined);
}

/** A text file as UTF-8, without gzip or a byte-order mark. What is UTF-8 already is checked as it is parsed. */
export async function* textChunks(stored: Chunks, given: string | undefined, file: string): Chunks {
  let chunks = stored;
  let head = await firstBytes(chunks);
  if (hasMagic(head, 0, "\x1f\x8b")) {
    chunks = gunzipped(following(head, chunks), file);
    head = await firstBytes(chunks);
  }
  const [mark = "", encoding = new TextDecoder(given).encoding] =
    MARKS.find(([bytes]) => hasMagic(head, 0, bytes)) ?? [];
  const text = following(head.subarray(mark.length), chunks);
  yield* encoding === "utf-8" ? text : transcoded(text, encoding, file);
}

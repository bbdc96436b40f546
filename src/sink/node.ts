// What the sink needs of Node's own modules. Unlike the library, it never runs in a browser.
import { isUtf8 } from "node:buffer";
import { createPrivateKey, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { Agent, type AgentOptions } from "node:https";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Readable } from "node:stream";
import { createSecureContext } from "node:tls";

export { randomUUID };

const { utf8Slice, utf8Write } = Buffer.prototype as unknown as {
  utf8Slice(this: Uint8Array, start: number, end: number): string;
  utf8Write(this: Uint8Array, text: string, at: number): number;
};

/** Several times faster than a `TextDecoder` on short texts. `undefined` if the bytes are not UTF-8. */
export function utf8At(bytes: Uint8Array, start: number, end: number): string | undefined {
  const text = utf8Slice.call(bytes, start, end);
  return text.includes("\uFFFD") && !isUtf8(bytes.subarray(start, end)) ? undefined : text;
}

/** `target` must have room. Returns the number of bytes. */
export function writeUtf8(target: Uint8Array, at: number, text: string): number {
  return utf8Write.call(target, text, at);
}

export const utf8Length = (text: string): number => Buffer.byteLength(text);
export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
export const readChunks = (path: string): AsyncIterable<Uint8Array> => createReadStream(path);
export const streamOf = (bytes: Uint8Array): Readable => Readable.from([asBuffer(bytes)], { objectMode: false });
export const agentWith = (tls: AgentOptions): Agent => new Agent({ ...tls, keepAlive: false });

/** A PEM key without its password, or `undefined` if it cannot be read. */
export function unlockKey(key: string, passphrase: string | undefined): string | undefined {
  try {
    return String(createPrivateKey({ key, passphrase }).export({ type: "pkcs8", format: "pem" }));
  } catch {
    return undefined;
  }
}

export function opensPkcs12(store: Uint8Array, passphrase: string | undefined): boolean {
  try {
    return Boolean(createSecureContext({ pfx: asBuffer(store), passphrase }));
  } catch {
    return false;
  }
}

export async function withTemporaryFile<T>(bytes: Uint8Array, use: (path: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "lakekit-"));
  try {
    await writeFile(join(folder, "rows"), bytes);
    return await use(join(folder, "rows"));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** A CommonJS package from beside lakekit or the working directory, or `undefined` if it is in neither. */
export function requireOptional(name: string): unknown {
  for (const base of [import.meta.url, resolve("package.json")]) {
    const load = createRequire(base);
    try {
      load.resolve(name);
    } catch {
      continue;
    }
    return load(name);
  }
  return undefined;
}

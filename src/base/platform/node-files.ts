import type { BigIntStats } from "node:fs";
import { resolve, sep } from "node:path";
import { KIB, MIB } from "../limits.ts";
import { builtIn } from "./node-built-in.ts";
import type { FileSystem, LocalFile } from "./platform.ts";

const { closeSync, fstatSync, openSync, read, readdirSync, readSync, realpathSync, statSync } = builtIn("fs");

/** A blocking read costs far less than a trip through the thread pool. A longer one could hold the event loop for a slow disk. */
const BLOCKING_READ_BYTES = 256 * KIB;
const MOST_READ_BYTES = 1024 * MIB;

function etagOf(stats: BigIntStats): string {
  return `${stats.ino}-${stats.size}-${stats.mtimeNs}`;
}

function isMissing(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === "ENOENT" || code === "ENOTDIR";
}

function stat(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

function open(path: string): LocalFile & { readonly descriptor: number } {
  // Opening a named pipe would wait for ever.
  if (!stat(path)?.isFile()) throw Object.assign(new Error("no such file"), { code: "ENOENT" });
  const descriptor = openSync(path, "r");
  const stats = fstatSync(descriptor, { bigint: true });
  return {
    descriptor,
    size: Number(stats.size),
    etag: etagOf(stats),
    read(target, offset) {
      let done = 0;
      for (let got = 1; got > 0 && done < target.length; done += got) {
        got = readSync(descriptor, target, done, Math.min(target.length - done, MOST_READ_BYTES), offset + done);
      }
      return done;
    },
    close: () => closeSync(descriptor),
  };
}

function readAside(descriptor: number, target: Uint8Array, offset: number): Promise<number> {
  return new Promise((resolve, reject) => {
    const length = Math.min(target.length, MOST_READ_BYTES);
    read(descriptor, target, 0, length, offset, (error, got) => (error ? reject(error) : resolve(got)));
  });
}

export const nodeFiles: FileSystem = {
  resolve,
  realPath: (path) => realpathSync(path).replaceAll(sep, "/"),
  open,
  create: async (path) => (await import("./node-writes.ts")).createFile(path),
  putIfAbsent: async (path, bytes) => (await import("./node-writes.ts")).putIfAbsent(path, bytes),
  delete: async (path) => (await import("./node-writes.ts")).deleteFile(path),

  stat(path) {
    const stats = stat(path);
    return stats?.isFile()
      ? { size: Number(stats.size), etag: etagOf(stats), modified: Number(stats.mtimeMs) }
      : undefined;
  },

  async read(path, offset, length) {
    const file = open(path);
    try {
      const bytes = new Uint8Array(Math.max(0, Math.min(length, file.size - offset)));
      if (bytes.length <= BLOCKING_READ_BYTES) return bytes.subarray(0, file.read(bytes, offset));
      let done = 0;
      for (let got = 1; got > 0 && done < bytes.length; done += got)
        got = await readAside(file.descriptor, bytes.subarray(done), offset + done);
      return bytes.subarray(0, done);
    } finally {
      file.close();
    }
  },

  async list(path) {
    try {
      return readdirSync(path, { withFileTypes: true }).map((entry) => ({
        name: entry.name,
        folder: entry.isSymbolicLink() ? stat(`${path}/${entry.name}`)?.isDirectory() === true : entry.isDirectory(),
        ...(entry.isSymbolicLink() && { link: true }),
      }));
    } catch (error) {
      if (isMissing(error)) return [];
      throw error;
    }
  },
};

import type { BigIntStats } from "node:fs";
import { resolve, sep } from "node:path";
import { MIB } from "../limits.ts";
import { builtIn } from "./node-built-in.ts";
import type { FileSystem, LocalFile } from "./platform.ts";

const { closeSync, fstatSync, openSync, readdirSync, readSync, realpathSync, statSync } = builtIn("fs");

/** A blocking read costs far less than a trip through the thread pool. A longer one pauses after this much. */
const BLOCKING_READ_BYTES = 8 * MIB;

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

function open(path: string): LocalFile {
  // Opening a named pipe would wait for ever.
  if (!stat(path)?.isFile()) throw Object.assign(new Error("no such file"), { code: "ENOENT" });
  const descriptor = openSync(path, "r");
  const stats = fstatSync(descriptor, { bigint: true });
  return {
    size: Number(stats.size),
    etag: etagOf(stats),
    read(target, offset) {
      let done = 0;
      for (let got = 1; got > 0 && done < target.length; done += got) {
        got = readSync(descriptor, target, done, Math.min(target.length - done, 1024 * MIB), offset + done);
      }
      return done;
    },
    close: () => closeSync(descriptor),
  };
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
      for (let done = 0; done < bytes.length; done += BLOCKING_READ_BYTES) {
        if (done > 0) await new Promise(setImmediate);
        const part = bytes.subarray(done, done + BLOCKING_READ_BYTES);
        const got = file.read(part, offset + done);
        if (got < part.length) return bytes.subarray(0, done + got);
      }
      return bytes;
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

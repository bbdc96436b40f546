import { concatBytes } from "../base/bytes.ts";
import { missing } from "./checked-storage.ts";
import { joinPath } from "./location.ts";
import type { FileStatus, FolderEntry, Storage } from "./storage.ts";

/** An empty store in this process's memory. Any text is a location in it, and `/` makes folders. */
export function memoryStorage(): Required<Omit<Storage, "identity" | "readPart">> {
  const files = new Map<string, { bytes: Uint8Array; status: FileStatus }>();
  let writes = 0;
  const put = (location: string, chunks: readonly Uint8Array[]): void => {
    const bytes = concatBytes(chunks);
    files.set(location, { bytes, status: { size: bytes.length, etag: String(++writes), modified: Date.now() } });
  };
  return {
    stat: async (location) => files.get(location)?.status,

    async read(location, offset, length) {
      const file = files.get(location);
      if (!file) throw missing(location);
      return file.bytes.subarray(offset, offset + length);
    },

    async list(location) {
      const prefix = joinPath(location, "");
      const entries = new Map<string, FolderEntry>();
      for (const [path, { status }] of files) {
        if (!path.startsWith(prefix)) continue;
        const [name, inner] = path.slice(prefix.length).split("/", 2) as [string, string?];
        if (inner === undefined)
          entries.set(name, { name, folder: false, size: status.size, modified: status.modified });
        else entries.set(`${name}/`, { name, folder: true });
      }
      return [...entries.values()];
    },

    async create(location) {
      const chunks: Uint8Array[] = [];
      return {
        write: async (chunk) => void chunks.push(chunk),
        close: async () => put(location, chunks),
        abort: async () => {},
      };
    },

    async putIfAbsent(location, bytes) {
      if (files.has(location)) return false;
      put(location, [bytes]);
      return true;
    },

    delete: async (location) => void files.delete(location),
  };
}

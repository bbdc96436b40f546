import { platform } from "#platform";
import { unsupported } from "../base/lake-error.ts";
import type { FileSystem } from "../base/platform/platform.ts";
import { schemeOf, withoutFileScheme } from "./location.ts";
import type { Storage } from "./storage.ts";

export function fileSystem(): FileSystem {
  if (!platform.files) throw unsupported("there is no file system here; pass a `storage`");
  return platform.files;
}

/** The path of a location that a table's metadata gives. Other schemes are refused, and never contacted. */
export function localPath(location: string): string {
  const scheme = schemeOf(location) ?? "file";
  if (scheme === "file") return withoutFileScheme(location);
  throw unsupported(
    `a local table cannot have files in ${scheme}: storage; open the table where its files are`,
    location,
  );
}

export const localStorage: Storage = {
  identity: "file",
  stat: async (location) => fileSystem().stat(localPath(location)),
  read: async (location, offset, length) => fileSystem().read(localPath(location), offset, length),
  list: async (location) => fileSystem().list(localPath(location)),
  create: async (location) => fileSystem().create(localPath(location)),
  putIfAbsent: async (location, bytes) => fileSystem().putIfAbsent(localPath(location), bytes),
  delete: async (location) => fileSystem().delete(localPath(location)),
};

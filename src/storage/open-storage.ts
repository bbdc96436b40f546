import { LakeError, unsupported } from "../base/lake-error.ts";
import { fileSystem, localPath, localStorage } from "./local-storage.ts";
import { decodePercent, familyOf, type StoreFamily, schemeOf, webPath, withoutTrailingSlash } from "./location.ts";
import type { Connect } from "./object-service.ts";
import type { Storage } from "./storage.ts";
import type { StorageConfig } from "./storage-config.ts";
import { checkProperties } from "./storage-keys.ts";

const READING = ["stat", "read", "readPart"] as const;
const ALL = [...READING, "list", "create", "putIfAbsent", "delete"] as const;

const SERVICES: Record<Exclude<StoreFamily, "https">, () => Promise<Connect>> = {
  s3: async () => (await import("./s3/connect-s3.ts")).connectS3,
  gs: async () => (await import("./gcs/connect-gcs.ts")).connectGcs,
  abfss: async () => (await import("./azure/connect-azure.ts")).connectAzure,
};

/** A store whose code is loaded by its first call. A load that fails, as when a catalog is down, is tried again. */
function lazily(methods: readonly (typeof ALL)[number][], load: () => Promise<Storage>): Storage {
  let loading: Promise<Storage> | undefined;
  const facade: Record<string, unknown> = {};
  for (const name of methods) {
    facade[name] = async (...args: unknown[]) => {
      loading ??= load();
      const storage = await loading.catch((error: unknown) => {
        loading = undefined;
        throw error;
      });
      facade.identity = storage.identity;
      return (storage[name] as (...given: unknown[]) => unknown)(...args);
    };
  }
  return facade as unknown as Storage;
}

/**
 * The store that holds `location`, which has not been contacted yet. It serves only locations of the same kind, so a
 * table's metadata can lead neither from a remote store to local files nor from one store to another.
 */
export function openStorage(location: string, config: StorageConfig = {}): Storage {
  checkProperties(config.properties ?? {}, location);
  const scheme = schemeOf(location) ?? "file";
  if (scheme === "file") return localStorage;
  const family = familyOf(location);
  if (!family)
    throw unsupported(`${scheme}: locations are not supported; copy the table, or pass a \`storage\``, location);
  if (family === "https") {
    if (!URL.canParse(location)) throw new LakeError("invalid-argument", "this is not a URL", { file: location });
    return lazily(READING, async () =>
      (await import("./web-storage.ts")).webStorage(location, config.properties ?? {}),
    );
  }
  return lazily(ALL, async () => {
    const [{ objectStorage }, connect] = await Promise.all([import("./object-storage.ts"), SERVICES[family]()]);
    return objectStorage(location, config, connect);
  });
}

/** The store and path of a location that a user gives. A `URL`, and a `file:` or web address, is escaped as URLs are. */
export function resolveLocation(
  location: string | URL,
  storage: Storage | undefined,
  config?: StorageConfig,
): { storage: Storage; path: string } {
  const text = location instanceof URL ? location.href : location;
  if (typeof text !== "string" || text === "") throw new LakeError("invalid-argument", "a path or URL is needed");
  if (storage) return { storage, path: withoutTrailingSlash(text) };
  if (familyOf(text) === "https") return { storage: openStorage(text, config), path: webPath(new URL(text)) };
  const unescaped = schemeOf(text) === "file" || location instanceof URL ? decodePercent(text) : text;
  const opened = openStorage(unescaped, config);
  if (opened !== localStorage) return { storage: opened, path: withoutTrailingSlash(unescaped) };
  const absolute = fileSystem().resolve(localPath(unescaped));
  return { storage: opened, path: absolute.startsWith("/") ? absolute : absolute.replaceAll("\\", "/") };
}

import { hasCode, unlessMissing, unsupported } from "../base/lake-error.ts";
import { asObject, asObjects, asString, own, type Properties } from "../base/shape.ts";
import { parseMetadata, type TableMetadata } from "../formats/iceberg/metadata.ts";
import type { MetadataSource } from "../formats/iceberg/metadata-source.ts";
import { icebergSnapshot } from "../formats/iceberg/open-iceberg.ts";
import { joinPath } from "../storage/location.ts";
import type { Storage } from "../storage/storage.ts";
import type { Access, FoundTable } from "./backend.ts";
import { replaced, taken } from "./error-codes.ts";
import { remoteSigner } from "./remote-signing.ts";
import { type RestApi, settingsIn } from "./rest-api.ts";
import { creatingCommit } from "./rest-create.ts";
import type { CatalogSettings } from "./settings.ts";
import { formatName, type Name } from "./table-name.ts";
import { type Grant, tableStorage } from "./table-storage.ts";

export interface LoadedTable {
  readonly metadata: TableMetadata;
  readonly config: CatalogSettings;
  readonly grants: readonly Grant[];
  /** For a staged table, which cannot be loaded yet: stages it again in the same place, to get new credentials. */
  readonly restage?: (() => Promise<LoadedTable>) | undefined;
}

function metadataIn(reply: Properties): TableMetadata {
  const file = asString(reply["metadata-location"], "metadata-location");
  return { ...parseMetadata(asObject(reply.metadata, "the table's metadata"), file), inCatalog: true };
}

function grantsIn(reply: Properties): Grant[] {
  return asObjects(reply["storage-credentials"] ?? [], "storage-credentials").map(({ prefix, config }) => ({
    prefix: asString(prefix, "a credential's prefix"),
    settings: settingsIn(config, "a credential's config"),
  }));
}

export function parseLoadedTable(reply: Properties): LoadedTable {
  return {
    metadata: metadataIn(reply),
    config: settingsIn(reply.config, "the table's config"),
    grants: grantsIn(reply),
  };
}

/** A staged table has no metadata file yet. */
export function parseStagedTable(reply: Properties): LoadedTable {
  if (reply["metadata-location"]) return parseLoadedTable(reply);
  const file = joinPath(asString(own(reply.metadata, "location"), "the table's location"), "metadata/staged");
  const staged = parseLoadedTable({ ...reply, "metadata-location": file });
  return { ...staged, metadata: { ...staged.metadata, isDraft: true } };
}

export function loadTable(api: RestApi, name: Name, { signal }: Access): Promise<LoadedTable> {
  return api.call("loadTable", name, { signal }, parseLoadedTable);
}

export function storageOf(api: RestApi, name: Name, loaded: LoadedTable, access: Access): Promise<Storage> {
  const { location, uuid } = loaded.metadata;
  const withConfig = ({ config, grants }: LoadedTable): Grant[] =>
    [{ prefix: "", settings: {} }, ...grants].map(({ prefix, settings }) => ({
      prefix,
      settings: { ...servedBy(api), ...config, ...settings },
    }));
  const reload = async (): Promise<Grant[]> => {
    const { token } = loaded.config;
    if (loaded.grants.length > 0 && api.offers("loadCredentials"))
      return withConfig({ ...loaded, grants: await api.call("loadCredentials", name, { token }, grantsIn) });
    const again = await loadTable(api, name, {});
    if (again.metadata.uuid !== uuid) throw replaced(name);
    return withConfig(again);
  };
  const renew = (): Promise<Grant[]> =>
    reload().catch(async (error: unknown) =>
      loaded.restage && hasCode(error, "not-found") ? withConfig(await loaded.restage()) : Promise.reject(error),
    );
  return tableStorage(
    {
      location,
      given: api.given,
      first: async () => withConfig(loaded),
      renew,
      signer: (served) => remoteSigner(api, served),
    },
    access,
  );
}

/** What the server's defaults and overrides have added to the user's settings, or changed. */
function servedBy({ settings, given }: RestApi): CatalogSettings {
  return Object.fromEntries(Object.entries(settings).filter(([key, value]) => given[key] !== value));
}

export async function restTable(api: RestApi, name: Name, loaded: LoadedTable, access: Access): Promise<FoundTable> {
  const { metadata } = loaded;
  // Such a catalog may filter rows or mask columns while it plans.
  if ({ ...api.settings, ...loaded.config }["scan-planning-mode"]?.toLowerCase() === "server")
    throw unsupported(`the catalog demands server-side scan planning for ${formatName(name)}, which is not supported`);
  let { token } = loaded.config;
  let isStaged = metadata.isDraft === true;
  const source: MetadataSource = {
    refusesPositionDeletes: api.given.uri!.includes("/unity-catalog/iceberg"),
    async load({ store }) {
      const newer = await (isStaged ? loadTable(api, name, store).catch(unlessMissing) : loadTable(api, name, store));
      if (!newer) return metadata;
      if (isStaged && newer.metadata.uuid !== metadata.uuid) throw taken(name);
      isStaged = false;
      ({ token } = newer.config);
      return newer.metadata;
    },
    checkWritable: () => api.require("updateTable"),
    async commit(base, commit, { store: { signal } }) {
      const { requirements, updates } = base.isDraft ? creatingCommit(base, commit) : commit;
      const body = { identifier: { namespace: name.slice(0, -1), name: name.at(-1) }, requirements, updates };
      const committed = await api.call("updateTable", name, { body, token, signal }, metadataIn);
      isStaged = false;
      return committed;
    },
  };
  return {
    format: "iceberg",
    location: metadata.location,
    storage: await storageOf(api, name, loaded, access),
    open: async ({ state }) => icebergSnapshot(source, metadata, state),
  };
}

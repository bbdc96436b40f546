import { unsupported } from "../base/lake-error.ts";
import { asInteger, asObjects, asString, isObject, optional, own, type Properties } from "../base/shape.ts";
import { openCatalogDelta, type RatifiedCommits } from "../formats/delta/open-delta.ts";
import { Expiring } from "../storage/http/expiring.ts";
import { localStorage } from "../storage/local-storage.ts";
import { withoutTrailingSlash } from "../storage/location.ts";
import type { Storage } from "../storage/storage.ts";
import type { OpenContext, Snapshot } from "../table/format.ts";
import { invalidArgument } from "../table/scan-options.ts";
import { allPages } from "./all-pages.ts";
import { ApiClient } from "./api-client.ts";
import { authorizerFor } from "./authorizer.ts";
import type { Access, Backend, FoundTable } from "./backend.ts";
import { replaced } from "./error-codes.ts";
import { type CatalogSettings, flattenSettings, required } from "./settings.ts";
import { formatName, type Name, pathSegment } from "./table-name.ts";
import { type Grant, tableStorage } from "./table-storage.ts";
import { ratifiedCommits } from "./unity-commits.ts";

export const UNITY_PATH = "/api/2.1/unity-catalog";
const MANAGED_FEATURES = ["delta.feature.catalogManaged", "delta.feature.catalogOwned-preview"];

interface TableInfo {
  readonly id: string;
  readonly location: string;
  readonly isExternal: boolean;
  readonly isCatalogManaged: boolean;
}

function parseTableInfo(info: Properties, name: string): TableInfo {
  const format = info.data_source_format;
  if (format === "ICEBERG" || String(info.securable_kind).includes("ICEBERG_MANAGED"))
    throw unsupported(`${name} is an Iceberg table; open it through Unity's Iceberg REST endpoint`);
  if (format !== "DELTA" || !["MANAGED", "EXTERNAL"].includes(String(info.table_type)))
    throw unsupported(
      `${name} is not a Delta table: its type is ${[info.table_type, format].filter(Boolean).join(", ")}`,
    );
  if (info.row_filter || asObjects(info.columns ?? [], "columns").some(({ mask }) => mask))
    throw unsupported(`${name} has a row filter or a column mask, which only the catalog's own engine applies`);
  return {
    id: asString(info.table_id, "table_id"),
    location: withoutTrailingSlash(asString(info.storage_location, "storage_location")),
    isExternal: info.table_type === "EXTERNAL",
    isCatalogManaged: MANAGED_FEATURES.some((key) => own(info.properties, key) !== undefined),
  };
}

function parseGrant(reply: Properties, location: string): Grant[] {
  const { aws_temp_credentials: aws, azure_user_delegation_sas: azure, gcp_oauth_token: gcp } = reply;
  const expiry = optional(asInteger, reply.expiration_time, "expiration_time");
  const s3 = aws ?? reply.r2_temp_credentials;
  const settings = flattenSettings({
    s3: isObject(s3)
      ? {
          "access-key-id": s3.access_key_id,
          "secret-access-key": s3.secret_access_key,
          "session-token": s3.session_token,
          "session-token-expires-at-ms": expiry,
          [`access-points.${location.split("/")[2]}`]: s3.access_point,
        }
      : undefined,
    adls: isObject(azure) ? { "sas-token": azure.sas_token, "sas-token-expires-at-ms": expiry } : undefined,
    gcs: isObject(gcp) ? { "oauth2.token": gcp.oauth_token, "oauth2.token-expires-at": expiry } : undefined,
  });
  return [{ prefix: "", settings }];
}

/** A commit or a deletion would go behind the catalog's back. */
function readOnly(snapshot: Snapshot, name: Name): Snapshot {
  const refuse = (): never => {
    throw unsupported(
      `${formatName(name)} is managed by Unity Catalog, and can only be read; an external table takes writes`,
    );
  };
  return {
    ...snapshot,
    writer: refuse,
    keeper: refuse,
    refresh: async (context) => readOnly(await snapshot.refresh(context), name),
  };
}

/** The right to write is asked for only by the first write, so a user who may only read is not turned away. */
function withWrites(reading: Storage, open: () => Promise<Storage>): Storage {
  if (reading === localStorage) return reading;
  const writing = new Expiring(async () => ({ value: await open() }));
  return Object.assign(Object.create(reading) as Storage, {
    create: async (...given) => (await writing.get()).create!(...given),
    putIfAbsent: async (...given) => (await writing.get()).putIfAbsent!(...given),
    delete: async (...given) => (await writing.get()).delete!(...given),
  } satisfies Partial<Storage>);
}

/** Unity Catalog's Delta tables. External ones take writes, as commits to their logs. */
export class UnityCatalog implements Backend {
  readonly kind = "Unity Catalog";
  readonly #client: ApiClient;
  readonly #settings: CatalogSettings;
  readonly #root: string;

  private constructor(client: ApiClient, settings: CatalogSettings, root: string) {
    this.#client = client;
    this.#settings = settings;
    this.#root = root;
  }

  static async connect(settings: CatalogSettings): Promise<UnityCatalog> {
    const uri = required(settings, "uri");
    const host = uri.endsWith(UNITY_PATH) ? uri.slice(0, -UNITY_PATH.length) : uri;
    const authorizer = await authorizerFor(settings, { url: `${host}/oidc/v1/token`, scope: "all-apis" });
    return new UnityCatalog(new ApiClient(settings, authorizer), settings, host + UNITY_PATH);
  }

  async namespaces([catalog, schema]: Name, access: Access): Promise<string[]> {
    if (schema !== undefined) return [];
    return this.#list(catalog === undefined ? "catalogs" : "schemas", { catalog_name: catalog }, access);
  }

  async tables(namespace: Name, access: Access): Promise<string[]> {
    if (namespace.length > 2) throw invalidArgument("a namespace in Unity Catalog is catalog or catalog.schema");
    const [catalog_name, schema_name] = namespace;
    return schema_name === undefined ? [] : this.#list("tables", { catalog_name, schema_name }, access);
  }

  async find(name: Name, access: Access): Promise<FoundTable> {
    if (name.length !== 3 || name.some((level) => level.includes(".")))
      throw invalidArgument(`a table in Unity Catalog is named catalog.schema.table, not ${formatName(name)}`);
    const opened = await this.#describe(name, access);
    const { id, location } = opened;
    const storageFor = (operation: string, first: Access): Promise<Storage> => {
      const [url, body] = [`${this.#root}/temporary-table-credentials`, { table_id: id, operation }];
      const renew = ({ signal }: Access = {}): Promise<Grant[]> =>
        this.#client.call("POST", url, { body, signal, repeatable: true }, (reply) => parseGrant(reply, location));
      return tableStorage({ location, given: this.#settings, first: () => renew(first), renew }, access);
    };
    const reading = await storageFor("READ", access);
    const ask = async ({ store }: OpenContext, isRefresh: boolean): Promise<RatifiedCommits | undefined> => {
      const now = isRefresh ? await this.#describe(name, store) : opened;
      if (now.id !== id || now.location !== location) throw replaced(name);
      return now.isCatalogManaged
        ? ratifiedCommits(this.#client, this.#root, { name, id, location }, store.signal)
        : undefined;
    };
    return {
      format: "delta",
      location,
      storage: opened.isExternal && !access.storage ? withWrites(reading, () => storageFor("READ_WRITE", {})) : reading,
      async open(context) {
        const snapshot = await openCatalogDelta(location, ask, context);
        return opened.isExternal ? snapshot : readOnly(snapshot, name);
      },
    };
  }

  #describe(name: Name, { signal }: Access): Promise<TableInfo> {
    const url = `${this.#root}/tables/${name.map(pathSegment).join(".")}`;
    return this.#client.call("GET", url, { signal }, (info) => parseTableInfo(info, formatName(name)));
  }

  #list(what: string, query: Record<string, string | undefined>, { signal }: Access): Promise<string[]> {
    return allPages((page_token) =>
      this.#client.call("GET", `${this.#root}/${what}`, { query: { ...query, page_token }, signal }, (reply) => [
        asObjects(reply[what] ?? [], what).map(({ name }) => asString(name, "a name")),
        reply.next_page_token,
      ]),
    );
  }
}

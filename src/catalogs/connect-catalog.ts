// From a name, a URL or properties to an open catalog.

import { platform } from "#platform";
import { unsupported } from "../base/lake-error.ts";
import { isObject } from "../base/shape.ts";
import { awsRegion } from "../storage/http/aws-credentials.ts";
import { awsEndpoint, awsHost } from "../storage/http/aws-profile.ts";
import { familyOf } from "../storage/location.ts";
import { parseEndpoint } from "../storage/settings.ts";
import { asksForProtection, checkStorageOptions } from "../storage/storage-keys.ts";
import { invalidArgument } from "../table/scan-options.ts";
import { hasCredentials } from "./authorizer.ts";
import type { Access, Backend } from "./backend.ts";
import { type Catalog, OpenCatalog } from "./catalog.ts";
import { configuredCatalog } from "./config.ts";
import { FolderCatalog } from "./folder-catalog.ts";
import type { PointerStore } from "./pointer/pointer-store.ts";
import { RestApi } from "./rest-api.ts";
import { RestCatalog } from "./rest-catalog.ts";
import { type CatalogSettings, flattenSettings, isCatalogKey, required } from "./settings.ts";
import { UNITY_PATH, UnityCatalog } from "./unity-catalog.ts";

/** By PyIceberg's keys: `type`, `uri`, `warehouse`, `token`, `credential`, `s3.endpoint` and so on. */
export interface CatalogProperties {
  readonly [key: string]: string | number | boolean | undefined | CatalogProperties;
}

/** An open catalog, the name of a configured one, the URL of a server or a warehouse's folder, or properties. */
export type CatalogChoice = Catalog | string | URL | CatalogProperties;

/** How `openCatalog` reaches a catalog, and the stores of its tables. */
export interface CatalogOptions extends Access {
  /** Laid over those of the catalog. */
  readonly properties?: CatalogProperties | undefined;
  readonly onWarning?: ((message: string) => void) | undefined;
}

const KNOWN_CLASS = /\.(REST|Glue|Hadoop|Hive|Sql|Jdbc)Catalog$/i;
const TYPES_BY_URI: readonly [RegExp, string][] = [
  [/^thrift:/i, "hive"],
  [/^(sqlite|postgres(ql)?|mysql|jdbc)\b/i, "sql"],
  [new RegExp(`${UNITY_PATH}/*$`), "unity"],
  [/./, "rest"],
];

const loadSql = async (settings: CatalogSettings): Promise<PointerStore> =>
  (await import("./pointer/sql-store.ts")).sqlStore(settings);
const POINTER_STORES: Readonly<Record<string, typeof loadSql>> = {
  sql: loadSql,
  jdbc: loadSql,
  hive: async (settings) => (await import("./pointer/hive-store.ts")).hiveStore(settings),
  glue: async (settings) => (await import("./pointer/glue-store.ts")).glueStore(settings),
};

async function settingsOf(choice: Exclude<CatalogChoice, Catalog> | undefined): Promise<CatalogSettings> {
  if (isObject(choice) && !(choice instanceof URL)) return flattenSettings(choice);
  const text = choice instanceof URL ? choice.href : choice;
  if (text === "" || (text !== undefined && typeof text !== "string"))
    throw invalidArgument("a catalog is a name, a URL or an object of properties");
  if (text === undefined || !/[/\\]/.test(text)) {
    const { name, settings } = await configuredCatalog(text);
    return { name, ...settings };
  }
  const isServer = familyOf(text) === "https" || TYPES_BY_URI.slice(0, 2).some(([pattern]) => pattern.test(text));
  return isServer ? { uri: text } : { type: "hadoop", warehouse: text };
}

function typeOf(settings: CatalogSettings): string {
  const className = settings["catalog-impl"] ?? settings["py-catalog-impl"];
  const type =
    settings.type ??
    (className && (KNOWN_CLASS.exec(className)?.[1] ?? className)) ??
    TYPES_BY_URI.find(([pattern]) => pattern.test(settings.uri ?? ""))?.[1];
  if (!type) throw invalidArgument("a catalog needs a uri, or a type such as hadoop or glue");
  return type.toLowerCase();
}

/** A catalog that Glue only federates, such as S3 Tables, takes commits at Glue's Iceberg REST endpoint alone. */
async function throughRest(settings: CatalogSettings): Promise<CatalogSettings> {
  const profile = settings["glue.profile-name"] ?? settings["client.profile-name"];
  const region = await awsRegion({ region: settings["glue.region"] ?? settings["client.region"], profile });
  if (!region) throw invalidArgument("a Glue catalog needs a region; set glue.region or AWS_REGION");
  const host = settings["glue.endpoint"] ?? (await awsEndpoint("glue", profile)) ?? awsHost("glue", region);
  const keys = ["access-key-id", "secret-access-key", "session-token", "profile-name", "role-arn", "role-session-name"];
  return {
    ...settings,
    ...flattenSettings({
      uri: `${parseEndpoint(host, "glue.endpoint")}/iceberg`,
      warehouse: settings["glue.id"],
      "glue.warehouse": settings.warehouse,
      rest: { "sigv4-enabled": true, "signing-name": "glue", "signing-region": region },
      ...Object.fromEntries(keys.map((key) => [`rest.${key}`, settings[`glue.${key}`]])),
    }),
  };
}

/** Databricks' own variables. Their credentials serve only the workspace that they name. */
function withDatabricks(settings: CatalogSettings): CatalogSettings {
  const { DATABRICKS_HOST, DATABRICKS_TOKEN, DATABRICKS_CLIENT_ID, DATABRICKS_CLIENT_SECRET } = platform.environment();
  if (!DATABRICKS_HOST || hasCredentials(settings)) return settings;
  const host = parseEndpoint(DATABRICKS_HOST.replace(/\?.*/, ""), "DATABRICKS_HOST");
  if (settings.uri && new URL(withUri(settings).uri!).origin !== new URL(host).origin) return settings;
  const credential = DATABRICKS_CLIENT_SECRET && `${DATABRICKS_CLIENT_ID}:${DATABRICKS_CLIENT_SECRET}`;
  return { ...flattenSettings({ uri: host, token: DATABRICKS_TOKEN, credential }), ...settings };
}

function withUri(settings: CatalogSettings): CatalogSettings {
  return { ...settings, uri: parseEndpoint(required(settings, "uri"), "the catalog's uri") };
}

async function connect(settings: CatalogSettings, signal: AbortSignal | undefined): Promise<Backend> {
  const type = typeOf(settings);
  if (type === "hadoop") return new FolderCatalog(settings);
  if (type === "unity") return UnityCatalog.connect(withUri(withDatabricks(settings)));
  if (type === "rest") return new RestCatalog(await RestApi.connect(withUri(settings), signal));
  if (type === "glue" && settings["glue.id"]?.includes(":"))
    return new RestCatalog(await RestApi.connect(await throughRest(settings), signal));
  if (!Object.hasOwn(POINTER_STORES, type))
    throw unsupported(
      `the catalog type ${type} is not supported; use rest, sql, hive, glue, unity or hadoop, or open the table by its metadata file`,
    );
  const { PointerCatalog } = await import("./pointer/pointer-catalog.ts");
  return new PointerCatalog(await POINTER_STORES[type]!(settings), settings);
}

export async function resolveCatalog(choice: CatalogChoice | undefined, options: CatalogOptions): Promise<OpenCatalog> {
  const { properties = {}, storage, storageOptions, signal, onWarning = platform.warn } = options;
  checkStorageOptions(options, onWarning);
  if (choice instanceof OpenCatalog) return choice;
  const settings = { ...(await settingsOf(choice as Exclude<CatalogChoice, Catalog>)), ...flattenSettings(properties) };
  const idle = Object.keys(flattenSettings(properties)).filter((key) => !isCatalogKey(key) && !asksForProtection(key));
  if (idle.length > 0) onWarning(`these catalog options are not supported, and have no effect: ${idle.join(", ")}`);
  if (settings["ssl.client.cert"]) throw unsupported("client certificates (ssl.client.cert) are not supported");
  if (settings["ssl.cabundle"] && !platform.environment().NODE_EXTRA_CA_CERTS)
    onWarning("the catalog's ssl.cabundle is not read; name that file in NODE_EXTRA_CA_CERTS");
  return new OpenCatalog(await connect(settings, signal), { storage, storageOptions }, onWarning);
}

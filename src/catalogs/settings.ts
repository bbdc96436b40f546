import { isObject, type Properties } from "../base/shape.ts";
import { isStorageKey } from "../storage/storage-keys.ts";
import { invalidArgument } from "../table/scan-options.ts";

/** A catalog's properties under PyIceberg's keys: flat, in lower case but for the names of tags, and none of them empty. */
export type CatalogSettings = Readonly<Record<string, string>>;

const MOST_SETTING_DEPTH = 8;
const CATALOG_KEYS = [
  /^(name|ugi|jdbc\.(user|password|schema-version)|hive\.(hive2-compatible|kerberos-authentication)|iceberg\.engine\.hive\.lock-enabled)$/,
  /^(type|(py-)?catalog-impl|uri|warehouse|prefix|namespace-separator|rest-page-size)$/,
  /^(token|credential|scope|audience|resource|oauth2-server-uri|(header|auth|rest\.auth)\..+)$/,
  /^(rest|glue)\.(access-key-id|secret-access-key|session-token|profile-name|role-arn|role-session-name)$/,
  /^(rest\.(sigv4-enabled|signing-(name|region))|glue\.(id|region|endpoint|skip-archive))$/,
];

/** Whether any catalog, or the store of its tables, acts on it. */
export function isCatalogKey(key: string): boolean {
  return isStorageKey(key.toLowerCase()) || CATALOG_KEYS.some((pattern) => pattern.test(key.toLowerCase()));
}

function* entriesOf(properties: Properties, path: readonly string[]): Generator<[string, string]> {
  if (path.length > MOST_SETTING_DEPTH)
    throw invalidArgument(`the catalog's property ${path[0]} is nested more than ${MOST_SETTING_DEPTH} deep`);
  for (const [name, value] of Object.entries(properties)) {
    const key = [...path, name].join(".").replace(/^(s3\.write\.tags\.|.*)/is, (start) => start.toLowerCase());
    if (isObject(value) && !(value instanceof URL)) yield* entriesOf(value, [...path, name]);
    // PyIceberg spells `auth.oauth2.client_id` with an underscore, which a variable's name cannot keep.
    else if ((value ?? "") !== "") yield [key.startsWith("auth.") ? key.replaceAll("_", "-") : key, String(value)];
  }
}

/** Nested keys are joined with dots. */
export function flattenSettings(properties: Properties): CatalogSettings {
  return Object.fromEntries(entriesOf(properties, []));
}

export function required(settings: CatalogSettings, key: string): string {
  const value = settings[key];
  if (value === undefined) throw invalidArgument(`the catalog's property ${key} is missing`);
  return value;
}

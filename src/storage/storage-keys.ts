// Which storage options there are. They have the names of PyIceberg and of Iceberg's Java library, and lakekit acts on
// only some of theirs. One that it does not act on may be passed over only if it can do no harm.
import { LakeError, unsupported } from "../base/lake-error.ts";
import { isObject } from "../base/shape.ts";
import { familyOf, type StoreFamily } from "./location.ts";
import type { Storage } from "./storage.ts";
import type { StorageProperties } from "./storage-config.ts";

/** Together they say how files are encrypted, so they never come from two places. */
const ENCRYPTION = /^(s3\.(sse\.(type|key|md5)|server-side-encryption|sse-kms-key-id)|gcs\.(en|de)cryption-key)$/;
const OTHER_PROTECTION = /^s3\.(acl|delete-enabled|write\.(storage-class|tags\..+))$/;
const SUPPORTED = [
  /^(anonymous|max-attempts|request-timeout|http\.header\..+)$/,
  /^(s3|client)\.(access-key-id|secret-access-key|session-token|region|profile-name|role-arn|role-session-name)$/,
  /^(client\.assume-role\.(arn|session-name|external-id)|s3\.access-points\..+)$/,
  /^s3\.(endpoint|anonymous|path-style-access|force-virtual-addressing|request-timeout|checksum-enabled)$/,
  /^gcs\.(oauth2\.token|service\.host|endpoint|no-auth|user-project)$/,
  /^adls\.(account-(name|key)|auth\.shared-key\.account\.(name|key)|token|tenant-id|client-(id|secret)|anon)$/,
  /^adls\.(endpoint|blob-storage-(authority|scheme)|(sas-token|connection-string)(\..+)?)$/,
  ENCRYPTION,
  OTHER_PROTECTION,
];
/** They tune other libraries' clients. */
const HARMLESS = [
  /^(py-)?io-impl$|^http-client\.(?!proxy)|-expires-at(-ms)?(\.|$)|refresh-credentials-(enabled|endpoint)$/,
  /^s3\.(connect-timeout|resolve-region|staging-dir|retry[.-].+|multipart\..+|delete\.(batch-size|num-threads))$/,
  /^s3\.((acceleration|dualstack|cross-region-access|preload-client|use-arn-region|chunked-encoding)-enabled|crt\..+)$/,
  /^client\.assume-role\.region$|^adls\.(account-host|dfs-storage-(authority|scheme)|(read|write)\.block-size-bytes)$/,
  /^gcs\.(project-id|consistency|cache-timeout|default-bucket-location|version-aware|channel\..+|delete\.batch-size)$/,
];
/** What may ask for encryption, for another identity or fewer rights, or for another route, however it is misspelled. */
const PROTECTIVE =
  /(^|[._-])(sse|acl|cpk|tags?|proxy|access$|access-(grants|points)|client-factory|factory$)|crypt|kms|lock\b(?<!block)|retention|role[._-]arn|assume|impersonate|credentials?-provider|^adls\.credential$/i;
const PREFIXES: Readonly<Record<StoreFamily, RegExp>> = {
  s3: /^(s3|client)\./,
  gs: /^gcs\./,
  abfss: /^adls\./,
  https: /^http\./,
};

/** Whether any store acts on it. */
export function isStorageKey(key: string): boolean {
  return SUPPORTED.some((pattern) => pattern.test(key));
}

export function isEncryptionKey(key: string): boolean {
  return ENCRYPTION.test(key);
}

/** Whether it must be honoured or refused, wherever it was given. */
export function asksForProtection(key: string): boolean {
  if (isStorageKey(key)) return isEncryptionKey(key) || OTHER_PROTECTION.test(key);
  return Object.values(PREFIXES).some((prefix) => prefix.test(key)) && PROTECTIVE.test(key);
}

export function pickProperties<T extends StorageProperties[string]>(
  properties: Readonly<Record<string, T>>,
  isWanted: (key: string) => boolean,
): Record<string, T> {
  return Object.fromEntries(Object.entries(properties).filter(([key, value]) => value !== undefined && isWanted(key)));
}

/** The upper ones win. */
export function overlay(lower: StorageProperties, upper: StorageProperties): StorageProperties {
  const encrypts = Object.keys(pickProperties(upper, isEncryptionKey)).length > 0;
  return {
    ...pickProperties(lower, (key) => !(encrypts && isEncryptionKey(key))),
    ...pickProperties(upper, () => true),
  };
}

/** Whether they hold an encryption key of the user's own, which goes with each request. */
export function hasCustomerKey(properties: StorageProperties): boolean {
  const { "s3.sse.type": type, "gcs.encryption-key": writing, "gcs.decryption-key": reading } = properties;
  return String(type).trim().toLowerCase() === "custom" || Boolean(writing || reading);
}

/** Before the store of `location` is used with them. */
export function checkProperties(properties: StorageProperties, location: string): void {
  const isPlain = (value: unknown): boolean => ["string", "number", "boolean", "undefined"].includes(typeof value);
  if (!(isObject(properties) && Object.values(properties).every(isPlain)))
    throw new LakeError("invalid-argument", "storage options must be an object of strings, numbers and booleans");
  const family = familyOf(location);
  for (const [key, value] of Object.entries(pickProperties(properties, (key) => !isStorageKey(key)))) {
    if (!asksForProtection(key)) {
      if (HARMLESS.some((pattern) => pattern.test(key))) continue;
      throw new LakeError(
        "invalid-argument",
        `unknown storage option ${key}; docs/reference/stores.md lists the options`,
      );
    }
    if (!family || !PREFIXES[family].test(key) || /^(false)?$/i.test(String(value).trim())) continue;

    throw unsupported(`the storage option ${key} is not supported, and is not safe to pass over; correct or remove it`);
  }
}

/** For the options of a call, so that a mistake shows before any store is reached. */
export function checkStorageOptions(
  { storage, storageOptions = {} }: { storage?: Storage | undefined; storageOptions?: StorageProperties | undefined },
  warn: (message: string) => void,
): void {
  checkProperties(storageOptions, "");
  const [protection] = Object.keys(pickProperties(storageOptions, asksForProtection));
  if (storage && protection)
    throw new LakeError("invalid-argument", `the storage option ${protection} cannot apply to a store of your own`);
  const idle = Object.keys(pickProperties(storageOptions, (key) => !isStorageKey(key) && !asksForProtection(key)));
  if (idle.length > 0) warn(`these storage options are not supported, and have no effect: ${idle.join(", ")}`);
}

// The store that a catalog's table is in, and the credentials that it is reached with.
//
// A server may say where the credentials that it vends are to go. It never has a say in where the user's own go.

import { unsupported } from "../base/lake-error.ts";
import { familyOf, isLoopback, type StoreFamily, schemeOf } from "../storage/location.ts";
import { openStorage } from "../storage/open-storage.ts";
import { findEndpoint } from "../storage/s3/connect-s3.ts";
import { parseEndpoint, Settings } from "../storage/settings.ts";
import type { Storage } from "../storage/storage.ts";
import type { RequestSigner, StorageProperties, VendedProperties } from "../storage/storage-config.ts";
import { asksForProtection, hasCustomerKey, isStorageKey, overlay, pickProperties } from "../storage/storage-keys.ts";
import type { Access } from "./backend.ts";
import type { CatalogSettings } from "./settings.ts";

/** What a catalog says about the locations that start with `prefix`. */
export interface Grant {
  readonly prefix: string;
  readonly settings: CatalogSettings;
}

export interface TableSite {
  readonly location: string;
  /** The catalog's settings, as the user gave them. */
  readonly given: CatalogSettings;
  first(): Promise<readonly Grant[]>;
  /** Called whenever the credentials have run out. */
  renew(): Promise<readonly Grant[]>;
  signer?(served: CatalogSettings): RequestSigner;
}

const CREDENTIAL_KEYS: Partial<Record<StoreFamily, RegExp>> = {
  s3: /^(s3|client)\.(access-key-id|secret-access-key|session-token|anonymous)/,
  gs: /^gcs\.(oauth2\.token|no-auth)/,
  abfss: /^adls\.(sas-token|token|account-key|auth\.shared-key|connection-string$|client-secret|anon)/,
};
/**
 * All that a server may set, besides the protection of files. It has no say in which of this machine's identities is
 * used, nor in the endpoints of Google and Azure, which may be sent the user's bearer token.
 */
const SERVED_KEY =
  /^(s3|client)\.(access-key-id|secret-access-key|session-token|endpoint$|region$|path-style-access$|force-virtual-addressing$|access-points\.)|^gcs\.oauth2\.token|^adls\.(sas-token|token$|account-|auth\.shared-key)/;
/** Where requests go when no endpoint is set. */
const AWS_ENDPOINT = /^https:\/\/s3([.-][a-z]{2}(-[a-z]+)+-\d+)?\.amazonaws\.com(\.cn)?$/;

/** Of a catalog's settings, those for its stores. A config file has keys for other programs too. */
export function storeSettings(given: CatalogSettings): CatalogSettings {
  return pickProperties(given, (key) => (isStorageKey(key) && !key.startsWith("http.")) || asksForProtection(key));
}

function isCredential(key: string, location: string): boolean {
  return key === "anonymous" || Boolean(CREDENTIAL_KEYS[familyOf(location) ?? "https"]?.test(key));
}

function hasCredentials(properties: StorageProperties, location: string): boolean {
  return Object.entries(properties).some(([key, value]) => value && value !== "false" && isCredential(key, location));
}

/** Half of a credential would be made up with the user's own. */
function isVended(served: CatalogSettings, location: string): boolean {
  if (familyOf(location) !== "s3") return hasCredentials(served, location);
  const settings = new Settings(served);
  return ["access-key-id", "secret-access-key"].every((part) => settings.text(`s3.${part}`, `client.${part}`));
}

const asksForSigning = (served: CatalogSettings): boolean =>
  served["s3.remote-signing-enabled"]?.toLowerCase() === "true" || served["s3.signer"] !== undefined;

const vendsNone = (grants: readonly Grant[], location: string): boolean =>
  !grants.some(({ settings }) => isVended(settings, location));

/** The parts of a credential never come from two places. */
export function layOver(lower: StorageProperties, upper: StorageProperties, location: string): StorageProperties {
  const replaces = hasCredentials(upper, location);
  return overlay(
    pickProperties(lower, (key) => !(replaces && isCredential(key, location))),
    upper,
  );
}

function allowedIn(served: CatalogSettings): CatalogSettings {
  return pickProperties(served, (key) => SERVED_KEY.test(key) || (isStorageKey(key) && asksForProtection(key)));
}

/** Why the user's own keys cannot serve: the files are at an endpoint that only the catalog has named. */
async function doubtOf(served: CatalogSettings, own: StorageProperties, location: string): Promise<string | undefined> {
  const named = familyOf(location) === "s3" && new Settings(served).text("s3.endpoint");
  if (!named || (await findEndpoint(new Settings(own)))) return undefined;
  const endpoint = parseEndpoint(named, "the catalog's s3.endpoint");
  if (AWS_ENDPOINT.test(endpoint)) return undefined;
  return `the catalog says that the files are at ${endpoint}, and your own keys go only where you send them; if you trust it, set s3.endpoint=${endpoint}`;
}

/** A web server gets the user's headers, which are often secrets. */
function checkWebLocation(location: string, given: CatalogSettings, storageOptions: StorageProperties): void {
  const [header] = Object.keys(pickProperties(storageOptions, (key) => key.startsWith("http.header.")));
  const originOf = (url = ""): string | undefined => (URL.canParse(url) ? new URL(url).origin : undefined);
  if (header && ![given.uri, given.warehouse].some((url) => originOf(url) === originOf(location)))
    throw unsupported(
      `${header} is not sent to a server that only the catalog has named; open the table by its URL`,
      location,
    );
}

function isOnThisMachine({ uri = "", "glue.endpoint": glue }: CatalogSettings): boolean {
  return /^(jdbc:)?sqlite\b/i.test(uri) || isLoopback(glue ?? uri.replace(/^[^/]*\/\/([^/]*@)?/, "http://"));
}

/** Credentials come from the storage options, or else from the catalog, its settings or the environment, in turn. */
export async function tableStorage(
  { location, given, first, renew, signer }: TableSite,
  access: Access,
): Promise<Storage> {
  const { storage, storageOptions = {} } = access;
  if (storage) return storage;
  if ((schemeOf(location) ?? "file") === "file") {
    if (isOnThisMachine(given) || /^(file:|\/)/i.test(given.warehouse ?? "")) return openStorage(location);
    const reason = "a remote catalog cannot lead to local files, unless you set its warehouse to a local folder";
    throw unsupported(reason, location);
  }
  if (familyOf(location) === "https") checkWebLocation(location, given, storageOptions);
  const own = layOver(storeSettings(given), storageOptions, location);
  const usesOwnKeys = hasCredentials(storageOptions, location);
  let grants = await first().catch((error: unknown) => (usesOwnKeys ? [] : Promise.reject(error)));
  const served = grants[0]?.settings ?? {};
  const sendsOwnKey = familyOf(location) === "s3" && hasCustomerKey(own);
  const isAnonymous = !sendsOwnKey && new Settings(own).flag("s3.anonymous", "anonymous");
  const doubt = await doubtOf(served, own, location);
  const isSigned =
    signer &&
    familyOf(location) === "s3" &&
    asksForSigning({ ...given, ...served }) &&
    !hasCredentials(own, location) &&
    vendsNone(grants, location);
  const isHint = (key: string): boolean =>
    key === "s3.endpoint"
      ? Boolean(doubt && (isAnonymous || (isSigned && !sendsOwnKey)))
      : isStorageKey(key) && !isCredential(key, location);
  const properties = layOver(pickProperties(allowedIn(served), isHint), own, location);
  const config = { properties, refusal: isAnonymous ? undefined : doubt };
  const vended = (all: readonly Grant[]): VendedProperties[] =>
    all.flatMap(({ prefix, settings }) => {
      const allowed = pickProperties(allowedIn(settings), (key) => !(sendsOwnKey && key === "s3.endpoint"));
      const guarded = overlay(allowed, pickProperties(own, asksForProtection));
      return isVended(allowed, location) ? { prefix, properties: layOver(guarded, storageOptions, location) } : [];
    });
  if (isSigned && !(sendsOwnKey && doubt))
    return openStorage(location, { properties, sign: signer({ ...given, ...served }) });
  if (usesOwnKeys || (sendsOwnKey && doubt) || vended(grants).length === 0) return openStorage(location, config);
  const vend = async (): Promise<VendedProperties[]> => {
    const latest = grants.length > 0 ? grants : await renew();
    grants = [];
    return vended(latest);
  };
  return openStorage(location, { ...config, vend });
}

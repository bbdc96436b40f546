import type { HttpRequest } from "./http/message.ts";

/** By the keys of PyIceberg's FileIO, or Java's: `s3.endpoint`, `gcs.oauth2.token`, `adls.sas-token` and so on. */
export type StorageProperties = Readonly<Record<string, string | number | boolean | undefined>>;

/** Credentials that a catalog hands out. */
export interface VendedProperties {
  /** They serve the locations that start with this. The longest prefix wins. */
  readonly prefix: string;
  readonly properties: StorageProperties;
  /** Milliseconds since 1970. By default, what a property such as `s3.session-token-expires-at-ms` says. */
  readonly expires?: number | undefined;
}

/** Signs a request to S3 in place of any keys. */
export type RequestSigner = (request: HttpRequest, region: string) => Promise<HttpRequest>;

export interface StorageConfig {
  readonly sign?: RequestSigner | undefined;
  readonly properties?: StorageProperties | undefined;
  /** If set, it is the error for any location that no vended properties serve. */
  readonly refusal?: string | undefined;
  /**
   * Fetches properties that are laid over the others. It is called on first use, shortly before they expire, and when
   * the store turns them down; calls never overlap.
   */
  readonly vend?: (() => Promise<readonly VendedProperties[]>) | undefined;
}

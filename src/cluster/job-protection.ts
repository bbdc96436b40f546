// Workers write with their own storage options, so what a client asks for the files' protection travels with the job.

import {
  asksForProtection,
  flattenSettings,
  hasCustomerKey,
  invalidArgument,
  isEncryptionKey,
  overlay,
  pickProperties,
} from "../api/extension.ts";
import type { CatalogProperties, OpenOptions, StorageProperties } from "../api/index.ts";
import type { Job } from "./job.ts";

/** A key of the user's own is a secret, and stays out of the job's history. The job only demands that there be one. */
export function protectionOf({
  storageOptions = {},
  catalogProperties = {},
}: Pick<OpenOptions, "storageOptions"> & { catalogProperties?: CatalogProperties | undefined }): Job["protection"] {
  const asked = pickProperties(overlay(flattenSettings(catalogProperties), storageOptions), asksForProtection);
  const needsKey = hasCustomerKey(asked);
  return { options: pickProperties(asked, (key) => !(needsKey && isEncryptionKey(key))), needsKey };
}

export function storageOptionsFor(
  { protection }: Job,
  {
    storageOptions = {},
    catalogs = {},
  }: Pick<OpenOptions, "storageOptions"> & { catalogs?: Readonly<Record<string, CatalogProperties>> | undefined },
): StorageProperties {
  if (protection?.needsKey && ![storageOptions, ...Object.values(catalogs).map(flattenSettings)].some(hasCustomerKey))
    throw invalidArgument(
      "the job's files are encrypted with a key of your own; start each worker with the same option",
    );
  return overlay(storageOptions, protection?.options ?? {});
}

import { platform } from "#platform";
import { LakeError } from "../base/lake-error.ts";
import { isLoopback } from "./location.ts";

/** The bytes of an AES-256 key that the service is to encrypt with. It is sent with each request, as it is. */
export function parseCustomerKey(key: string | undefined, option: string, endpoint: string | undefined): Uint8Array {
  if (!key || !/^[A-Za-z0-9+/]{43}=$/.test(key))
    throw new LakeError("invalid-argument", `the storage option ${option} must be a key of 32 bytes, in base64`);
  if (endpoint?.startsWith("http:") && !isLoopback(endpoint))
    throw new LakeError("invalid-argument", `the key in ${option} is sent only to an https: endpoint`);
  return platform.decodeBase64(key);
}

import { platform } from "#platform";

export async function sha256(bytes: Uint8Array): Promise<Uint8Array> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes as BufferSource));
}

/** In base64, as headers have it; `undefined` where the platform has no MD5. */
export function md5Of(bytes: Uint8Array): string | undefined {
  const hasher = platform.startMd5();
  hasher?.update(bytes);
  return hasher && toBase64(hasher.digest());
}

export function hmacKey(secret: Uint8Array): Promise<CryptoKey> {
  return crypto.subtle.importKey("raw", secret as BufferSource, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
}

export async function hmac(key: CryptoKey, bytes: Uint8Array): Promise<Uint8Array> {
  return new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes as BufferSource));
}

/** For short values only. */
export function toBase64(bytes: Uint8Array): string {
  return btoa(String.fromCharCode(...bytes));
}

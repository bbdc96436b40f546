// AWS Signature Version 4, by AWS's own signer over Web Crypto.
import { SignatureV4 } from "@smithy/signature-v4";
import { concatBytes, encodeUtf8 } from "../../base/bytes.ts";

import { hmac, hmacKey, sha256 } from "./digest.ts";
import type { HttpRequest } from "./message.ts";

export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string | undefined;
}

export interface Signing {
  readonly credentials: AwsCredentials;
  readonly region: string;
  /** The signing name: `s3`, `glue`, `s3tables`, `execute-api`. */
  readonly service: string;
}

const bytesOf = (data: unknown): Uint8Array => (typeof data === "string" ? encodeUtf8(data) : (data as Uint8Array));

/** The hash as the signer wants it: with a secret, it is an HMAC. */
class Sha256 {
  readonly #secret: unknown;
  readonly #parts: Uint8Array[] = [];

  constructor(secret?: unknown) {
    this.#secret = secret;
  }

  update(data: unknown): void {
    this.#parts.push(bytesOf(data));
  }

  async digest(): Promise<Uint8Array> {
    const bytes = this.#parts.length === 1 ? this.#parts[0]! : concatBytes(this.#parts);
    return this.#secret ? hmac(await hmacKey(bytesOf(this.#secret)), bytes) : sha256(bytes);
  }
}

function signerOf({
  credentials: { accessKeyId, secretAccessKey, sessionToken },
  region,
  service,
}: Signing): SignatureV4 {
  const credentials = { accessKeyId, secretAccessKey, ...(sessionToken && { sessionToken }) };
  // S3 signs the path as it is sent. Every other service escapes it a second time.
  return new SignatureV4({ credentials, region, service, sha256: Sha256, uriEscapePath: service !== "s3" });
}

function toSignable({ method, url, headers, body }: HttpRequest): Parameters<SignatureV4["presign"]>[0] {
  const { protocol, hostname, host, pathname, searchParams } = url;
  const query = Object.fromEntries([...searchParams.keys()].map((name) => [name, searchParams.getAll(name)]));
  return { method, protocol, hostname, path: pathname, query, headers: { ...headers, host }, body };
}

export async function signV4(request: HttpRequest, signing: Signing): Promise<HttpRequest> {
  // The transport sends the host by itself, and a browser allows no other way.
  const { host: _, ...headers } = (await signerOf(signing).sign(toSignable(request))).headers;
  return { ...request, headers };
}

/** The query of a GET that carries its own signature, and is good for so many seconds. */
export async function presignV4(url: URL, seconds: number, signing: Signing): Promise<Record<string, string>> {
  const { query = {} } = await signerOf(signing).presign(toSignable({ method: "GET", url }), { expiresIn: seconds });
  return Object.fromEntries(Object.entries(query).map(([name, value]) => [name, String(value)]));
}

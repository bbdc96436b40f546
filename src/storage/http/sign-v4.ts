import { encodeUtf8, toHex } from "../../base/bytes.ts";
import type { AwsCredentials } from "./aws-credentials.ts";
import { hmac, hmacKey, sha256 } from "./digest.ts";
import { encodeComponent, type HttpRequest } from "./message.ts";

const ALGORITHM = "AWS4-HMAC-SHA256";
const EMPTY_HASH = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

export interface Signing {
  readonly credentials: AwsCredentials;
  readonly region: string;
  /** The signing name: `s3`, `glue`, `s3tables`, `execute-api`. */
  readonly service: string;
  readonly now?: Date;
}

const keys = new WeakMap<AwsCredentials, { scope: string; key: Promise<CryptoKey> }>();

async function deriveKey({ secretAccessKey }: AwsCredentials, scope: string): Promise<CryptoKey> {
  let key = await hmacKey(encodeUtf8(`AWS4${secretAccessKey}`));
  for (const part of scope.split("/")) key = await hmacKey(await hmac(key, part));
  return key;
}

function keyFor(credentials: AwsCredentials, scope: string): Promise<CryptoKey> {
  if (keys.get(credentials)?.scope !== scope) keys.set(credentials, { scope, key: deriveKey(credentials, scope) });
  return keys.get(credentials)!.key;
}

function byNameThenValue([name, value]: string[], [otherName, otherValue]: string[]): number {
  return (name === otherName ? value! < otherValue! : name! < otherName!) ? -1 : 1;
}

/** S3 signs the path as it is sent. Every other service escapes it a second time. */
function canonicalPath({ pathname }: URL, service: string): string {
  return service === "s3" ? pathname : pathname.split(/\/+/).map(encodeComponent).join("/");
}

const timeOf = ({ now = new Date() }: Signing): string => now.toISOString().replace(/[-:]|\.\d+/g, "");
const scopeOf = (time: string, { region, service }: Signing): string =>
  `${time.slice(0, 8)}/${region}/${service}/aws4_request`;

function canonicalQuery(parameters: Iterable<string[]>): string {
  const pairs = Array.from(parameters, (pair) => pair.map(encodeComponent)).sort(byNameThenValue);
  return pairs.map((pair) => pair.join("=")).join("&");
}

async function signatureOf(canonical: readonly string[], time: string, signing: Signing): Promise<string> {
  const scope = scopeOf(time, signing);
  const text = [ALGORITHM, time, scope, toHex(await sha256(encodeUtf8(canonical.join("\n"))))].join("\n");
  return toHex(await hmac(await keyFor(signing.credentials, scope), text));
}

/** Signs a request, with all its headers, by AWS Signature Version 4. */
export async function signV4(request: HttpRequest, signing: Signing): Promise<HttpRequest> {
  const { method, url, body } = request;
  const { credentials, service } = signing;
  const time = timeOf(signing);
  const bodyHash = body?.length ? toHex(await sha256(body)) : EMPTY_HASH;
  const headers = {
    ...request.headers,
    "x-amz-date": time,
    "x-amz-content-sha256": bodyHash,
    ...(credentials.sessionToken && { "x-amz-security-token": credentials.sessionToken }),
  };
  const signed = Object.entries({ ...headers, host: url.host }).sort(byNameThenValue);
  const names = signed.map(([name]) => name).join(";");
  const canonical = [
    method,
    canonicalPath(url, service),
    canonicalQuery(url.searchParams),
    signed.map(([name, value]) => `${name}:${value.trim().replace(/\s+/g, " ")}\n`).join(""),
    names,
    bodyHash,
  ];
  const signature = await signatureOf(canonical, time, signing);
  const authorization = `${ALGORITHM} Credential=${credentials.accessKeyId}/${scopeOf(time, signing)}, SignedHeaders=${names}, Signature=${signature}`;
  return { ...request, headers: { ...headers, authorization } };
}

/** The query of a GET of a host's root that carries its own signature, and is good for so many seconds. */
export async function presignV4(
  host: string,
  parameters: Readonly<Record<string, string>>,
  seconds: number,
  signing: Signing,
): Promise<Record<string, string>> {
  const [time, { accessKeyId, sessionToken }] = [timeOf(signing), signing.credentials];
  const query = {
    ...parameters,
    "X-Amz-Algorithm": ALGORITHM,
    "X-Amz-Credential": `${accessKeyId}/${scopeOf(time, signing)}`,
    "X-Amz-Date": time,
    "X-Amz-Expires": String(seconds),
    "X-Amz-SignedHeaders": "host",
    ...(sessionToken && { "X-Amz-Security-Token": sessionToken }),
  };
  const canonical = ["GET", "/", canonicalQuery(Object.entries(query)), `host:${host}\n`, "host", EMPTY_HASH];
  return { ...query, "X-Amz-Signature": await signatureOf(canonical, time, signing) };
}

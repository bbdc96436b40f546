import { platform } from "#platform";
import { encodeUtf8 } from "../../base/bytes.ts";
import { LakeError } from "../../base/lake-error.ts";
import { hmac, hmacKey, toBase64 } from "../http/digest.ts";
import { Expiring } from "../http/expiring.ts";
import { type HttpRequest, withHeaders } from "../http/message.ts";
import { vendorCredentials } from "../http/vendor-credentials.ts";
import type { Bucket } from "../object-service.ts";
import type { Settings } from "../settings.ts";

export type Authorize = Bucket["authorize"];

const SCOPE = "https://storage.azure.com/.default";
/** In the order that a shared key signs them. */
const SIGNED_HEADERS = `content-encoding content-language content-length content-md5 content-type date if-modified-since
  if-match if-none-match if-unmodified-since range`.split(/\s+/);

interface TokenCredential {
  getToken(scope: string): Promise<{ token: string; expiresOnTimestamp: number }>;
}

interface AzurePackage {
  DefaultAzureCredential: new () => TokenCredential;
  ClientSecretCredential: new (tenant: string, client: string, secret: string) => TokenCredential;
}

const AZURE_PACKAGE = {
  vendor: "Azure",
  name: "@azure/identity",
  otherwise:
    "set the storage option adls.sas-token or adls.account-key, or use --no-sign-request for a public container",
};

export function bySas(token: string): Authorize {
  return async (request) => {
    const url = new URL(request.url);
    url.search = [url.search.slice(1), token.replace(/^\?/, "")].filter(Boolean).join("&");
    return { request: { ...request, url } };
  };
}

function textToSign({ method, url, headers = {}, body }: HttpRequest, account: string): string {
  const all: Record<string, string> = { ...headers, "content-length": String(body?.length || "") };
  const sorted = (pairs: [string, string][]): string[] =>
    pairs.sort(([left], [right]) => (left < right ? -1 : 1)).map((pair) => pair.join(":"));
  return [
    method,
    ...SIGNED_HEADERS.map((name) => all[name] ?? ""),
    ...sorted(Object.entries(headers).filter(([name]) => name.startsWith("x-ms-"))),
    `/${account}${url.pathname}`,
    ...sorted([...url.searchParams]),
  ].join("\n");
}

export function bySharedKey(account: string, key: string): Authorize {
  if (!/^[A-Za-z0-9+/]+={0,2}$/.test(key) || key.length % 4 !== 0)
    throw new LakeError("invalid-argument", "an Azure account key must be in base64");
  const signingKey = hmacKey(platform.decodeBase64(key));
  return async (undated) => {
    const request = withHeaders(undated, { "x-ms-date": new Date().toUTCString() });
    const signature = toBase64(await hmac(await signingKey, encodeUtf8(textToSign(request, account))));
    return { request: withHeaders(request, { authorization: `SharedKey ${account}:${signature}` }) };
  };
}

export function byToken(token: string): Authorize {
  return async (request) => ({ request: withHeaders(request, { authorization: `Bearer ${token}` }) });
}

/** Microsoft Entra ID: the application that the settings name, or else Azure's usual chain. */
export function byIdentity(settings: Settings): Authorize {
  const [tenant, client, secret] = ["tenant-id", "client-id", "client-secret"].map((name) =>
    settings.text(`adls.${name}`),
  );
  if (secret && !(tenant && client))
    throw new LakeError("invalid-argument", "adls.client-secret needs adls.tenant-id and adls.client-id");
  const tokens = new Expiring(() =>
    vendorCredentials(AZURE_PACKAGE, async ({ DefaultAzureCredential, ClientSecretCredential }: AzurePackage) => {
      const credential = secret ? new ClientSecretCredential(tenant!, client!, secret) : new DefaultAzureCredential();
      const { token, expiresOnTimestamp } = await credential.getToken(SCOPE);
      return { value: token, expires: expiresOnTimestamp };
    }),
  );
  return async (request) => {
    const token = await tokens.get();
    return { ...(await byToken(token)(request)), renew: () => tokens.reject(token) };
  };
}

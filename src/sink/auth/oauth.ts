// Bearer tokens for Kafka and the schema registry, by OAuth's client credentials flow or from a file.

import {
  decodePercent,
  decodeUtf8,
  Expiring,
  encodeUtf8,
  isOk,
  isTransient,
  type Lease,
  own,
  parseJson,
  platform,
  send,
} from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { ClientKeys } from "../config/client-keys.ts";
import { Config } from "../config/config.ts";
import { readTextFile } from "../config/read-config.ts";
import { encodeBase64 } from "../model/json-text.ts";
import { type LoadTls, tlsOf } from "./tls.ts";

export interface OAuthClient {
  readonly url: URL;
  readonly id: string;
  readonly secret: string;
  readonly scope: string | undefined;
  readonly audience?: string | undefined;
  readonly tls: LoadTls;
}

const ENDPOINT = "sasl.oauthbearer.token.endpoint.url";
/** For a token that does not say when it expires. */
const DEFAULT_LIFE_MS = 60_000;

export const basicAuthorization = (login: string): string => `Basic ${encodeBase64(encodeUtf8(login))}`;

function fieldOf(json: Uint8Array, name: string): unknown {
  try {
    return own(parseJson(json, "a token"), name);
  } catch {
    // The parser's complaint could quote the token.
    return undefined;
  }
}

/** A broker goes by a JWT's own `exp`, so that counts too. */
function leaseOf(token: unknown, source: string, expires = Infinity): Lease<string> {
  if (typeof token !== "string" || !/^[\x21-\x7e]+$/.test(token))
    throw new LakeError("unauthorized", `${source} gave no access token`);
  const claims = /^[\w-]+\.([\w-]+)\.[\w-]*$/.exec(token)?.[1]?.replaceAll("-", "+").replaceAll("_", "/");
  const claimed = claims && Number(String(fieldOf(platform.decodeBase64(claims), "exp"))) * 1000;
  const earliest = Math.min(expires, claimed || Infinity);
  return { value: token, expires: earliest === Infinity ? Date.now() + DEFAULT_LIFE_MS : earliest };
}

export function clientTokens({ url, id, secret, scope, audience, tls }: OAuthClient): Expiring<string> {
  const fields = { grant_type: "client_credentials", ...(scope && { scope }), ...(audience && { audience }) };
  const body = encodeUtf8(new URLSearchParams(fields).toString());
  const headers = {
    accept: "application/json",
    authorization: basicAuthorization(`${id}:${secret}`),
    "content-type": "application/x-www-form-urlencoded",
  };
  return new Expiring(async () => {
    const [asked, source] = [Date.now(), `the token endpoint at ${url.host}`];
    const reply = await send({ method: "POST", url, headers, body, tls: await tls() }, { attempts: 2, timeout: 4000 });
    if (isOk(reply)) {
      const life = Number(String(fieldOf(reply.body, "expires_in"))) * 1000;
      return leaseOf(fieldOf(reply.body, "access_token"), source, life > 0 ? asked + life : undefined);
    }
    const said = /"error"\s*:\s*"((?:invalid|unauthorized|unsupported|access)_[a-z_]{1,20})"/.exec(
      decodeUtf8(reply.body),
    );
    const retryable = isTransient(reply.status);
    const reason = `${source} answered ${reply.status}${said ? ` (${said[1]})` : ""}`;
    throw new LakeError(retryable ? "io" : "unauthorized", reason, { retryable });
  });
}

export function httpUrlOf(text: string | undefined): URL | undefined {
  return text && /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}

/** From the keys of Kafka's own login handler, old and new, or those of Strimzi's. */
export function saslTokens(keys: ClientKeys): Expiring<string> {
  const jaas = keys.jaas();
  const address = keys.string(ENDPOINT) ?? jaas.get("oauth.token.endpoint.uri");
  if (address?.startsWith("file:")) {
    const path = decodePercent(new URL(address).pathname);
    return new Expiring(async () => leaseOf(readTextFile(path).trim(), path));
  }
  const url = httpUrlOf(address) ?? keys.fail(ENDPOINT, "must be an http, https or file URL");
  const isEncoded = keys.choice("sasl.oauthbearer.header.urlencode", ["true", "false"], "false") === "true";
  const credential = (name: string, option: string): string => {
    const given = keys.string(`sasl.oauthbearer.client.credentials.client.${name}`);
    const text = given ?? jaas.get(`oauth.client.${name}`) ?? keys.jaasOption(option);
    return isEncoded ? encodeURIComponent(text) : text;
  };
  const options = Config.of(jaas);
  return clientTokens({
    url,
    id: credential("id", "clientId"),
    secret: credential("secret", "clientSecret"),
    scope: keys.string("sasl.oauthbearer.scope") ?? jaas.get("scope") ?? jaas.get("oauth.scope"),
    audience: jaas.get("oauth.audience"),
    tls: tlsOf(new ClientKeys(options, options.under("oauth."))),
  });
}

import { encodeUtf8 } from "../base/bytes.ts";
import { unsupported } from "../base/lake-error.ts";
import { asString } from "../base/shape.ts";
import type { AwsSettings } from "../storage/http/aws-credentials.ts";
import { awsCredentials, awsRegion, awsSettingsOf } from "../storage/http/aws-credentials.ts";
import { toBase64 } from "../storage/http/digest.ts";
import { Expiring } from "../storage/http/expiring.ts";
import { withHeaders } from "../storage/http/message.ts";
import { signV4 } from "../storage/http/sign-v4.ts";
import { parseEndpoint, Settings } from "../storage/settings.ts";
import { invalidArgument } from "../table/scan-options.ts";
import { ApiClient, type Authorizer } from "./api-client.ts";
import { type CatalogSettings, required } from "./settings.ts";

/** Where a kind of catalog hands out tokens, unless its settings say otherwise. */
export interface TokenService {
  readonly url: string;
  readonly scope: string;
}

const HEADER = "header.";

/** The runtime's own complaint might quote the value. */
function headerValue(value: string, what: string): string {
  if (/[^\t\x20-\x7e]/.test(value.trim())) throw invalidArgument(`${what} holds a character that no header may`);
  return value.trim();
}

function basic(user: string, password: string): string {
  return `Basic ${toBase64(encodeUtf8(`${user}:${password}`))}`;
}

/** OAuth2's client credentials flow. */
function bearerTokens(settings: CatalogSettings, url: string, fields: object, headers: Record<string, string>) {
  const client = new ApiClient(settings, { sign: async (request) => ({ request: withHeaders(request, headers) }) });
  const given = Object.entries({ grant_type: "client_credentials", ...fields }).filter(([, value]) => value);
  const options = { body: new URLSearchParams(given), repeatable: true };
  // Some servers need the slash at the end, which parsing drops.
  const endpoint = parseEndpoint(url, "the OAuth2 server's URL") + (url.endsWith("/") ? "/" : "");
  return new Expiring(() => {
    const asked = Date.now();
    return client.call("POST", endpoint, options, ({ access_token, expires_in }) => {
      const seconds = Number(String(expires_in ?? settings["auth.oauth2.expires-in"]));
      const value = `Bearer ${headerValue(asString(access_token, "access_token"), "the access token")}`;
      return { value, expires: seconds > 0 ? asked + seconds * 1000 : undefined };
    });
  });
}

/** The source of the `Authorization` header. `headers` are the user's, which are meant for the catalog's server alone. */
function authorizationOf(
  settings: CatalogSettings,
  service: TokenService,
  headers: Record<string, string>,
): Expiring<string> | string | undefined {
  const type = (settings["auth.type"] ?? settings["rest.auth.type"])?.toLowerCase();
  const { credential, token, scope = service.scope, audience, resource } = settings;
  if (type === "noop" || type === "none") return undefined;
  if (type === "basic") {
    const prefix = settings["auth.type"] ? "auth.basic" : "rest.auth.basic";
    return basic(required(settings, `${prefix}.username`), required(settings, `${prefix}.password`));
  }
  if (type !== undefined && type !== "oauth2" && type !== "sigv4")
    throw unsupported(`the auth type ${type} is not supported; use oauth2, basic or sigv4, or give a token`);
  if (type === "oauth2" && !credential && !token) {
    const [url, id, secret] = ["token-url", "client-id", "client-secret"].map((key) =>
      required(settings, `auth.oauth2.${key}`),
    );
    return bearerTokens(
      settings,
      url!,
      { scope: settings["auth.oauth2.scope"] },
      { authorization: basic(id!, secret!) },
    );
  }
  if (!credential) return token && `Bearer ${headerValue(token, "the token")}`;
  const url = settings["oauth2-server-uri"] ?? service.url;
  const colon = credential.indexOf(":");
  const client = { client_id: credential.slice(0, Math.max(0, colon)), client_secret: credential.slice(colon + 1) };
  const isCatalog = new URL(parseEndpoint(url, "oauth2-server-uri")).origin === new URL(service.url).origin;
  return bearerTokens(settings, url, { ...client, scope, audience, resource }, isCatalog ? headers : {});
}

async function withSigV4(inner: Authorizer, settings: Settings): Promise<Authorizer> {
  const aws = awsSettingsOf(settings, "rest");
  const region = await awsRegion({ ...aws, region: settings.text("rest.signing-region", "client.region") });
  if (!region) throw invalidArgument("signing for AWS needs a region; set rest.signing-region or AWS_REGION");
  return signingWith(inner, { ...aws, region }, settings.text("rest.signing-name") ?? "execute-api");
}

export function signingWith(inner: Authorizer, aws: AwsSettings & { region: string }, service: string): Authorizer {
  const [source, { region }] = [awsCredentials(aws), aws];
  return {
    async sign(unsigned, token) {
      const { request, renew } = await inner.sign(unsigned, token);
      const credentials = await source.get();
      const { authorization, ...others } = request.headers ?? {};
      const headers = { ...others, ...(authorization && { "original-authorization": authorization }) };
      return {
        request: await signV4({ ...request, headers }, { credentials, region, service }),
        renew() {
          renew?.();
          source.reject(credentials);
        },
      };
    },
  };
}

export function hasCredentials(settings: CatalogSettings): boolean {
  return Object.keys(settings).some((key) => /^(token$|credential$|header\.|(rest\.)?auth\.|rest\.sigv4)/.test(key));
}

/** Only the user's own settings decide where credentials go, never a server's. */
export async function authorizerFor(given: CatalogSettings, service: TokenService): Promise<Authorizer> {
  const headers = Object.fromEntries(
    Object.entries(given)
      .filter(([key]) => key.startsWith(HEADER))
      .map(([key, value]) => [key.slice(HEADER.length), headerValue(value, key)]),
  );
  const source = authorizationOf(given, service, headers);
  const authorizer: Authorizer = {
    async sign(request, token) {
      const fixed = token ? `Bearer ${headerValue(token, "the table's token")}` : source;
      const authorization = fixed instanceof Expiring ? await fixed.get() : fixed;
      return {
        request: withHeaders(request, { ...headers, ...(authorization && { authorization }) }),
        renew: fixed instanceof Expiring ? () => fixed.reject(authorization!) : undefined,
      };
    },
  };
  const settings = new Settings(given);
  const signs =
    settings.flag("rest.sigv4-enabled") || settings.text("auth.type", "rest.auth.type")?.toLowerCase() === "sigv4";
  return signs ? withSigV4(authorizer, settings) : authorizer;
}

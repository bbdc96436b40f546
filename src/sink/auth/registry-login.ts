// The ways in which Confluent's Java client signs in to a schema registry.
import { decodePercent, type Expiring } from "../../api/extension.ts";
import type { ClientKeys } from "../config/client-keys.ts";
import { basicAuthorization, clientTokens, httpUrlOf, saslTokens } from "./oauth.ts";
import type { LoadTls } from "./tls.ts";

export interface RegistryLogin {
  headersFor(url: URL): Promise<Record<string, string>>;
  /** Drops a token that was turned down, and tells whether another can be had. */
  renew(headers: Readonly<Record<string, string>>): boolean;
}

const BEARER = "Bearer ";
const ISSUER = "bearer.auth.issuer.endpoint.url";

function issuedTokens(keys: ClientKeys, tls: LoadTls): Expiring<string> {
  return clientTokens({
    url: httpUrlOf(keys.string(ISSUER)) ?? keys.fail(ISSUER, "must be an http or https URL"),
    id: keys.required("bearer.auth.client.id"),
    secret: keys.required("bearer.auth.client.secret"),
    scope: keys.string("bearer.auth.scope"),
    tls,
  });
}

/** `kafka` has the keys that the sources named `INHERIT` take. */
export function registryLogin(keys: ClientKeys, kafka: ClientKeys, tls: LoadTls): RegistryLogin {
  const basic = keys.choice("basic.auth.credentials.source", ["URL", "USER_INFO", "SASL_INHERIT"], "URL");
  const sources = ["STATIC_TOKEN", "OAUTHBEARER", "SASL_OAUTHBEARER_INHERIT"] as const;
  const bearer = keys.choice("bearer.auth.credentials.source", sources, "STATIC_TOKEN");
  const isInherited = bearer === "SASL_OAUTHBEARER_INHERIT";
  const tokens = isInherited ? saslTokens(kafka) : bearer === "OAUTHBEARER" ? issuedTokens(keys, tls) : undefined;
  const [given, fixedToken] = [keys.string("basic.auth.user.info"), keys.string("bearer.auth.token")];
  const login = basic === "SASL_INHERIT" ? `${kafka.jaasOption("username")}:${kafka.jaasOption("password")}` : given;
  const cluster = keys.string("bearer.auth.logical.cluster");
  const pool =
    keys.string("bearer.auth.identity.pool.id") ?? (isInherited && kafka.jaas().get("extension_identityPoolId"));
  const targets = {
    ...(cluster && { "target-sr-cluster": cluster }),
    ...(pool && { "confluent-identity-pool-id": pool }),
  };
  return {
    async headersFor({ username, password }) {
      const token = (await tokens?.get()) ?? fixedToken;
      if (token) return { authorization: BEARER + token, ...targets };
      const user = login ?? (username && decodePercent(`${username}:${password}`));
      return user ? { authorization: basicAuthorization(user) } : {};
    },
    renew({ authorization = "" }) {
      tokens?.reject(authorization.slice(BEARER.length));
      return tokens !== undefined;
    },
  };
}

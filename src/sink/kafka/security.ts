// Java's TLS and SASL keys, as options of the client.

import { encodeUtf8 } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { MskIam } from "../auth/msk-iam.ts";
import { saslTokens } from "../auth/oauth.ts";
import { tlsOf } from "../auth/tls.ts";
import type { ClientKeys } from "../config/client-keys.ts";
import { asBuffer } from "../node.ts";
import { kafka } from "./client.ts";

const MSK_IAM = "AWS_MSK_IAM" as kafka.SASLOptions["mechanism"];
const LOGIN_HANDLER = "sasl.login.callback.handler.class";
const KNOWN_HANDLERS = /(^|\.)((IAM)?OAuthBearerLogin|IAMClient|JaasClientOauthLogin)CallbackHandler$/;
const RENEWAL_KEYS = ["window.factor", "window.jitter", "min.period.seconds", "buffer.seconds"];
const EXTENSION = "extension_";

// The client refuses a mechanism that is not on its list, even when it is given the exchange.
kafka.allowedSASLMechanisms.push(MSK_IAM);

/** A mechanism in which the client sends one message. `check` may throw at the broker's answer. */
function oneMessage(
  mechanism: kafka.SASLOptions["mechanism"],
  prepare: (host: string) => Promise<{ message: string; check?(answer: Uint8Array): void }>,
): kafka.SASLOptions {
  return {
    mechanism,
    authenticate(_mechanism, connection, send, _user, _password, _token, done) {
      const exchange = async (): Promise<kafka.saslAuthenticateV2.SaslAuthenticateResponse> => {
        const { message, check } = await prepare(connection.host!);
        const reply = await send.async(connection, asBuffer(encodeUtf8(message)));
        check?.(reply.authBytes);
        return reply;
      };
      exchange().then((reply) => done(null, reply), done as (error: Error) => void);
    },
  };
}

/** RFC 7628. A broker that refuses a token answers with a text, and no error code. */
function bearer(keys: ClientKeys, tokenFor: (host: string) => Promise<string>): kafka.SASLOptions {
  const extensions = Array.from(keys.jaas(), ([name, value]) =>
    name.startsWith(EXTENSION) ? `${name.slice(EXTENSION.length)}=${value}\x01` : "",
  );
  return oneMessage("OAUTHBEARER", async (host) => ({
    message: `n,,\x01auth=Bearer ${await tokenFor(host)}\x01${extensions.join("")}\x01`,
    check(answer) {
      const status = /"status"\s*:\s*"(\w{1,30})"/.exec(asBuffer(answer).toString())?.[1];
      if (status) throw new LakeError("unauthorized", `the broker at ${host} refused the OAuth token (${status})`);
    },
  }));
}

function saslOf(keys: ClientKeys): kafka.SASLOptions {
  const mechanism = keys.choice("sasl.mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", MSK_IAM]);
  const handlers = [LOGIN_HANDLER, "sasl.client.callback.handler.class"].map((key) => {
    const name = keys.string(key);
    return !name || KNOWN_HANDLERS.test(name) ? name : keys.fail(key, "names a Java class that cannot be run here");
  });
  for (const key of RENEWAL_KEYS.map((name) => `sasl.login.refresh.${name}`))
    keys.of(key).ignore([key], "a token is renewed five minutes before it expires, or halfway through a shorter life");
  if (mechanism === MSK_IAM) {
    const iam = new MskIam(keys.jaas());
    return oneMessage(mechanism, async (host) => ({ message: await iam.payload(host) }));
  }
  if (mechanism !== "OAUTHBEARER")
    return { mechanism, username: keys.jaasOption("username"), password: keys.jaasOption("password") };
  if (handlers.some((name) => name?.includes("IAM"))) {
    const iam = new MskIam(keys.jaas());
    return bearer(keys, (host) => iam.token(host));
  }
  const tokens = saslTokens(keys);
  return bearer(keys, () => tokens.get());
}

/** Reads the keys at once. What it gives opens the key stores. */
export function securityOf(keys: ClientKeys): () => Promise<kafka.ConnectionOptions> {
  const protocol = keys.choice("security.protocol", ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], "PLAINTEXT");
  // A connection signs in again before its first request after four fifths of the session that the broker granted.
  const sasl = protocol.startsWith("SASL") ? { sasl: { ...saslOf(keys), lazyReauthentication: true } } : {};
  const loadTls = protocol.endsWith("SSL") ? tlsOf(keys) : undefined;
  return async () => (loadTls ? { ...sasl, tls: await loadTls() } : sasl);
}

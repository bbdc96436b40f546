// Java's TLS and SASL keys, as options of the client.
import { asBuffer, unlockKey } from "../../platform/node-sink.ts";
import type { ClientKeys } from "../config/client-keys.ts";
import { readSmallFile, readTextFile } from "../config/read-config.ts";
import type { kafka } from "./client.ts";

const TO_PEM = "convert it with `keytool -list -rfc -keystore FILE > FILE.pem`";

/** A `.properties` file continues lines without their line breaks, which PEM needs. */
function repairPem(text: string): string {
  return text.replace(
    /-----BEGIN ([^-]+)-----([A-Za-z0-9+/=\s]+)-----END \1-----/g,
    (_, label: string, body: string) => {
      return `\n-----BEGIN ${label}-----\n${body.replace(/\s+/g, "").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
    },
  );
}

function trustOf(keys: ClientKeys): { ca?: string } {
  const [inline, path] = [keys.string("ssl.truststore.certificates"), keys.string("ssl.truststore.location")];
  keys.string("ssl.truststore.type");
  const pem = inline ?? (path && readTextFile(path));
  if (pem === undefined) return {};
  if (!pem.includes("-----BEGIN"))
    keys.fail(inline ? "ssl.truststore.certificates" : "ssl.truststore.location", `must be PEM; ${TO_PEM}`);
  return { ca: repairPem(pem) };
}

function identityOf(keys: ClientKeys): object {
  const path = keys.string("ssl.keystore.location");
  const [keyPassword, storePassword] = [keys.string("ssl.key.password"), keys.string("ssl.keystore.password")];
  const file = path && readTextFile(path);
  keys.string("ssl.keystore.type");
  if (path && !file?.includes("-----BEGIN")) {
    const bytes = readSmallFile(path);
    if (bytes[0] !== 0x30)
      keys.fail("ssl.keystore.location", "must be PEM or PKCS12; `keytool -importkeystore` converts JKS");
    return { pfx: asBuffer(bytes), passphrase: storePassword };
  }
  const [locked = file, chain = file] = [
    keys.string("ssl.keystore.key"),
    keys.string("ssl.keystore.certificate.chain"),
  ];
  if (!locked) return {};
  const key =
    unlockKey(repairPem(locked), keyPassword) ?? keys.fail("ssl.key.password", "does not open the client's key");
  return { key, cert: repairPem(chain ?? keys.fail("ssl.keystore.certificate.chain", "is required with a key")) };
}

function saslOf(keys: ClientKeys): kafka.SASLOptions {
  const mechanism = keys.of("sasl.mechanism").choice("sasl.mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]);
  return { mechanism, username: keys.jaasOption("username"), password: keys.jaasOption("password") };
}

export function securityOf(keys: ClientKeys): kafka.ConnectionOptions {
  const protocol = keys.choice("security.protocol", ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], "PLAINTEXT");
  const options: kafka.ConnectionOptions = protocol.startsWith("SASL") ? { sasl: saslOf(keys) } : {};
  if (!protocol.endsWith("SSL")) return options;
  const algorithm = "ssl.endpoint.identification.algorithm";
  const anyName = keys.of(algorithm).verbatim(algorithm)?.trim() === "" ? { checkServerIdentity: () => undefined } : {};
  return { ...options, tls: { ...trustOf(keys), ...identityOf(keys), ...anyName } };
}

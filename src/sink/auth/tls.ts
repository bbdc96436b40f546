// The `ssl.*` keys of Java's clients, as Node's TLS options.

import type { ClientKeys } from "../config/client-keys.ts";
import { readPemFile, readSmallFile } from "../config/read-config.ts";
import { asBuffer, opensPkcs12, unlockKey } from "../node.ts";
import type { Store } from "./java-stores.ts";

/** The keys have been read. What is left may need a library, and is done once. */
export type LoadTls = () => Promise<object>;

const PROTOCOLS = ["TLSv1.2", "TLSv1.3"];
const isPem = (text: string): boolean => text.includes("-----BEGIN");

/** A `.properties` file continues lines without their line breaks, which PEM needs. */
function repairPem(text: string): string {
  return text.replace(
    /-----BEGIN ([^-]+)-----([A-Za-z0-9+/=\s]+)-----END \1-----/g,
    (_, label: string, body: string) => {
      return `\n-----BEGIN ${label}-----\n${body.replace(/\s+/g, "").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
    },
  );
}

/** `use` gives `undefined` if the store lacks what it is `wanted` for. */
function fromStore(keys: ClientKeys, kind: string, wanted: string, use: (store: Store) => object | undefined): LoadTls {
  const key = `ssl.${kind}.location`;
  const [bytes, password = ""] = [readSmallFile(keys.required(key)), keys.string(`ssl.${kind}.password`)];
  return async () => {
    const { readJavaStore } = await import("./java-stores.ts");
    let found: object | undefined;
    try {
      found = use(readJavaStore(bytes, password));
    } catch {
      keys.fail(key, `must be a PEM, JKS or PKCS12 file that its passwords open; see ssl.${kind}.password`);
    }
    return found ?? keys.fail(key, `names a store that has no ${wanted}`);
  };
}

function trustOf(keys: ClientKeys): object | LoadTls {
  const [inline, path] = [keys.string("ssl.truststore.certificates"), keys.string("ssl.truststore.location")];
  for (const key of ["type", "password"]) keys.string(`ssl.truststore.${key}`);
  const text = inline ?? (path && readPemFile(path));
  if (text === undefined) return {};
  if (isPem(text)) return { ca: repairPem(text) };
  if (inline) keys.fail("ssl.truststore.certificates", "must be PEM");
  return fromStore(keys, "truststore", "certificate", ({ trusted }) => (trusted[0] ? { ca: trusted } : undefined));
}

function identityOf(keys: ClientKeys): object | LoadTls {
  const path = keys.string("ssl.keystore.location");
  const [keyPassword, storePassword] = [keys.string("ssl.key.password"), keys.string("ssl.keystore.password")];
  const file = path && readPemFile(path);
  keys.string("ssl.keystore.type");
  if (path && !isPem(file!)) {
    // OpenSSL reads today's PKCS12, but not the ciphers that Java wrote it with until 2021.
    const bytes = readSmallFile(path);
    if (opensPkcs12(bytes, storePassword)) return { pfx: asBuffer(bytes), passphrase: storePassword };
    return fromStore(keys, "keystore", "key", (store) => store.identity(keyPassword ?? storePassword ?? ""));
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

/** Java names a suite as IANA does. OpenSSL does so only for those of TLS 1.3, which have no `_WITH_`. */
function openSslName(suite: string): string {
  if (!suite.includes("_WITH_")) return suite;
  const short = suite.replace(/^TLS_(RSA_)?|WITH_|CBC_|(?<=POLY1305)_SHA256/g, "").replace("AES_", "AES");
  return short.replaceAll("_", "-");
}

/** Versions before TLS 1.2 are never used, whatever the keys allow. */
function limitsOf(keys: ClientKeys): object {
  const [enabled, suites] = ["ssl.enabled.protocols", "ssl.cipher.suites"].map((key) => keys.of(key).list(key));
  const newest = keys.string("ssl.protocol");
  const allowed = PROTOCOLS.filter((name) =>
    enabled![0] ? enabled!.includes(name) : newest !== PROTOCOLS[0] || name === newest,
  ).filter((name) => !suites![0] || suites!.some((suite) => suite.includes("_WITH_") === (name === PROTOCOLS[0])));
  if (allowed.length === 0) keys.fail("ssl.enabled.protocols", "and ssl.cipher.suites must allow TLSv1.2 or TLSv1.3");
  const ciphers = suites![0] ? { ciphers: suites!.map(openSslName).join(":") } : {};
  return { minVersion: allowed[0], maxVersion: allowed.at(-1), ...ciphers };
}

export function tlsOf(keys: ClientKeys): LoadTls {
  const algorithm = "ssl.endpoint.identification.algorithm";
  const anyName = keys.of(algorithm).verbatim(algorithm)?.trim() === "" ? { checkServerIdentity: () => undefined } : {};
  const parts = [trustOf(keys), identityOf(keys), limitsOf(keys), anyName];
  let loading: Promise<object> | undefined;
  return () => {
    loading ??= Promise.all(parts.map((part) => (typeof part === "function" ? part() : part))).then((loaded) =>
      Object.assign({}, ...loaded),
    );
    return loading;
  };
}

// Java's binary key and trust stores, as PEM. The libraries are large, so this is loaded only for such a file.
import jks from "jks-js";
import forge from "node-forge";
import { hasMagic } from "../../api/extension.ts";
import { asBuffer } from "../node.ts";

export interface Store {
  /** What Java would trust: each certificate that stands alone, and each key's own. */
  readonly trusted: readonly string[];
  /** The first key, and its chain. */
  identity(keyPassword: string): { key: string; cert: string } | undefined;
}

const pemOf = (type: string, body: string): string => forge.pem.encode({ type, body });
const binaryOf = (bytes: Uint8Array): string => asBuffer(bytes).toString("latin1");

/** Without a password, Java too reads the certificates unchecked. */
function readJks(bytes: Uint8Array, password: string): Store {
  const entries = jks.parseJks(asBuffer(bytes), password);
  const chainOf = (entry: (typeof entries)[0]): string[] =>
    ("chain" in entry ? entry.chain : [entry.cert]).map(({ value }) => pemOf("CERTIFICATE", binaryOf(value)));
  const own = entries.find((entry) => "chain" in entry);
  return {
    trusted: entries.flatMap((entry) => chainOf(entry).slice(0, 1)),
    identity: (keyPassword) =>
      own && { key: jks.decrypt(own.protectedPrivateKey, keyPassword), cert: chainOf(own).join("") },
  };
}

function readPkcs12(bytes: Uint8Array, password: string): Store {
  const { asn1, pki, pkcs12 } = forge;
  const { safeContents } = pkcs12.pkcs12FromAsn1(asn1.fromDer(binaryOf(bytes)), password);
  const bags = safeContents.flatMap(({ safeBags }) => safeBags);
  // The library parses what is RSA, and leaves the rest as ASN.1.
  const certificates = bags
    .filter(({ type }) => type === pki.oids.certBag)
    .map((bag) => pemOf("CERTIFICATE", asn1.toDer(bag.cert ? pki.certificateToAsn1(bag.cert) : bag.asn1).getBytes()));
  const own = bags.find(({ type }) => type === pki.oids.pkcs8ShroudedKeyBag || type === pki.oids.keyBag);
  const key = own?.key ? pki.privateKeyToPem(own.key) : own && pemOf("PRIVATE KEY", asn1.toDer(own.asn1).getBytes());
  return { trusted: certificates, identity: () => (key ? { key, cert: certificates.join("") } : undefined) };
}

/** The content says which it is, as in Java, whose default type reads both. Throws if it cannot be opened. */
export function readJavaStore(bytes: Uint8Array, password: string): Store {
  return hasMagic(bytes, 0, "\xfe\xed\xfe\xed") ? readJks(bytes, password) : readPkcs12(bytes, password);
}

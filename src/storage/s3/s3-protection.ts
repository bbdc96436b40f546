// Encryption, access control and tags, as the headers of S3's PutObject and CreateMultipartUpload.
import { LakeError } from "../../base/lake-error.ts";
import { parseCustomerKey } from "../customer-key.ts";
import { md5Of } from "../http/digest.ts";
import { formatQuery } from "../http/message.ts";
import type { Settings } from "../settings.ts";

type Headers = Readonly<Record<string, string>>;

const SSE = "x-amz-server-side-encryption";
const TYPE = ["s3.sse.type", "s3.server-side-encryption"];
const KEY = ["s3.sse.key", "s3.sse-kms-key-id"];
const MD5 = "s3.sse.md5";
/** By Java's names. PyIceberg takes the header's own values. */
const ALGORITHMS = new Map([
  ["s3", "AES256"],
  ["kms", "aws:kms"],
  ["dsse-kms", "aws:kms:dsse"],
]);
const ACLS = `private public-read public-read-write authenticated-read aws-exec-read bucket-owner-read
  bucket-owner-full-control`.split(/\s+/);

export interface S3Protection {
  /** For the request that starts an object. */
  readonly creating: Headers;
  /** For every request that writes or reads an object's bytes, or asks about them. */
  readonly customerKey: Headers;
  readonly mayDelete: boolean;
}

function invalid(reason: string): LakeError {
  return new LakeError("invalid-argument", `the storage option ${reason}`);
}

function encryptionOf(all: Settings, endpoint: string | undefined): Omit<S3Protection, "mayDelete"> {
  const settings = all.layerWith(...TYPE, ...KEY, MD5);
  const [type = "none", key, md5] = [settings.text(...TYPE)?.toLowerCase(), settings.text(...KEY), settings.text(MD5)];
  if (type === "custom") {
    const digest = md5Of(parseCustomerKey(key, "s3.sse.key", endpoint)) ?? md5;
    if (!digest || (md5 && md5 !== digest)) throw invalid(`${MD5} must be the MD5 digest of s3.sse.key, in base64`);
    const customer = `${SSE}-customer`;
    const customerKey = {
      [`${customer}-algorithm`]: "AES256",
      [`${customer}-key`]: key!,
      [`${customer}-key-md5`]: digest,
    };
    return { creating: customerKey, customerKey };
  }
  const algorithm = ALGORITHMS.get(type) ?? [...ALGORITHMS.values()].find((name) => name.toLowerCase() === type);
  if (!algorithm && type !== "none") throw invalid("s3.sse.type must be none, s3, kms, dsse-kms or custom");
  // Without the type that it belongs to, a key would protect nothing.
  if (md5 || (key && !algorithm?.startsWith("aws:kms")))
    throw invalid(md5 ? `${MD5} needs s3.sse.type=custom` : "s3.sse.key needs s3.sse.type=kms, dsse-kms or custom");
  const creating = { ...(algorithm && { [SSE]: algorithm }), ...(key && { [`${SSE}-aws-kms-key-id`]: key }) };
  return { creating, customerKey: {} };
}

export function protectionOf(settings: Settings, endpoint: string | undefined): S3Protection {
  const { creating, customerKey } = encryptionOf(settings, endpoint);
  const acl = settings.text("s3.acl")?.toLowerCase();
  if (acl && !ACLS.includes(acl)) throw invalid(`s3.acl must be one of ${ACLS.join(", ")}`);
  const storageClass = settings.text("s3.write.storage-class")?.toUpperCase();
  const tags = formatQuery(settings.under("s3.write.tags.")).slice(1);
  return {
    creating: {
      ...creating,
      ...(acl && { "x-amz-acl": acl }),
      ...(storageClass && { "x-amz-storage-class": storageClass }),
      ...(tags && { "x-amz-tagging": tags }),
    },
    customerKey,
    mayDelete: settings.flag("s3.delete-enabled") ?? true,
  };
}

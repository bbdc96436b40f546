import { platform } from "#platform";
import { LakeError } from "../../base/lake-error.ts";
import { parseCustomerKey } from "../customer-key.ts";
import { sha256, toBase64 } from "../http/digest.ts";
import { Expiring } from "../http/expiring.ts";
import { vendorCredentials } from "../http/vendor-credentials.ts";
import type { Connect } from "../object-service.ts";
import { parseEndpoint, type Settings } from "../settings.ts";
import { GcsBucket } from "./gcs-bucket.ts";

const GOOGLE = "https://storage.googleapis.com";
const SCOPE = "https://www.googleapis.com/auth/devstorage.read_write";
const BUCKET = /^[a-z0-9][\w.-]{0,221}$/i;

interface GooglePackage {
  GoogleAuth: new (options: {
    scopes: string;
    projectId: string;
  }) => {
    getClient(): Promise<{ getAccessToken(): Promise<{ token: string }>; credentials: { expiry_date?: number } }>;
  };
}

const GOOGLE_PACKAGE = {
  vendor: "Google Cloud",
  name: "google-auth-library",
  otherwise: "set the storage option gcs.oauth2.token, or use --no-sign-request for a public bucket",
};

function defaultToken(): Expiring<string> {
  return new Expiring(() =>
    vendorCredentials(GOOGLE_PACKAGE, async ({ GoogleAuth }: GooglePackage) => {
      // No request needs a project, and without one the library would ask a metadata server for it.
      const client = await new GoogleAuth({ scopes: SCOPE, projectId: "none" }).getClient();
      return { value: (await client.getAccessToken()).token, expires: client.credentials.expiry_date };
    }),
  );
}

/** The headers for a customer-supplied encryption key: that of the first of these options that is set. */
async function keyHeaders(settings: Settings, endpoint: string, ...options: string[]): Promise<Record<string, string>> {
  const option = options.find((name) => settings.text(name));
  if (!option) return {};
  const key = settings.text(option)!;
  return {
    "x-goog-encryption-algorithm": "AES256",
    "x-goog-encryption-key": key,
    "x-goog-encryption-key-sha256": toBase64(await sha256(parseCustomerKey(key, option, endpoint))),
  };
}

export const connectGcs: Connect = async (settings) => {
  const host = settings.text("gcs.service.host", "gcs.endpoint");
  // As in Google's own clients, an emulator speaks plain HTTP and is sent none of the machine's credentials.
  const emulator = host
    ? undefined
    : platform.environment().STORAGE_EMULATOR_HOST?.replace(/^(?!\w+:\/\/)(?=.)/, "http://");
  const endpoint = parseEndpoint(host || emulator || GOOGLE, "the Google Cloud Storage endpoint");
  const given = settings.text("gcs.oauth2.token");
  const isAnonymous = settings.flag("gcs.no-auth", "anonymous") ?? Boolean(emulator && !given);
  const token = isAnonymous ? undefined : (given ?? defaultToken());
  const payer = settings.text("gcs.user-project");
  const writingKey = await keyHeaders(settings, endpoint, "gcs.encryption-key");
  const readingKey = await keyHeaders(settings, endpoint, "gcs.decryption-key", "gcs.encryption-key");
  return {
    endpoint,
    bucket(name) {
      if (!BUCKET.test(name)) throw new LakeError("invalid-argument", "this is not the name of a bucket");
      return new GcsBucket({ endpoint, isGoogle: endpoint === GOOGLE, name, token, payer, writingKey, readingKey });
    },
  };
};

import { platform } from "#platform";
import { LakeError } from "../../base/lake-error.ts";
import type { Settings } from "../settings.ts";
import { parseEndpoint } from "../settings.ts";
import type { AwsRole } from "./assume-role.ts";
import { requestRole } from "./assume-role.ts";
import { awsEndpoint, awsHost, readAwsProfile } from "./aws-profile.ts";
import { Expiring, type Lease } from "./expiring.ts";
import type { AwsCredentials } from "./sign-v4.ts";
import { vendorCredentials } from "./vendor-credentials.ts";

export type { AwsCredentials };

/** What the user or a catalog has set. It comes before the environment. */
export interface AwsSettings {
  readonly accessKeyId?: string | undefined;
  readonly secretAccessKey?: string | undefined;
  readonly sessionToken?: string | undefined;
  readonly profile?: string | undefined;
  readonly region?: string | undefined;
  /** The credentials then serve only to assume it. */
  readonly role?: AwsRole | undefined;
}

/** From a service's own settings, such as `s3.access-key-id`, or else those under `client.`. */
export function awsSettingsOf(settings: Settings, prefix: string): AwsSettings {
  const names = (name: string): string[] => [`${prefix}.${name}`, `client.${name}`];
  const keys = settings.layerWith(...names("access-key-id"), ...names("secret-access-key"));
  const [accessKeyId, secretAccessKey, sessionToken] = ["access-key-id", "secret-access-key", "session-token"].map(
    (name) =>
      keys.text(...(prefix !== "s3" && keys.text(`${prefix}.access-key-id`) ? [`${prefix}.${name}`] : names(name))),
  );
  // Keys that a catalog has vended are already those of the role that it has chosen.
  const roles = accessKeyId ? keys : settings;
  const arn = roles.text(...names("role-arn"), "client.assume-role.arn");
  const sessionName = roles.text(...names("role-session-name"), "client.assume-role.session-name");
  const role =
    arn === undefined ? undefined : { arn, sessionName, externalId: roles.text("client.assume-role.external-id") };
  return { accessKeyId, secretAccessKey, sessionToken, profile: settings.text(...names("profile-name")), role };
}

interface AwsPackage {
  defaultProvider(options: object): () => Promise<AwsCredentials & { expiration?: Date }>;
}

const AWS_PACKAGE = {
  vendor: "AWS",
  name: "@aws-sdk/credential-provider-node",
  otherwise: "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use --no-sign-request for a public bucket",
};

function keysOf(id: string | undefined, secret: string | undefined, token?: string): AwsCredentials | undefined {
  if (!id || !secret) return undefined;
  return { accessKeyId: id.trim(), secretAccessKey: secret.trim(), sessionToken: token?.trim() || undefined };
}

async function findCredentials(settings: AwsSettings): Promise<Lease<AwsCredentials>> {
  const { accessKeyId, secretAccessKey, sessionToken, profile } = settings;
  if (Boolean(accessKeyId) !== Boolean(secretAccessKey))
    throw new LakeError("invalid-argument", "an access key id and its secret access key must be given together");
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN } = platform.environment();
  const given =
    keysOf(accessKeyId, secretAccessKey, sessionToken) ??
    (profile ? undefined : keysOf(AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN));
  if (given) return { value: given };
  const saved = await readAwsProfile(profile);
  const keys = keysOf(
    saved.get("aws_access_key_id"),
    saved.get("aws_secret_access_key"),
    saved.get("aws_session_token"),
  );
  // Beside a role, keys serve only to assume it.
  if (keys && !saved.has("role_arn")) return { value: keys };
  return vendorCredentials(AWS_PACKAGE, async ({ defaultProvider }: AwsPackage) => {
    const value = await defaultProvider({ profile, ignoreCache: true })();
    return { value, expires: value.expiration?.getTime() };
  });
}

/** AWS's usual chain. Keys that are given, in the environment or in a profile need no package of AWS's. */
export function awsCredentials(settings: AwsSettings): Expiring<AwsCredentials> {
  return new Expiring(async () => {
    const [found, { role, profile }] = [await findCredentials(settings), settings];
    if (!role) return found;
    const region = (await awsRegion(settings)) ?? "us-east-1";
    const url = new URL(
      parseEndpoint((await awsEndpoint("sts", profile)) ?? awsHost("sts", region), "the STS endpoint"),
    );
    return requestRole(url, role, { credentials: found.value, region });
  });
}

/** A region becomes part of a host's name. */
export function isAwsRegion(text: string): boolean {
  return /^[\w-]{1,64}$/.test(text);
}

export async function awsRegion({ region, profile }: AwsSettings): Promise<string | undefined> {
  const { AWS_REGION, AWS_DEFAULT_REGION } = platform.environment();
  const found = region || AWS_REGION || AWS_DEFAULT_REGION || (await readAwsProfile(profile)).get("region");
  if (found && !isAwsRegion(found)) throw new LakeError("invalid-argument", `${JSON.stringify(found)} is not a region`);
  return found;
}

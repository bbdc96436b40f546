import { platform } from "#platform";
import { LakeError } from "../../base/lake-error.ts";
import { awsCredentials, awsRegion } from "../http/aws-credentials.ts";
import { readAwsProfile } from "../http/aws-profile.ts";
import type { Connect } from "../object-service.ts";
import { parseEndpoint, type Settings } from "../settings.ts";
import { type S3Access, S3Bucket } from "./s3-bucket.ts";
import { protectionOf } from "./s3-protection.ts";

const DEFAULT_REGION = "us-east-1";
const BUCKET = /^[a-z0-9][\w.-]{0,254}$/i;
/** With a dot it would not match the wildcard in a certificate. */
const HOST_LABEL = /^[a-z0-9][a-z0-9-]{0,62}$/;
const LOCAL_HOST = /^(localhost|[\d.]+|\[.*\])$/;

/** Where buckets have said that they are, by endpoint and name. */
const bucketRegions = new Map<string, string>();

function profileOf(settings: Settings): string | undefined {
  return settings.text("s3.profile-name", "client.profile-name");
}

/** The endpoint that the user has set in any way; AWS's, if there is none. */
export async function findEndpoint(settings: Settings): Promise<string | undefined> {
  const { AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, AWS_IGNORE_CONFIGURED_ENDPOINT_URLS } = platform.environment();
  let endpoint = settings.text("s3.endpoint");
  if (AWS_IGNORE_CONFIGURED_ENDPOINT_URLS?.toLowerCase() !== "true")
    endpoint ||=
      AWS_ENDPOINT_URL_S3 || AWS_ENDPOINT_URL || (await readAwsProfile(profileOf(settings))).get("endpoint_url");
  return endpoint && parseEndpoint(endpoint, "the S3 endpoint");
}

function credentialsOf(settings: Settings, profile: string | undefined): S3Access["credentials"] {
  const keys = settings.layerWith(
    "s3.access-key-id",
    "client.access-key-id",
    "s3.secret-access-key",
    "client.secret-access-key",
  );
  if (settings.flag("s3.anonymous", "anonymous")) return undefined;
  return awsCredentials({
    accessKeyId: keys.text("s3.access-key-id", "client.access-key-id"),
    secretAccessKey: keys.text("s3.secret-access-key", "client.secret-access-key"),
    sessionToken: keys.text("s3.session-token", "client.session-token"),
    profile,
  });
}

export const connectS3: Connect = async (settings) => {
  const profile = profileOf(settings);
  const endpoint = await findEndpoint(settings);
  const region = (await awsRegion({ region: settings.text("s3.region", "client.region"), profile })) ?? DEFAULT_REGION;
  const credentials = credentialsOf(settings, profile);
  const protection = protectionOf(settings, endpoint);
  const pathStyle = settings.flag("s3.path-style-access");
  const prefersHosts = settings.flag("s3.force-virtual-addressing") ?? !(pathStyle ?? Boolean(endpoint));
  const { hostname } = new URL(endpoint ?? "https://s3.amazonaws.com");
  const byHost = prefersHosts && !LOCAL_HOST.test(hostname);
  return {
    endpoint: endpoint ?? "s3",
    bucket(name) {
      if (!BUCKET.test(name)) throw new LakeError("invalid-argument", "this is not the name of an S3 bucket");
      const place = `${endpoint} ${name}`;
      return new S3Bucket({
        credentials,
        protection,
        isAws: /\.amazonaws\.com(\.cn)?$/.test(hostname),
        get region() {
          return bucketRegions.get(place) ?? region;
        },
        set region(found) {
          bucketRegions.set(place, found);
        },
        base() {
          const root =
            endpoint ?? `https://s3.${this.region}.amazonaws.com${this.region.startsWith("cn-") ? ".cn" : ""}`;
          return byHost && HOST_LABEL.test(name) ? root.replace("://", `://${name}.`) : `${root}/${name}`;
        },
      });
    },
  };
};

import { LakeError, unsupported } from "../../base/lake-error.ts";
import { awsCredentials, awsRegion, awsSettingsOf } from "../http/aws-credentials.ts";
import { awsEndpoint, awsHost } from "../http/aws-profile.ts";
import type { Connect } from "../object-service.ts";
import { parseEndpoint, type Settings } from "../settings.ts";
import { S3Bucket } from "./s3-bucket.ts";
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
  const endpoint = settings.text("s3.endpoint") ?? (await awsEndpoint("s3", profileOf(settings)));
  return endpoint && parseEndpoint(endpoint, "the S3 endpoint");
}

/** An access point stands in for its bucket, at a host of its own. */
function accessPointOf(arn: string): { base: string; region: string } {
  const [, region, account, name] =
    /^arn:aws[a-z-]*:s3:([a-z0-9-]+):(\d{12}):accesspoint[/:]([a-z0-9-]+)$/.exec(arn) ?? [];
  if (!region) throw unsupported(`${arn} is not the ARN of an access point in one region`);
  return { base: awsHost(`${name}-${account}.s3-accesspoint`, region), region };
}

export const connectS3: Connect = async (settings, _, sign) => {
  const profile = profileOf(settings);
  const endpoint = await findEndpoint(settings);
  const region = (await awsRegion({ region: settings.text("s3.region", "client.region"), profile })) ?? DEFAULT_REGION;
  const credentials =
    sign || settings.flag("s3.anonymous", "anonymous")
      ? undefined
      : awsCredentials({ ...awsSettingsOf(settings, "s3"), region });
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
      const arn = endpoint ? undefined : settings.text(`s3.access-points.${name}`);
      const point = arn === undefined ? undefined : accessPointOf(arn);
      return new S3Bucket({
        sign,
        credentials,
        protection,
        isAws: /\.amazonaws\.com(\.cn)?$/.test(hostname),
        get region() {
          return point?.region ?? bucketRegions.get(place) ?? region;
        },
        set region(found) {
          bucketRegions.set(place, found);
        },
        base() {
          if (point) return point.base;
          const root = endpoint ?? awsHost("s3", this.region);
          return byHost && HOST_LABEL.test(name) ? root.replace("://", `://${name}.`) : `${root}/${name}`;
        },
      });
    },
  };
};

import {
  type AwsCredentials,
  type AwsRole,
  Expiring,
  isAwsRegion,
  parseEndpoint,
  platform,
  requestRole,
} from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";

/** Where a service is: as configured, as AWS's environment variables say, or else AWS's own address. */
export function awsEndpoint(service: string, region: string | undefined, given?: string): URL {
  if (region && !isAwsRegion(region))
    throw new LakeError("invalid-argument", `${JSON.stringify(region)} is not a region`);
  const environment = platform.environment();
  const chosen = given || environment[`AWS_ENDPOINT_URL_${service.toUpperCase()}`] || environment.AWS_ENDPOINT_URL;
  const own = [service, region, "amazonaws.com", region?.startsWith("cn-") && "cn"].filter(Boolean).join(".");
  return new URL(parseEndpoint(chosen || own, `the endpoint of ${service}`));
}

/** The credentials of a role, which STS gives in return for `source`'s. Without a region, its global endpoint is asked. */
export function assumeRole(
  source: Expiring<AwsCredentials>,
  { region, ...role }: AwsRole & { region: string | undefined },
): Expiring<AwsCredentials> {
  const url = awsEndpoint("sts", region);
  return new Expiring(async () =>
    requestRole(url, role, { credentials: await source.get(), region: region ?? "us-east-1" }),
  );
}

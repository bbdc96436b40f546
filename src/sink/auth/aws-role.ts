import {
  type AwsCredentials,
  describeXmlError,
  Expiring,
  encodeUtf8,
  formatQuery,
  httpError,
  isAwsRegion,
  isOk,
  parseEndpoint,
  parseXml,
  platform,
  send,
  signV4,
  textOf,
} from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";

export interface AwsRole {
  readonly arn: string;
  readonly sessionName: string;
  readonly externalId?: string | undefined;
  /** Without one, the global endpoint is asked. */
  readonly region: string | undefined;
}

/** Where a service is: as configured, as AWS's environment variables say, or else AWS's own address. */
export function awsEndpoint(service: string, region: string | undefined, given?: string): URL {
  if (region && !isAwsRegion(region))
    throw new LakeError("invalid-argument", `${JSON.stringify(region)} is not a region`);
  const environment = platform.environment();
  const chosen = given || environment[`AWS_ENDPOINT_URL_${service.toUpperCase()}`] || environment.AWS_ENDPOINT_URL;
  const own = [service, region, "amazonaws.com", region?.startsWith("cn-") && "cn"].filter(Boolean).join(".");
  return new URL(parseEndpoint(chosen || own, `the endpoint of ${service}`));
}

/** The credentials of a role, which STS gives in return for `source`'s. */
export function assumeRole(source: Expiring<AwsCredentials>, role: AwsRole): Expiring<AwsCredentials> {
  const form = formatQuery({
    Action: "AssumeRole",
    Version: "2011-06-15",
    RoleArn: role.arn,
    RoleSessionName: role.sessionName,
    ExternalId: role.externalId,
  });
  const request = {
    method: "POST",
    url: awsEndpoint("sts", role.region),
    headers: { "content-type": "application/x-www-form-urlencoded" },
    body: encodeUtf8(form.slice(1)),
  };
  return new Expiring(async () => {
    const signing = { credentials: await source.get(), region: role.region ?? "us-east-1", service: "sts" };
    const reply = await send(await signV4(request, signing), { attempts: 3 });
    const xml = parseXml(reply.body);
    const [accessKeyId, secretAccessKey, sessionToken, expiry = ""] = [
      "AccessKeyId",
      "SecretAccessKey",
      "SessionToken",
      "Expiration",
    ].map((name) => textOf(xml, name));
    if (!isOk(reply) || !accessKeyId || !secretAccessKey || !Date.parse(expiry))
      throw httpError(reply, { detail: describeXmlError(xml), remedy: `check who may assume ${role.arn}` });
    return { value: { accessKeyId, secretAccessKey, sessionToken }, expires: Date.parse(expiry) };
  });
}

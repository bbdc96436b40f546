// STS's AssumeRole, for a role that the settings name.

import { encodeUtf8 } from "../../base/bytes.ts";
import { LakeError } from "../../base/lake-error.ts";
import { parseEndpoint } from "../settings.ts";
import { parseXml, textOf } from "../xml.ts";
import { awsEndpoint, awsHost } from "./aws-profile.ts";
import type { Lease } from "./expiring.ts";
import { isOk } from "./message.ts";
import { send } from "./send.ts";
import type { Signing } from "./sign-v4.ts";
import { signV4 } from "./sign-v4.ts";

export interface AwsRole {
  readonly arn: string;
  readonly sessionName: string | undefined;
  readonly externalId: string | undefined;
}

export async function assumeRole(
  role: AwsRole,
  signing: Omit<Signing, "service">,
  profile: string | undefined,
): Promise<Lease<Signing["credentials"]>> {
  const url = new URL(
    parseEndpoint((await awsEndpoint("sts", profile)) ?? awsHost("sts", signing.region), "the STS endpoint"),
  );
  const fields = {
    Action: "AssumeRole",
    Version: "2011-06-15",
    RoleArn: role.arn,
    RoleSessionName: role.sessionName ?? "lakekit",
    ...(role.externalId && { ExternalId: role.externalId }),
  };
  const request = {
    method: "POST",
    url,
    headers: { "content-type": "application/x-www-form-urlencoded" },
    body: encodeUtf8(String(new URLSearchParams(fields))),
  };
  const response = await send(request, { authorize: (unsigned) => signV4(unsigned, { ...signing, service: "sts" }) });
  const xml = parseXml(response.body);
  const [accessKeyId, secretAccessKey, sessionToken, expires] = [
    "AccessKeyId",
    "SecretAccessKey",
    "SessionToken",
    "Expiration",
  ].map((name) => textOf(xml, name));
  if (!isOk(response) || !accessKeyId || !secretAccessKey)
    throw new LakeError(
      "unauthorized",
      `the role ${role.arn} cannot be assumed (${textOf(xml, "Code") ?? response.status})`,
    );
  return { value: { accessKeyId, secretAccessKey, sessionToken }, expires: Date.parse(expires ?? "") || undefined };
}

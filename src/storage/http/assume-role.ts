// STS's AssumeRole, for a role that the settings name.

import { encodeUtf8 } from "../../base/bytes.ts";
import { describeXmlError, parseXml, textOf } from "../xml.ts";
import type { Lease } from "./expiring.ts";
import { httpError } from "./http-error.ts";
import { formatQuery, isOk } from "./message.ts";
import { send } from "./send.ts";
import type { Signing } from "./sign-v4.ts";
import { signV4 } from "./sign-v4.ts";

export interface AwsRole {
  readonly arn: string;
  readonly sessionName?: string | undefined;
  readonly externalId?: string | undefined;
}

export async function requestRole(
  url: URL,
  role: AwsRole,
  signing: Omit<Signing, "service">,
): Promise<Lease<Signing["credentials"]>> {
  const form = formatQuery({
    Action: "AssumeRole",
    Version: "2011-06-15",
    RoleArn: role.arn,
    RoleSessionName: role.sessionName ?? "lakekit",
    ExternalId: role.externalId,
  });
  const request = {
    method: "POST",
    url,
    headers: { "content-type": "application/x-www-form-urlencoded" },
    body: encodeUtf8(form.slice(1)),
  };
  const reply = await send(await signV4(request, { ...signing, service: "sts" }), { attempts: 3 });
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
}

// Stand-ins for those who say who a client is: an OAuth provider, and AWS's STS and Glue.
import { createHash, createHmac, sign } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { SignatureV4 } from "@smithy/signature-v4";
import { onTestFinished, vi } from "vitest";
import { AUDIENCE } from "./kafka.js";

export const CLIENT = { id: "sink", secret: "s3cret/+ x" };
export const ROLE = "arn:aws:iam::123456789012:role/sink";

/** Serves until the test ends. `answer(request, body)` gives a status and a text or an object. */
async function serve(answer) {
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request, await text(request));
    response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Gives JWTs that last `seconds`, signed with the key in a file. */
export async function startProvider(keyFile, seconds) {
  const provider = { issued: [], forms: [], audience: AUDIENCE };
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
  provider.url = await serve(({ headers }, body) => {
    if (headers.authorization !== `Basic ${btoa(`${CLIENT.id}:${CLIENT.secret}`)}`)
      return [401, { error: "invalid_client", error_description: headers.authorization }];
    const iat = Math.floor(Date.now() / 1000);
    const claims = {
      sub: CLIENT.id,
      aud: provider.audience,
      iat,
      exp: iat + seconds,
      jti: `${provider.issued.length}`,
    };
    const signed = `${encode({ alg: "RS256", kid: "one" })}.${encode(claims)}`;
    provider.issued.push(
      `${signed}.${sign("sha256", Buffer.from(signed), readFileSync(keyFile)).toString("base64url")}`,
    );
    provider.forms.push(body);
    return [200, { access_token: provider.issued.at(-1), token_type: "Bearer" }];
  });
  return provider;
}

class Sha256 {
  constructor(secret) {
    this.hash = secret ? createHmac("sha256", secret) : createHash("sha256");
  }
  update = (data) => this.hash.update(data);
  digest = async () => this.hash.digest();
}

/**
 * One account, with a user whose keys go into the environment, and a role whose sessions last a second. AWS's own
 * signer checks each signature. `schemas` holds Glue's replies, by version id.
 */
export async function startAws(region) {
  const user = { accessKeyId: "AKIDUSER", secretAccessKey: "user-secret" };
  const aws = { keys: [user], schemas: new Map(), callers: [] };
  /** `how` is `sign` or `presign`. */
  const signAs = (accessKeyId, how, service, request, time, more) => {
    const credentials = aws.keys.find((keys) => keys.accessKeyId === accessKeyId && !(keys.until < Date.now()));
    const signingDate = new Date(time.replace(/(....)(..)(..T..)(..)(..Z)/, "$1-$2-$3:$4:$5"));
    const signer = credentials && new SignatureV4({ credentials, region, service, sha256: Sha256 });
    return signer?.[how]({ protocol: "https:", path: "/", ...request }, { signingDate, ...more });
  };
  const url = await serve(async ({ method, headers }, body) => {
    const [, caller, service, names] = /Credential=(\w+)\/\d+\/[^/]+\/(\w+)\/.*SignedHeaders=([^,]+)/.exec(
      headers.authorization,
    );
    const given = Object.fromEntries(names.split(";").map((name) => [name, headers[name]]));
    const expected = await signAs(caller, "sign", service, { method, headers: given, body }, headers["x-amz-date"]);
    if (expected?.headers.authorization !== headers.authorization)
      return [400, { __type: "InvalidSignatureException" }];
    aws.callers.push(`${service} ${caller}`);
    if (service === "glue" && headers["x-amz-target"] === "AWSGlue.GetSchemaVersion") {
      const found = aws.schemas.get(JSON.parse(body).SchemaVersionId);
      return found ? [200, found] : [400, { __type: "EntityNotFoundException" }];
    }
    if (new URLSearchParams(body).get("RoleArn") !== ROLE) return [403, "<Error><Code>AccessDenied</Code></Error>"];
    const [id, until] = [`ASIAROLE${aws.keys.length}`, Date.now() + 1000];
    aws.keys.push({ accessKeyId: id, secretAccessKey: `secret-${id}`, sessionToken: `token/${id}=`, until });
    const keys = `<AccessKeyId>${id}</AccessKeyId><SecretAccessKey>secret-${id}</SecretAccessKey>`;
    const session = `<SessionToken>token/${id}=</SessionToken><Expiration>${new Date(until).toISOString()}</Expiration>`;
    return [200, `<AssumeRoleResponse><Credentials>${keys}${session}</Credentials></AssumeRoleResponse>`];
  });
  const environment = {
    AWS_ACCESS_KEY_ID: user.accessKeyId,
    AWS_SECRET_ACCESS_KEY: user.secretAccessKey,
    AWS_REGION: region,
    AWS_ENDPOINT_URL: url,
  };
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());

  /** Whether a query, its names in lower case, is the presigned request to connect to `host`. */
  aws.allowsConnecting = async (host, query) => {
    const [caller] = query["x-amz-credential"].split("/");
    const request = { method: "GET", headers: { host }, query: { Action: "kafka-cluster:Connect" } };
    const expected = await signAs(caller, "presign", "kafka-cluster", request, query["x-amz-date"], { expiresIn: 900 });
    aws.callers.push(`kafka ${caller}`);
    return (
      Boolean(expected) && Object.entries(expected.query).every(([name, value]) => query[name.toLowerCase()] === value)
    );
  };
  return Object.assign(aws, { url });
}

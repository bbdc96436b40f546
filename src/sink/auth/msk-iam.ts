// Signing in to Amazon MSK with IAM. The proof is a presigned request to connect, which the broker has IAM check.

import {
  type AwsCredentials,
  awsCredentials,
  awsRegion,
  type Expiring,
  encodeUtf8,
  formatQuery,
  presignV4,
} from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { asBuffer } from "../node.ts";
import { assumeRole } from "./aws-role.ts";

const LIFE_SECONDS = 900;
const REGION_IN_HOST = /\.([a-z]{2,4}(?:-[a-z]+)+-\d+)\.(?:amazonaws\.com|api\.aws|on\.aws)/;
const AGENT = "lakekit";

/** Takes the JAAS options of AWS's Java library, and signs afresh for each sign-in. */
export class MskIam {
  readonly #profile: string | undefined;
  readonly #credentials: Expiring<AwsCredentials>;

  constructor(jaas: ReadonlyMap<string, string>) {
    const arn = jaas.get("awsRoleArn");
    this.#profile = jaas.get("awsProfileName");
    const source = awsCredentials({
      profile: this.#profile,
      accessKeyId: arn && jaas.get("awsRoleAccessKeyId"),
      secretAccessKey: arn && jaas.get("awsRoleSecretAccessKey"),
      sessionToken: arn && jaas.get("awsRoleSessionToken"),
    });
    const role = {
      sessionName: jaas.get("awsRoleSessionName") ?? AGENT,
      externalId: jaas.get("awsRoleExternalId"),
      region: jaas.get("awsStsRegion"),
    };
    // As in Java, a profile comes before a role.
    this.#credentials = arn && !this.#profile ? assumeRole(source, { arn, ...role }) : source;
  }

  async #regionOf(host: string): Promise<string> {
    const region = REGION_IN_HOST.exec(host)?.[1] ?? (await awsRegion({ profile: this.#profile }));
    if (region) return region;
    throw new LakeError("invalid-argument", `the broker's name ${host} does not tell its region; set AWS_REGION`);
  }

  async #sign(host: string, region: string): Promise<Record<string, string>> {
    const signing = { credentials: await this.#credentials.get(), region, service: "kafka-cluster" };
    return presignV4(new URL(`https://${host}/?Action=kafka-cluster:Connect`), LIFE_SECONDS, signing);
  }

  /** The one message of the mechanism `AWS_MSK_IAM`. */
  async payload(host: string): Promise<string> {
    const signed = Object.entries(await this.#sign(host, await this.#regionOf(host)));
    const fields = Object.fromEntries(signed.map(([name, value]) => [name.toLowerCase(), value]));
    return JSON.stringify({ version: "2020_10_22", host, "user-agent": AGENT, ...fields });
  }

  /** The token for the mechanism `OAUTHBEARER`. */
  async token(broker: string): Promise<string> {
    const region = await this.#regionOf(broker);
    const host = `kafka.${region}.amazonaws.com`;
    const query = formatQuery({ ...(await this.#sign(host, region)), "User-Agent": AGENT });
    return asBuffer(encodeUtf8(`https://${host}/${query}`)).toString("base64url");
  }
}

import {
  type AwsCredentials,
  asObject,
  asString,
  awsCredentials,
  awsRegion,
  decodeUtf8,
  type Expiring,
  encodeUtf8,
  isOk,
  isTransient,
  parseJson,
  send,
  signV4,
} from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { assumeRole, awsEndpoint } from "../auth/aws-role.ts";
import type { Config } from "../config/config.ts";
import { badRecord } from "../model/record.ts";
import type { SchemaRegistry, SchemaSource } from "./registry.ts";

const NO_VERSION = "00000000-0000-0000-0000-000000000000";
const FOR_WRITERS = [
  "schemaAutoRegistrationEnabled",
  "schemaName",
  "schemaNameGenerationClass",
  "registry.name",
  "compatibility",
  "compression",
  "dataFormat",
  "description",
  "avroRecordType",
  "protobufMessageType",
  "cacheSize",
  "timeToLiveMillis",
];

/** Reads the versions of schemas from AWS Glue's registry, by the keys of AWS's converters. */
export class GlueRegistry implements SchemaRegistry {
  readonly #config: Config;
  readonly #region: string | undefined;
  readonly #endpoint: string | undefined;
  readonly #credentials: Expiring<AwsCredentials>;

  constructor(config: Config) {
    this.#config = config;
    this.#region = config.string("region");
    this.#endpoint = config.string("endpoint");
    const [arn, sessionName] = [config.string("assumeRoleArn"), config.string("assumeRoleSessionName", "lakekit")];
    const source = awsCredentials({});
    this.#credentials = arn ? assumeRole(source, { arn, sessionName, region: this.#region }) : source;
    config.ignore(FOR_WRITERS, "each record is read with the schema that it names");
  }

  /** `undefined` if there is no such version. */
  async #find(id: string): Promise<SchemaSource | undefined> {
    const region = (await awsRegion({ region: this.#region })) ?? this.#config.fail("region", "is required");
    const request = {
      method: "POST",
      url: awsEndpoint("glue", region, this.#endpoint),
      headers: { "content-type": "application/x-amz-json-1.1", "x-amz-target": "AWSGlue.GetSchemaVersion" },
      body: encodeUtf8(JSON.stringify({ SchemaVersionId: id })),
    };
    const signing = { credentials: await this.#credentials.get(), region, service: "glue" };
    const reply = await send(await signV4(request, signing), { attempts: 2 });
    if (isOk(reply)) {
      const { DataFormat, SchemaDefinition } = asObject(parseJson(reply.body, "Glue's reply"), "a schema");
      const [type, text] = [asString(DataFormat, "a schema's format"), asString(SchemaDefinition, "a schema's text")];
      return { type, text, references: [], isFromGlue: true };
    }
    // Glue answers 400 to nearly everything, and names the fault in the body.
    const fault = /"__type"\s*:\s*"(?:[\w.]+#)?(\w{1,60})"/.exec(decodeUtf8(reply.body))?.[1] ?? "";
    if (fault === "EntityNotFoundException") return undefined;
    const isRefused = /AccessDenied|Signature|Unrecognized|Token/.test(fault) || reply.status === 403;
    const reason = `Glue's schema registry answered ${reply.status} ${fault}`.trim();
    const retryable = isTransient(reply.status) || /Throttling|Timeout/.test(fault);
    throw new LakeError(isRefused ? "unauthorized" : "io", reason, { file: request.url.origin, retryable });
  }

  /** A policy may allow only the schemas that exist, so being denied this one shows as much as not finding it. */
  async check(): Promise<void> {
    await this.#find(NO_VERSION).catch((error: Error) => {
      if (!/AccessDeniedException|InvalidInputException/.test(error.message)) throw error;
    });
  }

  async load(id: number | string): Promise<SchemaSource> {
    const found = await this.#find(String(id));
    if (!found) throw badRecord(`Glue's schema registry has no schema version ${id}`);
    return found;
  }
}

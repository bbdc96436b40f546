import { randomUUID } from "node:crypto";
import { deflateSync } from "node:zlib";
import avro from "avsc";
import protobuf from "protobufjs";
import { expect, onTestFinished, test } from "vitest";
import { CLIENT, ROLE, startAws, startProvider } from "../support/identity.js";
import { STORE_PASSWORD } from "../support/kafka.js";
import { startRegistry } from "../support/registry.js";
import { avroRecord } from "../support/world.js";

const PROTO = `syntax = "proto3"; package shop;
  message Order { int64 id = 1; string note = 2; }
  message Basket { map<string, int32> item_counts = 1; message Line { int64 id = 1; } }`;
const ROW = avroRecord({ id: "long", note: "string" });
const bytes = (...parts) => ({ $bytes: Buffer.concat(parts.map((part) => Buffer.from(part))).toString("hex") });

export function registriesSuite(world) {
  async function ownRegistry(tls) {
    const registry = await startRegistry(tls);
    onTestFinished(registry.stop);
    return registry;
  }
  const reading = (topic, { url }, more) =>
    world.config("iceberg", topic, { ...world.converter("Avro"), "value.converter.schema.registry.url": url, ...more });
  const under = (keys) =>
    Object.fromEntries(Object.entries(keys).map(([key, value]) => [`value.converter.${key}`, value]));

  test.each([
    ["Avro", { avro: ROW }],
    [
      "Protobuf",
      {
        protobuf: { "order.proto": PROTO.replace("message Order", "message First {} message Order") },
        message: "shop.Order",
      },
    ],
    [
      "JsonSchema",
      { json: { title: "Row", type: "object", properties: { id: { type: "integer" }, note: { type: "string" } } } },
    ],
  ])("%s with its schema's id in a header, beside records that start with one", async (name, spec) => {
    const topic = await world.topic();
    const rows = ["header", "prefix", "header"].map((note, id) => ({ id: id + 1, note }));
    const schemas = { header: { ...spec, idInHeader: true }, prefix: spec };
    await world.send(
      topic,
      rows.map((value) => ({ schema: value.note, value })),
      { schemas },
    );
    await world.drain(world.config("iceberg", topic, world.converter(name)));
    expect(await world.rows("iceberg", topic)).toEqual(rows);
  });

  test("one id means another schema in each context, and so do its references", async () => {
    const [registry, topics] = [await ownRegistry(), [await world.topic(), await world.topic()]];
    for (const [topic, context, field] of [
      [topics[0], "", "left"],
      [topics[1], ":.east:", "right"],
    ]) {
      registry.register(`${context}part`, { schema: JSON.stringify(avroRecord({ [field]: "long" }, "Part")) });
      const references = [{ name: "Part", subject: "part", version: 1 }];
      registry.register(`${context}${topic}-value`, {
        schema: JSON.stringify(avroRecord({ id: "long", part: "Part" })),
        references,
      });
      await world.sendValues(topic, [bytes([0, 0, 0, 0, 2], [2 * topics.indexOf(topic), 14])]);
    }
    await world.drain(reading(topics[0], registry, { topics: topics.join() }));
    expect(await world.rows("iceberg", topics[0], "id, part.left, part.right")).toEqual([
      { id: 0, left: 7, right: null },
      { id: 1, left: null, right: 7 },
    ]);
    await world.drain(reading("pinned", { url: `${registry.url}/contexts/.east/` }, { topics: topics[0] }));
    expect(await world.rows("iceberg", "pinned")).toEqual([{ id: 0, part: { right: 7 } }]);
  });

  test("a registry behind its own authority, with bearer tokens that are fixed, issued or inherited", async () => {
    const [topic, provider] = [await world.topic(), await startProvider(world.kafka.key, 600)];
    const registry = await ownRegistry(world.kafka);
    registry.register(`${topic}-value`, { schema: JSON.stringify(ROW) });
    await world.sendValues(topic, [bytes([0, 0, 0, 0, 1], [2, 0])]);
    const trust = under({
      "schema.registry.ssl.truststore.location": world.kafka.store,
      "schema.registry.ssl.truststore.password": STORE_PASSWORD,
    });
    const fixed = under({ "bearer.auth.token": "fixed" });
    registry.authorization = "Bearer fixed";
    await expect(world.ask(reading(topic, registry, fixed), "check")).rejects.toThrow(/self-signed/);
    await world.ask(reading(topic, registry, { ...trust, ...fixed }), "check");
    // The first token is turned down, as if it had been revoked.
    Object.defineProperty(registry, "authorization", { get: () => `Bearer ${provider.issued.slice(1).at(-1)}` });
    const issued = under({
      "bearer.auth.credentials.source": "OAUTHBEARER",
      "bearer.auth.issuer.endpoint.url": provider.url,
      "bearer.auth.client.id": CLIENT.id,
      "bearer.auth.client.secret": CLIENT.secret,
      "bearer.auth.logical.cluster": "lsrc-1",
      "bearer.auth.identity.pool.id": "pool-1",
    });
    expect(await world.drain(reading(topic, registry, { ...trust, ...issued }))).toMatchObject({ rowsWritten: 1 });
    expect(registry.lastHeaders).toMatchObject({
      "target-sr-cluster": "lsrc-1",
      "confluent-identity-pool-id": "pool-1",
    });
    const inherited = {
      "value.converter.bearer.auth.credentials.source": "SASL_OAUTHBEARER_INHERIT",
      "sasl.oauthbearer.token.endpoint.url": provider.url,
      "sasl.jaas.config": `any.Module required clientId="${CLIENT.id}" clientSecret="${CLIENT.secret}";`,
    };
    await world.ask(reading(topic, registry, { ...trust, ...inherited }), "check");
    expect(provider.issued.length).toBe(3);
  });

  const order = protobuf.parse(PROTO).root.lookupType("Order");
  const jsonSchema = { type: "object", properties: { id: { type: "integer" }, note: { type: "string" } } };
  test.each([
    ["AVRO", "AWSKafkaAvroConverter", JSON.stringify(ROW), (row) => avro.Type.forSchema(ROW).toBuffer(row)],
    ["JSON", "jsonschema.JsonSchemaConverter", JSON.stringify(jsonSchema), JSON.stringify],
    // It comes after Basket, Basket.ItemCountsEntry and Basket.Line.
    ["PROTOBUF", "protobuf.ProtobufSchemaConverter", PROTO, (row) => [3, ...order.encode(row).finish()]],
  ])("%s from Glue's registry, plain and compressed", async (DataFormat, converter, SchemaDefinition, encode) => {
    const [topic, aws, id] = [await world.topic(), await startAws("eu-west-1"), randomUUID()];
    const uuid = (text) => Buffer.from(text.replaceAll("-", ""), "hex");
    const rows = ["plain", "zlib ".repeat(500), "Confluent's"].map((note, at) => ({ id: at + 1, note }));
    aws.schemas.set(id, { DataFormat, SchemaDefinition });
    await world.sendValues(topic, [
      bytes([3, 0], uuid(id), encode(rows[0])),
      bytes([3, 5], uuid(id), deflateSync(Buffer.from(encode(rows[1])))),
      bytes([3, 0], uuid(randomUUID()), encode(rows[0])),
    ]);
    await world.send(topic, [{ schema: "s", value: rows[2] }], { schemas: { s: { avro: ROW } } });
    const { logs } = await world.drain(
      world.config("iceberg", topic, {
        "errors.tolerance": "all",
        "value.converter": `com.amazonaws.services.schemaregistry.kafkaconnect.${converter}`,
        ...under({ region: "eu-west-1", endpoint: aws.url, assumeRoleArn: ROLE, "registry.name": "shop" }),
        ...under({ secondaryDeserializer: "any.KafkaAvroDeserializer", "schema.registry.url": world.registry.url }),
      }),
    );
    expect(await world.rows("iceberg", topic)).toEqual(rows);
    expect(logs.filter(({ level }) => level === "warn")).toMatchObject([
      { cause: expect.stringMatching(/has no schema version/) },
    ]);
    expect(aws.callers).not.toContain("glue AKIDUSER");
  });
}

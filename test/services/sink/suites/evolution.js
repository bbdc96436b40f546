// Three versions of a schema, written by Confluent's serializers, into each target.
import { expect, test } from "vitest";
import { avroRecord } from "../support/world.js";

const TYPES = {
  id: ["long", "int64", "integer"],
  name: ["string", "string", "string"],
  score: ["double", "double", "number"],
  email: ["string", "string", "string"],
  age: ["int", "int32", "integer"],
  active: ["boolean", "bool", "boolean"],
  big: ["long", "int64", "integer"],
  tags: [{ type: "array", items: "string" }, "repeated string", "array"],
  city: ["string", "string", "string"],
  rank: ["long", "int64", "integer"],
};
const VERSIONS = {
  1: ["id", "name", "score"],
  2: ["id", "name", "score", "email", "age", "active", "big", "tags"],
  3: ["id", "name", "score", "city", "rank"],
};
const typesOf = (version, format) => VERSIONS[version].map((name) => [name, TYPES[name][format]]);
const SCHEMAS = {
  Avro: (version) => ({ avro: avroRecord(Object.fromEntries(typesOf(version, 0))) }),
  Protobuf: (version) => {
    const fields = typesOf(version, 1).map(
      ([name, type]) => `${type} ${name} = ${Object.keys(TYPES).indexOf(name) + 1};`,
    );
    return {
      protobuf: { [`v${version}.proto`]: `syntax = "proto3"; message Row { ${fields.join(" ")} }` },
      message: "Row",
    };
  },
  JsonSchema: (version) => {
    const properties = typesOf(version, 2).map(([name, type]) => [
      name,
      { type, ...(type === "array" && { items: { type: "string" } }) },
    ]);
    return { json: { title: "Row", type: "object", properties: Object.fromEntries(properties) } };
  },
};
const ORDERS = {
  "three batches": [
    [1, 1],
    [2, 2],
    [3, 3],
  ],
  "one batch of ten": [[1, 1, 1, 1, 1, 2, 2, 3, 3, 3]],
  "V1, V2, V1": [[1, 2, 1]],
};

function sampleOf(version, id) {
  const all = {
    id,
    name: `né${id}`,
    score: id + 0.5,
    email: `${id}@example.com`,
    age: 20 + id,
    active: true,
    big: 2n ** 63n - BigInt(id),
    tags: ["a", `${id}`],
    city: "Oslo",
    rank: -id,
  };
  return Object.fromEntries(VERSIONS[version].map((name) => [name, all[name]]));
}

export function evolutionSuite(world) {
  const cases = Object.keys(SCHEMAS).flatMap((format) => Object.keys(ORDERS).map((order) => [format, order]));
  test.each(cases)("%s, %s", async (format, order) => {
    const topic = await world.topic(2);
    const schemas = Object.fromEntries(Object.keys(VERSIONS).map((version) => [version, SCHEMAS[format](version)]));
    const targets = ["clickhouse", "iceberg", "delta"];
    const values = [];
    await world.table(topic);
    for (const batch of ORDERS[order]) {
      const records = batch.map((version) => ({
        schema: String(version),
        value: sampleOf(version, values.length + 1),
        partition: values.push(sampleOf(version, values.length + 1)) % 2,
      }));
      await world.send(topic, records, { schemas });
      for (const target of targets) {
        const own = target === "clickhouse" ? { "auto.evolve": true } : {};
        await world.drain(
          world.config(target, topic, { name: `${topic}-${target}`, ...world.converter(format), ...own }),
        );
      }
    }
    const names = new Set(ORDERS[order].flat().flatMap((version) => VERSIONS[version]));
    for (const target of targets) {
      const absent = Object.fromEntries(
        [...names].map((name) => [name, name === "tags" && target === "clickhouse" ? [] : null]),
      );
      expect(await world.rows(target, topic), target).toEqual(values.map((value) => ({ ...absent, ...value })));
    }
    const alters = world.clickhouse.statements.filter((sql) => sql.startsWith("ALTER"));
    expect(alters).toHaveLength(ORDERS[order].length);
    for (const sql of alters) expect(sql).toMatch(/ADD COLUMN IF NOT EXISTS .* alter_sync = '1'/);
  });
}

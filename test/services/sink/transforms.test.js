// Each transform beside the real class, from the jars of Kafka, Iceberg's connector and Debezium, on the same records.
import { execFileSync } from "node:child_process";
import { beforeAll, expect, test } from "vitest";
import { createConverter } from "../../../src/sink/decode/converter.ts";
import { plainText } from "../../../src/sink/model/json-text.ts";
import { decodeBatch } from "../../../src/sink/pipeline.ts";
import { createChain } from "../../../src/sink/transform/chain.ts";
import { headersOf } from "../../../src/sink/transform/headers.ts";
import { configOf } from "../../support/sink.js";
import { javaWith } from "../support/java.js";
import { DIFFERENT, SAME } from "./support/transform-cases.js";

/** A text is read by StringConverter, and all else by JsonConverter, with schemas if it has one. */
function trialOf(steps, { key, value, ...place }, more) {
  const config = { transforms: steps.map((_, at) => `t${at}`).join(), ...more };
  for (const [at, step] of steps.entries())
    for (const [name, setting] of Object.entries(step)) config[`transforms.t${at}.${name}`] = String(setting);
  const record = { topic: "db.orders", partition: 2, offset: 5, timestamp: 1000, headers: [], ...place };
  for (const [side, part] of Object.entries({ key, value })) {
    config[`${side}.converter`] = typeof part === "string" ? "StringConverter" : "JsonConverter";
    config[`${side}.converter.schemas.enable`] = String(Boolean(part?.schema));
    record[side] = part === null || typeof part === "string" ? part : JSON.stringify(part);
  }
  return { config, record };
}

const MS_PER_TICK = { ms: 1, us: 1e-3, ns: 1e-6 };

/** As `Transforms.describe` does. */
function describe(schema, value) {
  if (value === null || value === undefined) return null;
  const members = (pairs) => Object.fromEntries(pairs.filter(([, item]) => item !== null));
  if (schema.type === "array") return value.map((item) => describe(schema.element, item));
  if (schema.type === "map") return members(value.map(([name, item]) => [name, describe(schema.value, item)]));
  if (schema.type === "struct")
    return members(schema.fields.map((field, at) => [field.name, describe(field.schema, value[at])]));
  if (schema.type === "date" || schema.unit)
    return `time ${+(Number(value) * (MS_PER_TICK[schema.unit] ?? 864e5)).toFixed(3)}`;
  return `${schema.type} ${plainText(schema, value)}`;
}

async function ours({ config: keys, record }) {
  const [config, bytesOf] = [configOf(keys), (text) => (text === null ? null : Buffer.from(text))];
  const headers = record.headers.map(([name, text]) => ({ name, value: bytesOf(text) }));
  const message = { ...record, key: bytesOf(record.key), value: bytesOf(record.value), headers };
  const stages = [];
  const pipeline = {
    keys: createConverter(config, "key", {}, false),
    values: createConverter(config, "value", {}, false),
    transforms: createChain(config).transforms,
    reject: (_, stage) => stages.push(stage),
  };
  expect(config.unread()).toEqual([]);
  const [made] = (await decodeBatch(pipeline, { topic: record.topic, messages: [message] })).records;
  if (!made) return { TRANSFORMATION: "bad", undefined: "dropped" }[stages[0]];
  return {
    topic: made.topic,
    headers: headersOf(made).map(({ name, value }) => `${name}=${value && Buffer.from(value)}`),
    key: describe(made.keySchema, made.key),
    value: describe(made.valueSchema, made.value),
  };
}

/** Java and JavaScript spell the same float differently. */
function respell(_, leaf) {
  const [, bits, digits] = (typeof leaf === "string" && /^float(\d+) (.*)/.exec(leaf)) || [];
  return bits ? `float${bits} ${bits === "32" ? Math.fround(digits) : Number(digits)}` : leaf;
}
const parse = (json) => JSON.parse(json, respell);
const nameOf = (steps) =>
  steps.map(({ type, ...keys }) => `${type.replace(/.*\./, "")} ${JSON.stringify(keys)}`).join(", ");

const same = SAME.map(([steps, records, more]) => [
  nameOf(steps),
  records.map((record) => trialOf(steps, record, more)),
]);
const different = DIFFERENT.map(([steps, record, ...outcomes]) => [nameOf(steps), trialOf(steps, record), ...outcomes]);
let theirs;

beforeAll(async () => {
  const trials = [...same, ...different].flatMap(([, some]) => some);
  const args = [...(await javaWith("connect-transforms")), "-Duser.language=en", "-Duser.country=US", "Transforms"];
  const outcomes = parse(execFileSync("java", args, { input: JSON.stringify(trials), maxBuffer: 1 << 26 }));
  theirs = new Map(trials.map((trial, at) => [trial, outcomes[at]]));
});

test.each(same)("%s", async (_, trials) => {
  for (const [at, trial] of trials.entries())
    expect.soft(parse(JSON.stringify(await ours(trial))), `record ${at}`).toEqual(theirs.get(trial));
});

test.each(different)("%s differs as the manual says", async (_, trial, here, there) => {
  expect([await ours(trial), theirs.get(trial)]).toMatchObject([here, there]);
});

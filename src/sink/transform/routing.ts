import { parseDatePattern } from "../model/date-pattern.ts";
import { badRecord } from "../model/record.ts";
import { javaText } from "./java-text.ts";
import { type CreateTransform, fieldOf, partOf } from "./transform.ts";

export const regexRouter: CreateTransform = (config) => {
  const pattern = config.pattern("regex") ?? config.fail("regex", "is required");
  const replacement = config.verbatim("replacement") ?? config.fail("replacement", "is required");
  // Java's `$0`, `${name}` and backslashes, in JavaScript's spelling.
  const spelled = replacement.replace(/\\(.)|\$\{(\w+)\}|\$0/g, (_, literal?: string, name?: string) =>
    literal === undefined ? (name ? `$<${name}>` : "$&") : literal.replace("$", "$$$$"),
  );
  let last = { topic: "", routed: "" };
  return (record) => {
    if (record.topic !== last.topic) last = { topic: record.topic, routed: record.topic.replace(pattern, spelled) };
    record.topic = last.routed;
    return true;
  };
};

export const timestampRouter: CreateTransform = (config) => {
  const form = config.string("topic.format", `$\{topic}-$\{timestamp}`);
  const format = config.string("timestamp.format", "yyyyMMdd");
  const pattern =
    parseDatePattern(format, true) ?? config.fail("timestamp.format", "has a letter that is not supported");
  const grain = format.includes("S") ? 1 : 1000;
  let last = { topic: "", tick: -1, routed: "" };
  return (record) => {
    const [{ topic }, { timestamp }] = [record, record.message];
    if (timestamp < 0) throw badRecord("the record has no timestamp to route by");
    const tick = Math.floor(timestamp / grain);
    if (topic !== last.topic || tick !== last.tick) {
      const time = pattern.format(BigInt(timestamp) * 1_000_000n);
      last = {
        topic,
        tick,
        routed: form.replace(/\$\{(topic|timestamp)\}/g, (_, name) => (name === "topic" ? topic : time)),
      };
    }
    record.topic = last.routed;
    return true;
  };
};

export const extractTopic: CreateTransform = (config, side) => {
  const name = config.string("field.name");
  const skipsMissing = config.boolean("skip.missing.or.null", false);
  return (record) => {
    const { schema, value } = name ? fieldOf(partOf(record, side), name) : partOf(record, side);
    if (typeof value === "object" && value !== null)
      throw badRecord(`a topic cannot be named by a value of type ${schema.type}`);
    const topic = value === null || value === undefined ? "" : javaText(schema, value);
    if (topic.trim() !== "") record.topic = topic;
    else if (!skipsMissing) throw badRecord(`the ${side} has no ${name ?? "text"} to name a topic by`);
    return true;
  };
};

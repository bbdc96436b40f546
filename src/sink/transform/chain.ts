import type { Config } from "../config/config.ts";
import { shortName } from "../decode/converter.ts";
import type { SinkRecord } from "../model/record.ts";
import { cast, maskField, timestampConverter } from "./casts.ts";
import { extractNewRecordState, icebergDebezium } from "./debezium.ts";
import { dms } from "./dms.ts";
import {
  copyValue,
  extractField,
  flatten,
  hoistField,
  insertField,
  kafkaMetadata,
  keyToValue,
  replaceField,
  setSchemaMetadata,
  valueToKey,
} from "./fields.ts";
import { dropHeaders, headerFrom, headersOf, insertHeader } from "./headers.ts";
import { jsonToMap } from "./json-to-map.ts";
import { mongoDebezium } from "./mongo.ts";
import { extractTopic, regexRouter, timestampRouter } from "./routing.ts";
import type { CreateTransform, Transform } from "./transform.ts";

export interface Chain {
  readonly transforms: readonly Transform[];
  readonly readsKeys: boolean;
  /** Whether records come out as changes to rows. */
  readonly unwrapsChanges: boolean;
  /** Whether a record's content may choose its topic. */
  readonly reroutes: boolean;
  /** What becomes of a topic, if that is certain before a record is seen. */
  routeOf(topic: string): string | undefined;
}

/** These are named with `$Key` or `$Value`. */
const SIDED = new Map<string, CreateTransform>([
  ["InsertField", insertField],
  ["ReplaceField", replaceField],
  ["ExtractField", extractField],
  ["Cast", cast],
  ["TimestampConverter", timestampConverter],
  ["Flatten", flatten],
  ["HoistField", hoistField],
  ["MaskField", maskField],
  ["HeaderFrom", headerFrom],
  ["SetSchemaMetadata", setSchemaMetadata],
  ["ExtractTopic", extractTopic],
]);
const WHOLE = new Map<string, CreateTransform>([
  ["RegexRouter", regexRouter],
  ["Filter", () => () => false],
  ["TimestampRouter", timestampRouter],
  ["ValueToKey", valueToKey],
  ["InsertHeader", insertHeader],
  ["DropHeaders", dropHeaders],
  ["KeyToValue", keyToValue],
  ["KafkaMetadataTransform", kafkaMetadata],
  ["ExtractNewRecordState", extractNewRecordState],
  ["DebeziumTransform", icebergDebezium],
  ["MongoDebeziumTransform", mongoDebezium],
  ["DmsTransform", dms],
  ["CopyValue", copyValue],
  ["JsonToMapTransform", jsonToMap],
]);
/** Others have classes of the same names that do other things. */
const MAKERS =
  /^(org\.apache\.(kafka|iceberg)\.connect\.transforms|com\.clickhouse\.kafka\.connect\.transforms|io\.(tabular\.iceberg\.connect|aiven\.kafka\.connect)\.transforms|io\.debezium\.transforms(?=\.Extract))\.[\w$]+$|^[\w$]+$/;

function createPredicate(config: Config): (record: SinkRecord) => boolean {
  const type = shortName(config.required("type"));
  if (type === "RecordIsTombstone") return ({ value, change }) => value === null || change === "tombstone";
  if (type === "HasHeaderKey") {
    const wanted = config.required("name");
    return (record) => headersOf(record).some(({ name }) => name === wanted);
  }
  if (type !== "TopicNameMatches") config.fail("type", "must be TopicNameMatches, HasHeaderKey or RecordIsTombstone");
  const pattern = config.pattern("pattern") ?? config.fail("pattern", "is required");
  return ({ topic }) => pattern.test(topic);
}

export function createChain(config: Config): Chain {
  const predicates = new Map(
    config.list("predicates").map((alias) => [alias, createPredicate(config.under(`predicates.${alias}.`))]),
  );
  const types: string[] = [];
  const transforms = config.list("transforms").map((alias): Transform => {
    const own = config.under(`transforms.${alias}.`);
    const type = own.required("type");
    const [name, side] = shortName(type).split("$") as [string, string?];
    const create =
      MAKERS.test(type) && (side === "Key" || side === "Value" ? SIDED.get(name) : !side && WHOLE.get(name));
    if (!create) {
      const known = [...WHOLE.keys(), ...Array.from(SIDED.keys(), (sided) => `${sided}$Value`)];
      return own.fail("type", `names ${type}, which is not supported; there are ${known.join(", ")}`);
    }
    types.push(type);
    const transform = create(own, side === "Key" ? "key" : "value");
    const [condition, isNegated] = [own.string("predicate"), own.boolean("negate", false)];
    if (condition === undefined) return transform;
    const test = predicates.get(condition) ?? own.fail("predicate", "names none of the predicates");
    return (record) => test(record) === isNegated || transform(record);
  });
  const has = (pattern: RegExp): boolean => types.some((type) => pattern.test(type));
  const reroutes = has(/ExtractTopic|TimestampRouter/) || config.keys().some((key) => key.endsWith(".route.by.field"));
  return {
    transforms,
    readsKeys: has(/\$Key$|KeyToValue|Debezium|RecordState/),
    unwrapsChanges: has(/\bDebezium|RecordState/),
    reroutes,
    routeOf(topic) {
      if (reroutes || predicates.size > 0) return undefined;
      const record = { topic } as SinkRecord;
      for (const [at, type] of types.entries()) if (type.endsWith("RegexRouter")) transforms[at]!(record);
      return record.topic;
    },
  };
}

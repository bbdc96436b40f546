// Connect's converters, by their class names.

import { readBigEndian } from "../../core/bytes.ts";
import { remember } from "../../core/remember.ts";
import type { Config } from "../config/config.ts";
import { badRecord } from "../model/record.ts";
import { type Datum, defineSchema, NULL_SCHEMA, type Shape, toInteger } from "../model/schema.ts";
import type { TargetContext } from "../model/target.ts";
import { ConnectJsonDecoder } from "./connect-json.ts";
import { type Decoder, textOf } from "./decoder.ts";
import { PlainJsonDecoder } from "./plain-json.ts";
import { Registry } from "./registry.ts";
import { RegistryDecoder } from "./registry-decoder.ts";

export interface Converter {
  decoderFor(topic: string): Decoder;
  check(): Promise<void>;
}

type Context = Pick<TargetContext, "log" | "retry">;

const REGISTRY_CONVERTERS = ["AvroConverter", "ProtobufConverter", "JsonSchemaConverter"];
const [OPEN_OBJECT, QUOTE] = [123, 34];
const FOR_WRITERS = [
  "auto.register.schemas",
  "use.latest.version",
  "latest.compatibility.strict",
  "normalize.schemas",
  "key.subject.name.strategy",
  "value.subject.name.strategy",
  "connect.meta.data",
  "schemas.enable",
  "decimal.format",
];

const simple = (shape: Shape, decode: Decoder["decode"]): Decoder => ({
  schema: defineSchema({ ...shape, optional: true }),
  decode,
});

function integerDecoder(type: "int16" | "int32" | "int64"): Decoder {
  return simple({ type }, (bytes) => {
    if (bytes.length * 8 !== Number(type.slice(3))) throw badRecord(`${bytes.length} bytes are not an ${type}`);
    return toInteger(readBigEndian(bytes));
  });
}

const SIMPLE = new Map([
  ["StringConverter", simple({ type: "string" }, (bytes) => textOf(bytes))],
  ["ByteArrayConverter", simple({ type: "bytes" }, (bytes) => bytes)],
  ["ShortConverter", integerDecoder("int16")],
  ["IntegerConverter", integerDecoder("int32")],
  ["LongConverter", integerDecoder("int64")],
]);

/** For keys whose converter nobody has named. */
function jsonOrText(): Decoder {
  const [json, text] = [new PlainJsonDecoder(), SIMPLE.get("StringConverter")!];
  const decoder = {
    schema: NULL_SCHEMA,
    decode(bytes: Uint8Array): Datum {
      const chosen = bytes[0] === OPEN_OBJECT || bytes[0] === QUOTE ? json : text;
      const value = chosen.decode(bytes);
      decoder.schema = chosen.schema;
      return value;
    },
  };
  return decoder;
}

/** The last part of a Java class's name. */
export function shortName(className: string): string {
  return className.slice(className.lastIndexOf(".") + 1);
}

/** With `linesOnly`, records are lines of a file, which cannot be in a binary format. */
export function createConverter(
  config: Config,
  side: "key" | "value",
  context: Context,
  linesOnly: boolean,
): Converter {
  const key = `${side}.converter`;
  const settings = config.under(`${key}.`);
  const given = config.string(key);
  const name = shortName(given ?? "JsonConverter");
  const perTopic = (make: (topic: string) => Decoder): Converter => {
    const decoders = new Map<string, Decoder>();
    return { decoderFor: (topic) => remember(decoders, topic, () => make(topic)), check: async () => {} };
  };
  if (given === undefined && side === "key") return perTopic(jsonOrText);
  if (name === "JsonConverter") {
    settings.ignore(["decimal.format", "schemas.cache.size"], "it changes nothing in what is read");
    const hasSchemas = settings.boolean("schemas.enable", given !== undefined);
    return perTopic(() => (hasSchemas ? new ConnectJsonDecoder() : new PlainJsonDecoder()));
  }
  if (SIMPLE.has(name)) {
    settings.ignore(["schemas.enable"], "this converter has no such setting");
    return perTopic(() => SIMPLE.get(name)!);
  }
  if (!REGISTRY_CONVERTERS.includes(name))
    config.fail(
      key,
      `names a converter that is not supported; there are ${["JsonConverter", ...REGISTRY_CONVERTERS, ...SIMPLE.keys()].join(", ")}`,
    );
  const registries = { confluent: new Registry(settings) };
  const options = { side, numbersUnions: settings.boolean("generate.index.for.unions", true), ...registries };
  settings.ignore(FOR_WRITERS, "each record is read with the schema that it names");
  if (linesOnly) return perTopic(() => new PlainJsonDecoder());
  return { ...perTopic(() => new RegistryDecoder(options, context)), check: () => registries.confluent.check() };
}

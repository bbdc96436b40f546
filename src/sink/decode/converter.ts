// Connect's converters, by their class names.

import { hasMagic, readBigEndian, remember } from "../../api/extension.ts";
import { consumerKeys } from "../config/client-keys.ts";
import type { Config } from "../config/config.ts";
import { badRecord } from "../model/record.ts";
import { type Datum, defineSchema, NULL_SCHEMA, type Shape, toInteger } from "../model/schema.ts";
import type { TargetContext } from "../model/target.ts";
import { asBuffer } from "../node.ts";
import { ConnectJsonDecoder } from "./connect-json.ts";
import { type Decoder, textOf } from "./decoder.ts";
import { GlueRegistry } from "./glue-registry.ts";
import { PlainJsonDecoder } from "./plain-json.ts";
import { ConfluentRegistry } from "./registry.ts";
import { RegistryDecoder } from "./registry-decoder.ts";

export interface Converter {
  decoderFor(topic: string): Decoder;
  check(): Promise<void>;
}

type Context = Pick<TargetContext, "log" | "retry">;

const GLUE_CONVERTERS = ["AWSKafkaAvroConverter", "ProtobufSchemaConverter"];
/** Confluent's and Glue's converters for JSON Schema have the same name. */
const GLUE_PACKAGE = "com.amazonaws.";
const REGISTRY_CONVERTERS = ["AvroConverter", "ProtobufConverter", "JsonSchemaConverter", ...GLUE_CONVERTERS];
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

/** The web's decoders take Latin-1 for Windows-1252, and UTF-16 without a mark for little-endian. Java does neither. */
function encodedText(settings: Config, encoding: string): Decoder {
  if (/^(iso[-_]?8859[-_]1|latin-?1)$/i.test(encoding))
    return simple({ type: "string" }, (bytes) => asBuffer(bytes).toString("latin1"));
  const decoderOf = (label: string) => new TextDecoder(label, { fatal: true });
  try {
    const labels = /^utf-?16$/i.test(encoding) ? ["utf-16be", "utf-16le"] : [encoding, encoding];
    const [usual, marked] = labels.map(decoderOf);
    return simple({ type: "string" }, (bytes) => (hasMagic(bytes, 0, "\xff\xfe") ? marked : usual)!.decode(bytes));
  } catch {
    return settings.fail("converter.encoding", "names an encoding that is not supported");
  }
}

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
    const replacesNull = settings.boolean("replace.null.with.default", false);
    return perTopic(() => (hasSchemas ? new ConnectJsonDecoder(replacesNull) : new PlainJsonDecoder()));
  }
  if (SIMPLE.has(name)) {
    settings.ignore(["schemas.enable"], "this converter has no such setting");
    const encoding = name === "StringConverter" && settings.string("converter.encoding");
    const decoder = encoding && !/^utf-?8$/i.test(encoding) ? encodedText(settings, encoding) : SIMPLE.get(name)!;
    return perTopic(() => decoder);
  }
  if (!REGISTRY_CONVERTERS.includes(name))
    config.fail(
      key,
      `names a converter that is not supported; there are ${["JsonConverter", ...REGISTRY_CONVERTERS, ...SIMPLE.keys()].join(", ")}`,
    );
  const isGlue = GLUE_CONVERTERS.includes(name) || given!.startsWith(GLUE_PACKAGE);
  // During a move to Glue, a topic has records of both kinds.
  const isConfluent = !isGlue || settings.string("secondaryDeserializer") !== undefined;
  const registries = {
    confluent: isConfluent ? new ConfluentRegistry(settings, consumerKeys(config, settings)) : undefined,
    glue: isGlue ? new GlueRegistry(settings) : undefined,
  };
  const readsHeaders = !settings.string(`${side}.schema.id.deserializer`)?.endsWith(".PrefixSchemaIdDeserializer");
  const options = {
    side,
    readsHeaders,
    numbersUnions: settings.boolean("generate.index.for.unions", true),
    ...registries,
  };
  settings.ignore(FOR_WRITERS, "each record is read with the schema that it names");
  if (linesOnly) return perTopic(() => new PlainJsonDecoder());
  return {
    ...perTopic((topic) => new RegistryDecoder(topic, options, context)),
    async check() {
      for (const registry of Object.values(registries)) await registry?.check();
    },
  };
}

// Connect's JsonConverter with `schemas.enable`: each record is `{"schema": ..., "payload": ...}`.
import {
  asObject,
  asObjects,
  asString,
  isObject,
  own,
  remember,
  showValue,
  stringifyJson,
} from "../../api/extension.ts";
import { badRecord } from "../model/record.ts";
import { type Datum, defineSchema, NULL_SCHEMA, optionalOf } from "../model/schema.ts";
import { checkDepth, type Decoder } from "./decoder.ts";
import { jsonTextOf } from "./json-encodings.ts";
import {
  arrayMapping,
  decimalMapping,
  type JsonMapping,
  mapMapping,
  optionalMapping,
  PRIMITIVES,
  structMapping,
  withDefault,
} from "./json-mappings.ts";
import { CONNECT_DECIMAL, mapValues, withConnectName } from "./logical-types.ts";
import { PlainJsonDecoder, parseRecordJson } from "./plain-json.ts";

const UNION_NAME = /^(io\.confluent\.connect\.(avro\.Union$|protobuf\.Union|json\.OneOf$)|connect_union_)/;
const UNION_PARAMETER = "org.apache.kafka.connect.data.Union";
const MOST_SCHEMAS = 1000;

/** Connect has no unions: it carries one as a struct in which one field is set. */
function asUnion(struct: JsonMapping): JsonMapping {
  if (struct.schema.type !== "struct") return struct;
  const schema = optionalOf(defineSchema({ type: "union", branches: struct.schema.fields }));
  return mapValues(struct, schema, (items: Datum[]) => {
    const set = [...items.keys()].filter((at) => items[at] !== null && items[at] !== undefined);
    if (set.length > 1) throw badRecord("a union has more than one branch set");
    return set.length === 0 ? null : { branch: set[0]!, value: items[set[0]!]! };
  });
}

function compile(json: unknown, depth: number, replacesNull: boolean): JsonMapping {
  checkDepth(depth);
  const { type, name, parameters, optional, items, keys, values, fields } = asObject(
    json,
    "a type in the record's schema",
  );
  const inner = (part: unknown): JsonMapping => compile(part, depth + 1, replacesNull);
  let mapping = PRIMITIVES.get(type);
  if (name === CONNECT_DECIMAL) mapping = decimalMapping(own(parameters, "scale"));
  else if (type === "array") mapping = arrayMapping(inner(items));
  else if (type === "map") mapping = mapMapping(inner(keys), inner(values));
  else if (type === "struct") {
    const members = asObjects(fields, "a struct's fields");
    mapping = structMapping(members.map((member) => [asString(member.field, "a field's name"), inner(member)]));
    if (UNION_NAME.test(String(name)) || own(parameters, UNION_PARAMETER) !== undefined) return asUnion(mapping);
  }
  if (!mapping) throw badRecord(`the record's schema has the unknown type ${showValue(type)}`);
  const named = withConnectName(optional ? optionalMapping(mapping) : mapping, name, undefined);
  return withDefault(named, own(json, "default"), replacesNull);
}

export class ConnectJsonDecoder implements Decoder {
  schema = NULL_SCHEMA;
  readonly #plain = new PlainJsonDecoder();
  readonly #known = new Map<string, JsonMapping>();
  /** What the last record had before its payload, if that was its schema as Connect spells it. */
  #last: { readonly head: string; readonly mapping: JsonMapping } | undefined;

  readonly #replacesNull: boolean;

  /** With `replacesNull`, an optional field's null takes its schema's default too. */
  constructor(replacesNull = false) {
    this.#replacesNull = replacesNull;
  }

  decode(bytes: Uint8Array): Datum {
    const text = jsonTextOf(bytes);
    const last = this.#last;
    if (last && text.endsWith("}") && text.slice(0, last.head.length) === last.head) {
      this.schema = last.mapping.schema;
      return last.mapping.read(parseRecordJson(text.slice(last.head.length, -1)));
    }
    const envelope = parseRecordJson(text);
    if (!isObject(envelope) || Object.keys(envelope).sort().join() !== "payload,schema")
      throw badRecord(
        'the JSON is not {"schema", "payload"}; for plain JSON, set the converter\'s schemas.enable to false',
      );
    if (envelope.schema === null) {
      const value = this.#plain.parse(stringifyJson(envelope.payload));
      this.schema = this.#plain.schema;
      return value;
    }
    const spelled = stringifyJson(envelope.schema);
    if (this.#known.size >= MOST_SCHEMAS) this.#known.clear();
    const mapping = remember(this.#known, spelled, () => compile(envelope.schema, 0, this.#replacesNull));
    this.#last = { head: `{"schema":${spelled},"payload":`, mapping };
    this.schema = mapping.schema;
    return mapping.read(envelope.payload);
  }
}

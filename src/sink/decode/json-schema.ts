import {
  isObject,
  own,
  type Properties,
  parseJsonValue,
  remember,
  showValue,
  stringifyJson,
} from "../../api/extension.ts";
import { badRecord } from "../model/record.ts";
import { type Datum, defineSchema, type Schema } from "../model/schema.ts";
import { checkDepth, type Decoder } from "./decoder.ts";
import { jsonTextOf } from "./json-encodings.ts";
import {
  ANY_JSON,
  arrayMapping,
  decimalMapping,
  type JsonMapping,
  jsonMapping,
  mapMapping,
  optionalMapping,
  PRIMITIVES,
  structMapping,
  withDefault,
} from "./json-mappings.ts";
import { CONNECT_DECIMAL, withConnectName } from "./logical-types.ts";
import { PlainJsonDecoder, parseRecordJson } from "./plain-json.ts";
import type { SchemaSource } from "./registry.ts";

const DEFAULT_TYPES = new Map<unknown, string>([
  ["integer", "int64"],
  ["number", "float64"],
]);

/** A schema, and the document in which its `$ref`s are looked up. */
interface Place {
  readonly node: unknown;
  readonly root: unknown;
}

/** Whether an object has properties that its schema does not declare. */
function hasUndeclared(schema: Schema, json: unknown): boolean {
  return (
    schema.type === "struct" &&
    isObject(json) &&
    Object.keys(json).some((key) => !schema.fields.some(({ name }) => name === key))
  );
}

/** Nothing is validated, so a value takes the first branch that holds all of it, or else the first that holds any. */
function unionMapping(options: readonly JsonMapping[]): JsonMapping {
  const branches = options.map(({ schema }, at) => ({ name: `field_${at}`, schema }));
  return jsonMapping({ type: "union", branches }, (json) => {
    for (const isStrict of [true, false]) {
      for (const [branch, { schema, read }] of options.entries()) {
        try {
          if (!isStrict || !hasUndeclared(schema, json)) return { branch, value: read(json)! };
        } catch {}
      }
    }
    return undefined;
  });
}

/** JSON Schema does not require that a default be of its property's type. */
function usableDefault({ read }: JsonMapping, fallback: unknown): unknown {
  try {
    read(fallback);
    return fallback;
  } catch {
    return undefined;
  }
}

class Compiler {
  readonly #documents: ReadonlyMap<string, unknown>;
  readonly #onUndeclared: () => void;
  readonly #open = new Set<unknown>();
  readonly #done = new Map<unknown, JsonMapping>();

  constructor(documents: ReadonlyMap<string, unknown>, onUndeclared: () => void) {
    this.#documents = documents;
    this.#onUndeclared = onUndeclared;
  }

  #follow(place: Place, hops = 0): Place {
    const reference = own(place.node, "$ref");
    if (typeof reference !== "string") return place;
    checkDepth(hops);
    const [name, pointer = ""] = reference.split("#");
    const byId = [place.root, ...this.#documents.values()].find((document) => own(document, "$id") === name);
    const root = name ? (this.#documents.get(name) ?? byId) : place.root;
    const steps = pointer
      .split("/")
      .slice(1)
      .map((step) => decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~"));
    const node = steps.reduce(
      (parent, step) => (Array.isArray(parent) ? parent[Number(step)] : own(parent, step)),
      root,
    );
    if (node === undefined) throw badRecord(`the schema refers to ${showValue(reference)}, which it does not have`);
    return this.#follow({ node, root }, hops + 1);
  }

  compile(given: Place): JsonMapping {
    const { node, root } = this.#follow(given);
    if (!isObject(node) || this.#open.has(node)) return ANY_JSON;
    return remember(this.#done, node, () => {
      checkDepth(this.#open.add(node).size);
      const mapping = this.#alternatives(node, root);
      this.#open.delete(node);
      return mapping;
    });
  }

  #alternatives(node: Properties, root: unknown): JsonMapping {
    const listed = Array.isArray(node.type) ? node.type.map((type) => ({ ...node, type })) : undefined;
    const choices = listed ?? (node.properties ? undefined : (node.oneOf ?? node.anyOf));
    if (!Array.isArray(choices)) return withConnectName(this.#single(node, root), node.title, undefined);
    const present = choices.filter((choice) => own(choice, "type") !== "null");
    const options = present.map((choice) => this.compile({ node: choice, root }));
    const mapping = options.length > 1 ? unionMapping(options) : (options[0] ?? ANY_JSON);
    return present.length < choices.length ? optionalMapping(mapping) : mapping;
  }

  #single(node: Properties, root: unknown): JsonMapping {
    const inner = (part: unknown): JsonMapping => this.compile({ node: part, root });
    const values = Array.isArray(node.enum) ? node.enum : [node.const];
    const { type = values.every((value) => typeof value === "string") ? "string" : undefined } = node;
    if (node.title === CONNECT_DECIMAL) return decimalMapping(own(node["connect.parameters"], "scale"));
    if (type === "array" && node["connect.type"] === "map") {
      const entry = own(node.items, "properties");
      return mapMapping(inner(own(entry, "key")), inner(own(entry, "value")));
    }
    if (type === "array") return arrayMapping(inner(node.items));
    const members = this.#members({ node, root }, 0);
    if (members.size > 0) return this.#struct([...members]);
    if (isObject(node.additionalProperties))
      return mapMapping(PRIMITIVES.get("string")!, inner(node.additionalProperties));
    if (Array.isArray(node.allOf) && type === undefined) return inner(node.allOf[0]);
    return PRIMITIVES.get(node["connect.type"] ?? DEFAULT_TYPES.get(type) ?? type) ?? ANY_JSON;
  }

  #members(place: Place, depth: number): Map<string, JsonMapping> {
    checkDepth(depth);
    const { node, root } = this.#follow(place);
    const [parts, properties, required] = ["allOf", "properties", "required"].map((key) => own(node, key));
    const inherited = Array.isArray(parts)
      ? parts.flatMap((part) => [...this.#members({ node: part, root }, depth + 1)])
      : [];
    const indexOf = (property: unknown): number => Number(own(property, "connect.index") ?? 0);
    const declared = Object.entries(isObject(properties) ? properties : {}).sort(
      ([, a], [, b]) => indexOf(a) - indexOf(b),
    );
    const members = new Map(inherited);
    for (const [name, property] of declared) {
      const mapping = this.compile({ node: property, root });
      const member = Array.isArray(required) && required.includes(name) ? mapping : optionalMapping(mapping);
      members.set(name, withDefault(member, usableDefault(mapping, own(property, "default"))));
    }
    return members;
  }

  #struct(members: readonly [string, JsonMapping][]): JsonMapping {
    const { schema, read } = structMapping(members);
    if (this.#open.size === 1) return { schema, read };
    return {
      schema,
      read: (json) => {
        if (hasUndeclared(schema, json)) this.#onUndeclared();
        return read(json);
      },
    };
  }
}

/** Top-level properties that the schema does not declare are typed as plain JSON is. Deeper ones are only reported. */
export function jsonSchemaDecoder({ text, references }: SchemaSource, onUndeclared: () => void): Decoder {
  const root = parseJsonValue(text);
  const documents = new Map(references.map((reference) => [reference.name, parseJsonValue(reference.text)]));
  const { schema, read } = new Compiler(documents, onUndeclared).compile({ node: root, root });
  const declared = new Set(schema.type === "struct" ? schema.fields.map(({ name }) => name) : []);
  const plain = new PlainJsonDecoder();
  const decoder = {
    schema,
    decode(bytes: Uint8Array): Datum {
      const json = parseRecordJson(jsonTextOf(bytes));
      const value = read(json);
      const extra = isObject(json) ? Object.entries(json).filter(([key]) => !declared.has(key)) : [];
      decoder.schema = schema;
      if (schema.type !== "struct" || extra.length === 0) return value;
      const more = plain.parse(`{${extra.map(([key, item]) => `${JSON.stringify(key)}:${stringifyJson(item)}`)}}`);
      const found = plain.schema.type === "struct" ? plain.schema.fields : [];
      decoder.schema = defineSchema({ ...schema, fields: [...schema.fields, ...found] });
      return [...(value as Datum[]), ...(more as Datum[])];
    },
  };
  return decoder;
}

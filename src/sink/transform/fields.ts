// The transforms that add, pick, rename and flatten fields.
import { badRecord, type SinkRecord } from "../model/record.ts";
import { type Datum, defineSchema, optionalOf, perSchema, type Schema, type SchemaField } from "../model/schema.ts";
import {
  asStruct,
  type CreateTransform,
  EMPTY_STRUCT,
  fieldAdder,
  fieldOf,
  inserting,
  keepNulls,
  MILLISECONDS,
  NOTHING,
  optional,
  pairsOf,
  partOf,
  requiredList,
  rewriting,
  type Side,
  setPart,
  type Transform,
  type Typed,
} from "./transform.ts";

type Fact = (record: SinkRecord) => Typed;

const [STRING, INT, LONG] = [optional("string"), optional("int32"), optional("int64")];
const timeOf = ({ message }: SinkRecord): number | null => (message.timestamp < 0 ? null : message.timestamp);
const constant =
  (value: string): Fact =>
  () => ({ schema: STRING, value });
const ORIGIN: Record<string, Fact> = {
  topic: ({ topic }) => ({ schema: STRING, value: topic }),
  partition: ({ message }) => ({ schema: INT, value: message.partition }),
  offset: ({ message }) => ({ schema: LONG, value: message.offset }),
};

function factsOf(facts: readonly (readonly [string, Fact])[]): [string[], (record: SinkRecord) => Typed[]] {
  return [facts.map(([name]) => name), (record) => facts.map(([, fact]) => fact(record))];
}

export const insertField: CreateTransform = (config, side) => {
  const text = config.verbatim("static.value");
  if (config.string("static.field") && text === undefined) config.fail("static.value", "is required with static.field");
  const timestamp: Fact = (record) => ({ schema: MILLISECONDS, value: timeOf(record) });
  keepNulls(config);
  const facts = Object.entries({ ...ORIGIN, timestamp, static: constant(text ?? "") }).flatMap(([key, fact]) => {
    const name = config.string(`${key}.field`);
    return name ? [[name.replace(/[!?]$/, ""), fact] as const] : [];
  });
  return facts.length > 0
    ? inserting(side, ...factsOf(facts))
    : config.fail("static.field", "or another field to insert is required");
};

export const kafkaMetadata: CreateTransform = (config) => {
  const prefix = config.string("field_name", "_kafka_metadata");
  const external = config.list("external_field");
  if (![0, 2].includes(external.length))
    config.fail("external_field", "must be a name and a value, with a comma between");
  const facts = Object.entries<Fact>({ ...ORIGIN, timestamp: (record) => ({ schema: LONG, value: timeOf(record) }) });
  if (external.length > 0) facts.push([external[0]!, constant(external[1]!)]);
  const [names, valuesOf] = factsOf(facts);
  if (!config.boolean("nested", false))
    return inserting(
      "value",
      names.map((name) => `${prefix}_${name}`),
      valuesOf,
    );
  const nest = fieldAdder(names);
  return inserting("value", [prefix], (record) => [nest(EMPTY_STRUCT, valuesOf(record))]);
};

export const keyToValue: CreateTransform = (config) => {
  config.ignore(["shema_cache_max_size", "schema_cache_max_size"], "schemas are not cached that way");
  return inserting("value", [config.string("field", "_key")], (record) => [partOf(record, "key")]);
};

export const replaceField: CreateTransform = (config, side) => {
  const excluded = [...config.list("exclude"), ...config.list("blacklist")];
  const included = [...config.list("include"), ...config.list("whitelist")];
  const renames = new Map(pairsOf(config, "renames"));
  keepNulls(config);
  const isKept = (name: string): boolean =>
    !excluded.includes(name) && (included.length === 0 || included.includes(name));
  return keeping(side, "ReplaceField", (name) => (isKept(name) ? (renames.get(name) ?? name) : undefined));
};

/** Keeps the fields for which `nameOf` gives a name, under that name. */
export function keeping(side: Side, user: string, nameOf: (name: string) => string | undefined): Transform {
  return rewriting(side, (schema) => {
    const whole = asStruct(schema, user);
    const names = whole.fields.map(({ name }) => nameOf(name));
    const kept = [...names.keys()].filter((at) => names[at] !== undefined);
    const fields = kept.map((at) => ({ ...whole.fields[at]!, name: names[at]! }));
    return { schema: structOf(whole, fields), map: (values: readonly Datum[]) => kept.map((at) => values[at]) };
  });
}

/** As in Connect, a null is wrapped too, so a tombstone becomes a row. */
export const hoistField: CreateTransform = (config, side) => {
  const name = config.required("field");
  const wrapped = perSchema((schema) =>
    defineSchema({ type: "struct", fields: [{ name, schema }], inferred: schema.inferred }),
  );
  return (record) => {
    const { schema, value } = partOf(record, side);
    setPart(record, side, wrapped(schema), [value]);
    return true;
  };
};

/** Plain JSON may lack a field that other records have. */
export function requiredField(whole: Typed, name: string, user: string): Typed {
  const { inferred } = asStruct(whole.schema, user);
  const found = fieldOf(whole, name);
  if (found === NOTHING && !inferred) throw badRecord(`the record has no field ${name} for ${user}`);
  return found;
}

export const valueToKey: CreateTransform = (config) => {
  const names = requiredList(config, "fields");
  const make = fieldAdder(names);
  keepNulls(config);
  return (record) => {
    if (record.value === null) return true;
    const { schema, value } = make(
      EMPTY_STRUCT,
      names.map((name) => requiredField(partOf(record, "value"), name, "ValueToKey")),
    );
    setPart(record, "key", schema, value);
    return true;
  };
};

export const copyValue: CreateTransform = (config) => {
  const source = config.required("source.field");
  return inserting("value", [config.required("target.field")], (record) => [
    requiredField(partOf(record, "value"), source, "CopyValue"),
  ]);
};

/** No table stores a schema's name or version, so rows land as they would without it. */
export const setSchemaMetadata: CreateTransform = (config) => {
  if (["schema.name", "schema.version"].every((key) => !config.string(key)))
    config.fail("schema.name", "or schema.version is required");
  config.ignore(["schema.name", "schema.version"], "tables do not store it");
  keepNulls(config);
  return () => true;
};

function structOf(like: Schema, fields: readonly SchemaField[]): Schema {
  const names = new Set<string>();
  const twice = fields.find(({ name }) => names.size === names.add(name).size);
  if (twice) throw badRecord(`the transform gives two fields the name ${twice.name}`);
  return defineSchema({ ...like, type: "struct", fields });
}

export const extractField: CreateTransform = (config, side) => {
  const name = config.required("field");
  const isPath = config.choice("field.syntax.version", ["V1", "V2"], "V1") === "V2";
  const path = isPath
    ? Array.from(name.matchAll(/`(.+?)`(?=\.|$)|[^.]+/g), ([bare, quoted]) => quoted ?? bare)
    : [name];
  keepNulls(config);
  return (record) => {
    const part = partOf(record, side);
    if (part.value === null) return true;
    const found = fieldOf({ ...part, schema: asStruct(part.schema, "ExtractField") }, ...path);
    if (found === NOTHING && !part.schema.inferred) throw badRecord(`the record has no field ${name} to extract`);
    setPart(record, side, found.schema, found.value);
    return true;
  };
};

export const flatten: CreateTransform = (config, side) => {
  const delimiter = config.verbatim("delimiter") ?? ".";
  const leavesOf = (schema: Schema, isOptional: boolean): (SchemaField & { path: number[] })[] =>
    asStruct(schema, "Flatten").fields.flatMap(({ name, schema: inner }, at) => {
      if (inner.type !== "struct") return [{ name, schema: isOptional ? optionalOf(inner) : inner, path: [at] }];
      return leavesOf(inner, isOptional || inner.optional).map((leaf) => ({
        ...leaf,
        name: name + delimiter + leaf.name,
        path: [at, ...leaf.path],
      }));
    });
  const step = (value: Datum, at: number): Datum => (value ? (value as readonly Datum[])[at] : value);
  return rewriting(side, (schema) => {
    const leaves = leavesOf(schema, false);
    const fields = leaves.map((leaf) => ({ name: leaf.name, schema: leaf.schema }));
    return {
      schema: structOf(schema, fields),
      map: (value: Datum) => leaves.map(({ path }) => path.reduce(step, value)),
    };
  });
};

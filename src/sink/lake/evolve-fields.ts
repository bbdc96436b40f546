// What a record's schema asks of a table's: new fields at any depth, wider types, and fewer required ones.
import {
  BINARY,
  BOOLEAN,
  BYTE,
  CHANGE_COLUMNS,
  childrenOf,
  DATE,
  type DataType,
  DOUBLE,
  type Field,
  FLOAT,
  findByName,
  INT,
  isNested,
  LONG,
  METADATA_COLUMNS,
  NEW_KEY,
  type PrimitiveType,
  SHORT,
  STRING,
  type TypeRules,
  typeName,
  withChildren,
} from "../../api/extension.ts";
import { meaningOf, UUID_TEXT } from "../decode/logical-types.ts";
import { badRecord } from "../model/record.ts";
import { optionalOf, type Schema, type SchemaField } from "../model/schema.ts";

export interface Evolution {
  readonly types: TypeRules;
  /** Whether the format has a time of day. If not, its ticks are kept as a long. */
  readonly hasTimes: boolean;
  /** Whether a new field may be required. Only those of a new table can be. */
  readonly mayRequire: boolean;
  readonly mayRelax: boolean;
  /** Whether new fields take their `safeName`. */
  readonly renames: boolean;
}

const RESERVED = ["", ...METADATA_COLUMNS, ...CHANGE_COLUMNS];

/** For a table that is yet to be made, and so cannot say which names it refuses. */
export function refuseReserved(fields: readonly Field[]): void {
  const taken = fields.find(({ name }) => RESERVED.includes(name.toLowerCase()));
  if (taken) throw badRecord(`the name ${taken.name} is reserved`);
}

/** A name that any table allows, for a field whose own its table does not. */
export function safeName(name: string): string {
  return RESERVED.includes(name.toLowerCase()) ? `${name}_` : name.replace(/[ ,;{}()\n\t=]/g, "_");
}

const SIMPLE: Partial<Record<Schema["type"], PrimitiveType>> = {
  boolean: BOOLEAN,
  int8: BYTE,
  int16: SHORT,
  int32: INT,
  int64: LONG,
  float32: FLOAT,
  float64: DOUBLE,
  string: STRING,
  json: STRING,
  bytes: BINARY,
  date: DATE,
};

/** A union is kept as Connect has it: a struct in which one field is set. */
export function membersOf(schema: Schema): readonly SchemaField[] | undefined {
  if (schema.type === "union")
    return schema.branches.map(({ name, schema: branch }) => ({ name, schema: optionalOf(branch) }));
  return schema.type === "struct" ? schema.fields : undefined;
}

/** For each field, the place of the member with its name, or else with that name in another case or made safe, or -1. */
export function matchMembers(fields: readonly Field[], members: readonly SchemaField[]): number[] {
  const exact = new Map(members.map(({ name }, at) => [name, at]));
  const names = new Set(fields.map(({ name }) => name));
  const others = members.filter(({ name }) => !names.has(name));
  return fields.map(({ name }) => {
    const alike = exact.has(name) ? [] : findByName(others, name);
    if (!exact.has(name) && alike.length === 0) alike.push(...others.filter((other) => safeName(other.name) === name));
    return exact.get(name) ?? (alike.length === 1 ? members.indexOf(alike[0]!) : -1);
  });
}

function primitiveOf(given: Schema, { types, hasTimes }: Evolution): PrimitiveType | undefined {
  const schema = meaningOf(given);
  if (schema.type === "decimal")
    return { kind: "decimal", precision: 38, scale: Math.min(Math.max(schema.scale, 0), 38) };
  if (schema.type === "string" && schema.name === UUID_TEXT) return types.adapt({ kind: "uuid" }, true);
  if (schema.type === "time") return hasTimes ? { kind: "time", unit: "us" } : LONG;
  const type =
    schema.type === "timestamp"
      ? ({ kind: "timestamp", unit: schema.unit, utc: schema.utc } as const)
      : SIMPLE[schema.type];
  return type && types.adapt(type, true);
}

/** `undefined` for what no file could hold yet: a null, an empty array, a struct without fields. */
function newField(name: string, schema: Schema, evolution: Evolution): Field | undefined {
  const members = membersOf(schema);
  let type: DataType | undefined = primitiveOf(schema, evolution);
  if (members) {
    const children = evolveFields([], members, evolution);
    type = children.length > 0 ? { kind: "struct", children } : undefined;
  } else if (schema.type === "array") {
    const element = newField("element", schema.element, evolution);
    type = element && { kind: "list", children: [element] };
  } else if (schema.type === "map") {
    const [key, value] = [newField("key", schema.key, evolution), newField("value", schema.value, evolution)];
    type = key && value && { kind: "map", children: [{ ...key, nullable: false }, value] };
  }
  const nullable = schema.optional || !evolution.mayRequire;
  return type && { key: NEW_KEY, name: evolution.renames ? safeName(name) : name, type, nullable };
}

/** Only to a wider type of the same kind, so that rows which wait for a flush stay valid. */
function widened(type: PrimitiveType, schema: Schema, evolution: Evolution): PrimitiveType {
  const incoming = primitiveOf(schema, evolution);
  // Plain JSON and a decimal's schema do not say how large their numbers are.
  const isKnown = !schema.inferred || type.kind === "integer";
  const isWider =
    incoming &&
    isKnown &&
    type.kind !== "decimal" &&
    (incoming.kind === type.kind || type.kind === "null") &&
    evolution.types.canWiden(type, incoming);
  return isWider ? incoming : type;
}

function evolveField(field: Field, schema: Schema | undefined, evolution: Evolution): Field {
  const { type } = field;
  const children = childrenOf(field);
  const members = schema && membersOf(schema);
  const mayLack = schema ? schema.optional && !schema.inferred : (field.writeDefault ?? null) === null;
  const relaxed = !field.nullable && mayLack && evolution.mayRelax ? { ...field, nullable: true } : field;
  if (!schema) return relaxed;
  if (!isNested(type)) {
    const wider = widened(type, schema, evolution);
    return wider === type ? relaxed : { ...relaxed, type: wider };
  }
  let evolved = children;
  if (type.kind === "struct" && members && !type.variant)
    evolved = evolveFields(children, members, { ...evolution, mayRelax: evolution.mayRelax && !schema.inferred });
  else if (type.kind === "list" && schema.type === "array")
    evolved = [evolveField(children[0]!, schema.element, evolution)];
  else if (type.kind === "map" && schema.type === "map")
    evolved = [children[0]!, evolveField(children[1]!, schema.value, evolution)];
  return isSame(children, evolved) ? relaxed : withChildren(relaxed, evolved);
}

const isSame = (left: readonly Field[], right: readonly Field[]): boolean =>
  left.length === right.length && left.every((field, at) => field === right[at]);

/** Gives `fields` itself if nothing changes. New fields come last, and other differences are left to the values. */
export function evolveFields(
  fields: readonly Field[],
  members: readonly SchemaField[],
  evolution: Evolution,
): readonly Field[] {
  const places = matchMembers(fields, members);
  const taken = new Set(places);
  const evolved = [
    ...fields.map((field, at) => evolveField(field, members[places[at]!]?.schema, evolution)),
    ...members.flatMap(({ name, schema }, at) => (taken.has(at) ? [] : (newField(name, schema, evolution) ?? []))),
  ];
  return isSame(fields, evolved) ? fields : evolved;
}

/** Whether rows that were laid out for `before` are still right for `now`, with null in the fields that they lack. */
export function isExtension(before: readonly Field[], now: readonly Field[]): boolean {
  const holds = (old: Field, { key, type, nullable }: Field): boolean => {
    if (key !== old.key || (old.nullable && !nullable)) return false;
    if (isNested(type) || isNested(old.type))
      return type.kind === old.type.kind && isExtension(childrenOf(old), isNested(type) ? type.children : []);
    if (type.kind === "decimal") return old.type.kind === "decimal" && old.type.scale === type.scale;
    return (
      old.type.kind === "null" ||
      (["integer", "float"].includes(type.kind) ? type.kind === old.type.kind : typeName(type) === typeName(old.type))
    );
  };
  return (
    now.length >= before.length &&
    now.every((field, at) =>
      before[at] ? holds(before[at], field) : field.nullable && (field.writeDefault ?? null) === null,
    )
  );
}

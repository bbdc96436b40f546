// From a record's values to a table's, checked before anything is stored, so that a bad record leaves nothing behind.

import {
  childrenOf,
  type DataType,
  encodeVariant,
  type Field,
  type FieldPath,
  findByName,
  isNested,
  leafOf,
  NANOS_PER_DAY,
  NANOS_PER_UNIT,
  type PrimitiveType,
  parseJsonValue,
  pathName,
  rangeOf,
  typeName,
} from "../../api/extension.ts";
import { type Cell, CellMisfit, type Convert, converterOf, type Slot } from "../model/cell.ts";
import { entriesOf, isEmpty } from "../model/entries.ts";
import { jsonText } from "../model/json-text.ts";
import { badRecord } from "../model/record.ts";
import type { Datum, Schema, SchemaField, UnionValue } from "../model/schema.ts";
import type { ValuePath } from "../model/spare-columns.ts";
import { matchMembers, membersOf, safeName } from "./evolve-fields.ts";

/** A struct is an array of its fields, a list of its elements, and a map of `[key, value]` pairs. */
export type Stored = Cell | null | undefined | readonly Stored[];
export type Store = (value: Datum) => Stored;
type OnDropped = (field: string) => void;

function numberSlotOf(type: DataType): Slot | undefined {
  if (type.kind === "float") return type;
  if (type.kind !== "integer" && type.kind !== "decimal") return undefined;
  const [least, greatest] = rangeOf(type);
  return { kind: "number", scale: "scale" in type ? type.scale : 0, least, greatest };
}

/** What the column at a path holds, if it holds numbers and its field may be null. */
export function numberSlotAt(fields: readonly Field[], path: ValuePath): Slot | undefined {
  let [type, isNullable]: [DataType, boolean] = [{ kind: "struct", children: fields }, false];
  for (const step of path) {
    if (!isNested(type) || type.variant || type.kind !== (step === null ? "list" : "struct")) return undefined;
    const children: readonly Field[] = type.children;
    const [child] = step === null ? children : [step, safeName(step)].flatMap((name) => findByName(children, name));
    if (!child) return undefined;
    [type, isNullable] = [child.type, step === null ? isNullable : child.nullable];
  }
  return isNullable ? numberSlotOf(type) : undefined;
}

function primitiveConverter(schema: Schema, type: PrimitiveType): Convert {
  switch (type.kind) {
    case "boolean":
    case "uuid":
    case "string":
      return converterOf(schema, { kind: type.kind, raw: false });
    case "float":
      return converterOf(schema, type);
    case "binary":
    case "geometry":
    case "fixed": {
      const convert = converterOf(schema, { kind: "binary" });
      return type.kind === "fixed"
        ? (value) => [convert(value) as Uint8Array | undefined].find((bytes) => bytes?.length === type.bytes)
        : convert;
    }
    case "null":
    case "unreadable":
      return () => undefined;
    default: {
      const slot = numberSlotOf(type);
      if (slot) return converterOf(schema, slot);
      const [least, greatest] = rangeOf(type);
      // As in Iceberg's connector, a plain number counts days for a date, and otherwise milliseconds.
      const [nanosPerTick, nanosPerInteger] =
        "unit" in type ? [NANOS_PER_UNIT[type.unit], NANOS_PER_UNIT.ms] : [NANOS_PER_DAY, NANOS_PER_DAY];
      return converterOf(schema, {
        kind: type.kind === "time" ? "time" : "instant",
        nanosPerTick,
        nanosPerInteger,
        least,
        greatest,
      });
    }
  }
}

/** Gives `undefined` for a value that does not fit. */
function presentStore(schema: Schema, path: FieldPath, onDropped: OnDropped): ((value: never) => Stored) | undefined {
  const { type } = leafOf(path);
  const children = childrenOf(leafOf(path));
  const child = (at: number) => (from: Schema) => storeOf(from, [...path, children[at]!], onDropped);
  if (!isNested(type)) return primitiveConverter(schema, type);
  if (type.variant) {
    return (value) => {
      const { metadata, value: bytes } = encodeVariant(parseJsonValue(jsonText(schema, value)));
      return [metadata, bytes];
    };
  }
  const members = type.kind === "struct" && membersOf(schema);
  if (schema.type === "union") {
    if (!members || matchMembers(children, members).every((at) => at < 0)) {
      const branches = schema.branches.map((branch) => storeOf(branch.schema, path, onDropped));
      return ({ branch, value }: UnionValue) => branches[branch]!(value);
    }
    const store = structStore(members, children, path, onDropped);
    return ({ branch, value }: UnionValue) => store(members.map((_, at) => (at === branch ? value : null)));
  }
  if (members) return structStore(members, children, path, onDropped);
  if (type.kind === "list" && schema.type === "array") {
    const store = child(0)(schema.element);
    return (items: readonly Datum[]) => items.map((item) => store(item));
  }
  const entries = type.kind === "map" ? entriesOf(schema, child(0), child(1)) : undefined;
  return (
    entries && ((map) => entries(map).map(([storeKey, key, storeValue, value]) => [storeKey(key), storeValue(value)]))
  );
}

/** A value that the record lacks takes the column's default. */
export function storeOf(schema: Schema, path: FieldPath, onDropped: OnDropped): Store {
  const { type, nullable, writeDefault = null } = leafOf(path);
  const present = presentStore(schema, path, onDropped);
  return (value) => {
    if (value === null || value === undefined) {
      if (nullable || (value === undefined && writeDefault !== null)) return value === null ? null : writeDefault;
      throw badRecord(`the column ${pathName(path)} is required, but the record has no value for it`);
    }
    const stored = present?.(value as never);
    if (stored === undefined) throw new CellMisfit(pathName(path), typeName(type), schema, value);
    return stored;
  };
}

export function structStore(
  members: readonly SchemaField[],
  fields: readonly Field[],
  parents: FieldPath,
  onDropped: OnDropped,
): (values: readonly Datum[]) => Stored[] {
  const places = matchMembers(fields, members);
  const stores = fields.map((field, at) =>
    storeOf(members[places[at]!]?.schema ?? ({ type: "null" } as Schema), [...parents, field], onDropped),
  );
  const taken = new Set(places);
  const left = [...members.keys()].filter((at) => !taken.has(at));
  return (values) => {
    const row: Stored[] = new Array(stores.length);
    for (let at = 0; at < stores.length; at++) row[at] = stores[at]!(places[at]! < 0 ? undefined : values[places[at]!]);
    for (const at of left) if (!isEmpty(values[at])) onDropped(pathName([...parents, members[at]!]));
    return row;
  };
}

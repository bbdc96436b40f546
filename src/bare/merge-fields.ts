import { findCast } from "../columns/cast.ts";
import { type DataType, isNested, isSigned, type PrimitiveType, typeName, widthOf } from "../core/data-type.ts";
import type { Field } from "../core/field.ts";
import { LakeError } from "../core/lake-error.ts";
import { NANOS_PER_UNIT } from "../core/temporal.ts";

/** Whether every value of `from` is the same value in `to`. */
function widens(from: PrimitiveType, to: PrimitiveType): boolean {
  if (from.kind !== to.kind || !findCast(from, to)) return from.kind === "null";
  if ("unit" in from && "unit" in to)
    return (
      NANOS_PER_UNIT[from.unit] >= NANOS_PER_UNIT[to.unit] && ("utc" in from && from.utc) === ("utc" in to && to.utc)
    );
  return isSigned(from) === isSigned(to) ? widthOf(from) <= widthOf(to) : isSigned(to) && widthOf(from) < widthOf(to);
}

function mergeTypes(known: DataType, found: DataType, name: string): DataType {
  if (isNested(known) && isNested(found) && known.kind === found.kind)
    return { kind: known.kind, children: mergeFields(known.children, found.children) };
  if (known.kind === "null" || found.kind === "null") return known.kind === "null" ? found : known;
  if (!isNested(known) && !isNested(found)) {
    if (widens(found, known)) return known;
    if (widens(known, found)) return found;
  }
  throw new LakeError(
    "schema-mismatch",
    `column ${name} is of type ${typeName(found)} here, but ${typeName(known)} in the files before`,
  );
}

/** The schema that both sets of fields can be read as: all their columns by name, each in the wider type. */
export function mergeFields(known: readonly Field[], found: readonly Field[]): Field[] {
  const others = new Map(found.map((field) => [field.name, field]));
  const merged = known.map((field) => {
    const other = others.get(field.name);
    others.delete(field.name);
    if (!other) return { ...field, nullable: true };
    const id = field.id === other.id ? field.id : undefined;
    return {
      ...field,
      id,
      type: mergeTypes(field.type, other.type, field.name),
      nullable: field.nullable || other.nullable,
    };
  });
  return [...merged, ...[...others.values()].map((field) => ({ ...field, nullable: true }))];
}

/** Gives the fields keys that are unique again. */
export function renumber(fields: readonly Field[], counter = { next: 0 }): Field[] {
  return fields.map((field) => {
    const { type } = field;
    return {
      ...field,
      key: counter.next++,
      type: isNested(type) ? { kind: type.kind, children: renumber(type.children, counter) } : type,
    };
  });
}

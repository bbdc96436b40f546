import { type DataType, isNested, isSigned, type PrimitiveType, typeName, widthOf } from "../../base/data-type.ts";
import { childrenOf, type Field, findByName } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { NANOS_PER_UNIT } from "../../base/temporal.ts";
import { findCast } from "../../columns/cast.ts";

/** Whether every value of `from` is the same value in `to`. */
function widens(from: PrimitiveType, to: PrimitiveType): boolean {
  if (from.kind !== to.kind || !findCast(from, to)) return from.kind === "null";
  if ("unit" in from && "unit" in to)
    return (
      NANOS_PER_UNIT[from.unit] >= NANOS_PER_UNIT[to.unit] && ("utc" in from && from.utc) === ("utc" in to && to.utc)
    );
  return isSigned(from) === isSigned(to) ? widthOf(from) <= widthOf(to) : isSigned(to) && widthOf(from) < widthOf(to);
}

const MIXED_UNITS = { kind: "unreadable", name: "duration in units that differ between the files" } as const;

function mergeTypes(known: Field, found: Field, onRespelled: (name: string) => void): DataType {
  const [left, right] = [known.type, found.type];
  if (left.kind === "null" || right.kind === "unreadable") return right;
  if (right.kind === "null" || left.kind === "unreadable") return left;
  if (known.durationIn !== found.durationIn) return MIXED_UNITS;
  if (isNested(left) && isNested(right) && left.kind === right.kind && left.variant === right.variant)
    return left.variant ? left : { kind: left.kind, children: mergeFields(left.children, right.children, onRespelled) };
  if (!isNested(left) && !isNested(right)) {
    if (widens(right, left)) return left;
    if (widens(left, right)) return right;
  }
  throw new LakeError(
    "schema-mismatch",
    `column ${known.name} is of type ${typeName(right)} here, but ${typeName(left)} in the files before`,
  );
}

/**
 * The schema that both sets of fields can be read as: all their columns by name, each in the wider type.
 * `onRespelled` hears of each name that matches only in another letter case.
 */
export function mergeFields(
  known: readonly Field[],
  found: readonly Field[],
  onRespelled: (name: string) => void,
): Field[] {
  const others = new Map(found.map((field) => [field.name, field]));
  const names = new Set(known.map(({ name }) => name));
  const strangers = found.filter(({ name }) => !names.has(name));
  const merged = known.map((field) => {
    const other = others.get(field.name) ?? findByName(strangers, field.name)[0];
    if (!other) return { ...field, nullable: true };
    if (other.name !== field.name) onRespelled(other.name);
    others.delete(other.name);
    return {
      ...field,
      id: field.id === other.id ? field.id : undefined,
      type: mergeTypes(field, other, onRespelled),
      durationIn: field.durationIn ?? other.durationIn,
      nullable: field.nullable || other.nullable,
    };
  });
  return [...merged, ...[...others.values()].map((field) => ({ ...field, nullable: true }))];
}

/** Whether two fields side by side, at any depth, have names that differ only in letter case. */
export function hasTwins(fields: readonly Field[]): boolean {
  const names = new Set(fields.map(({ name }) => name.toLowerCase()));
  return names.size < fields.length || fields.some((field) => hasTwins(childrenOf(field)));
}

/** Gives the fields keys that are unique again. */
export function renumber(fields: readonly Field[], counter = { next: 0 }): Field[] {
  return fields.map((field) => {
    const { type } = field;
    return {
      ...field,
      key: counter.next++,
      type: isNested(type) && !type.variant ? { kind: type.kind, children: renumber(type.children, counter) } : type,
    };
  });
}

import { isNested, type PrimitiveType } from "../../base/data-type.ts";
import { childrenOf, type Field, type FieldPath, findByName, pathName } from "../../base/field.ts";
import { invalidArgument } from "../scan-options.ts";
import type { TypeRules } from "./change.ts";

/** The key of a field that the format has yet to number. */
export const NEW_KEY = -100;

/** The fields that a schema names inside this one: a variant's parts are not among them. */
export function namedChildrenOf(field: Field): readonly Field[] {
  return isNested(field.type) && field.type.variant ? [] : childrenOf(field);
}

export function withChildren(field: Field, children: readonly Field[]): Field {
  return isNested(field.type) && !field.type.variant ? { ...field, type: { ...field.type, children } } : field;
}

/** A field from a user's schema or input as the format would keep it, with nothing left of where it came from. */
export function toNewField(field: Field, rules: TypeRules, isInferred: boolean): Field {
  const { name, nullable, doc, writeDefault } = field;
  const type = isNested(field.type) ? field.type : rules.adapt(field.type, isInferred);
  const fresh = {
    key: NEW_KEY,
    name,
    type,
    doc,
    nullable: nullable || type.kind === "null",
    writeDefault: isInferred ? undefined : writeDefault,
  };
  const partNames = { list: ["element"], map: ["key", "value"] }[type.kind as string];
  return withChildren(
    fresh,
    namedChildrenOf(field).map((child, at) =>
      toNewField({ ...child, name: partNames?.[at] ?? child.name }, rules, isInferred),
    ),
  );
}

/** Refuses names that other engines could not tell apart, and structs that Parquet cannot hold. */
export function checkNames(fields: readonly Field[], parents: FieldPath = []): void {
  if (fields.length === 0) throw invalidArgument(`${pathName(parents) || "the table"} would have no columns`);
  const seen = new Map<string, Field>();
  for (const field of fields) {
    const twin = seen.get(field.name.toLowerCase());
    if (field.name === "") throw invalidArgument("a column's name cannot be empty");
    // Two names that differ only in letter case may stay as another engine made them.
    if (twin && (twin.name === field.name || twin.key === NEW_KEY || field.key === NEW_KEY))
      throw invalidArgument(`there is already a column ${pathName([...parents, twin])}`);
    seen.set(field.name.toLowerCase(), field);
    if (isNested(field.type) && !field.type.variant) checkNames(field.type.children, [...parents, field]);
  }
}

function widerType(type: PrimitiveType, incoming: PrimitiveType, rules: TypeRules): PrimitiveType {
  let wanted = rules.adapt(incoming, true);
  if (type.kind === "decimal" && wanted.kind === "decimal") {
    const scale = rules.canWiden(type, { ...type, precision: type.precision + 1, scale: type.scale + 1 })
      ? Math.max(type.scale, wanted.scale)
      : type.scale;
    const digits = Math.max(type.precision - type.scale, wanted.precision - wanted.scale);
    wanted = { kind: "decimal", scale, precision: Math.min(38, digits + scale) };
  }
  return incoming.kind !== "null" && rules.canWiden(type, wanted) ? wanted : type;
}

function mergeField(field: Field, incoming: Field, rules: TypeRules): Field {
  const [type, other] = [field.type, incoming.type];
  if (!isNested(type)) return isNested(other) ? field : { ...field, type: widerType(type, other, rules) };
  if (!isNested(other) || other.kind !== type.kind || other.variant) return field;
  if (type.kind === "struct") return withChildren(field, mergeFields(type.children, other.children, rules));
  return withChildren(
    field,
    type.children.map((child, at) =>
      type.kind === "map" && at === 0 ? child : mergeField(child, other.children[at]!, rules),
    ),
  );
}

/** Adds an input's new fields, as optional ones, and widens those that it has wider. Other differences are left to its values. */
export function mergeFields(fields: readonly Field[], incoming: readonly Field[], rules: TypeRules): Field[] {
  const merged = [...fields];
  for (const field of incoming) {
    const [match, ...others] = findByName(merged, field.name);
    if (!match) merged.push({ ...toNewField(field, rules, true), nullable: true });
    else if (others.length === 0) merged[merged.indexOf(match)] = mergeField(match, field, rules);
  }
  return merged;
}

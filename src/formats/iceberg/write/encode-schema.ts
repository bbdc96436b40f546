import { type DataType, isNested, type PrimitiveType, typeName } from "../../../base/data-type.ts";
import { type Field, type FieldPath, leafOf, pathName, pathsByKey } from "../../../base/field.ts";
import { JsonNumber } from "../../../base/json.ts";
import type { Scalar, Value } from "../../../base/scalar.ts";
import { formatScalar } from "../../../base/scalar-text.ts";
import { isObject, type Properties } from "../../../base/shape.ts";
import { findCast } from "../../../columns/cast.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import { NEW_KEY, namedChildrenOf, withChildren } from "../../../table/write/new-fields.ts";
import { parseSchema } from "../schema.ts";
import { typeText, versionNeededFor } from "./iceberg-types.ts";

/** Gives new fields the ids after `lastId`. As in Iceberg's Java library, a struct's own come before any inside them. */
export function numberFields(fields: readonly Field[], lastId: number): { fields: Field[]; lastId: number } {
  const number = (siblings: readonly Field[]): Field[] =>
    siblings
      .map((field) => (field.key === NEW_KEY ? { ...field, key: ++lastId, id: lastId } : field))
      .map((field) => withChildren(field, number(namedChildrenOf(field))));
  return { fields: number(fields), lastId };
}

/** The specification's JSON single-value serialisation. */
function defaultJson(value: Value | undefined, type: DataType, path: FieldPath): unknown {
  if (value === null || value === undefined) return undefined;
  if (isNested(type) || type.kind === "geometry" || (typeof value === "number" && !Number.isFinite(value)))
    throw invalidArgument(`${pathName(path)} cannot have that default in an Iceberg table`);
  const text = formatScalar(value as Scalar, type);
  if (type.kind === "boolean") return text === "true";
  if (type.kind === "integer") return new JsonNumber(text);
  // Iceberg's Java library wants a fraction or an exponent.
  if (type.kind === "float") return new JsonNumber(/[.e]/i.test(text) ? text : `${text}.0`);
  return type.kind === "timestamp" ? text.replace(/Z$/, "+00:00") : text;
}

/** A schema's fields by id, as it spells them. */
function indexJson(type: unknown, found = new Map<unknown, Properties>()): Map<unknown, Properties> {
  if (!isObject(type)) return found;
  for (const field of (type.fields ?? []) as Properties[]) indexJson(field.type, found.set(field.id, field));
  for (const part of ["element", "key", "value"])
    if (part in type) indexJson(type[part], found.set(type[`${part}-id`], { type: type[part] }));
  return found;
}

/** Whatever `previous` says of a field and lakekit does not know is kept. */
export function encodeSchema(fields: readonly Field[], previous: Properties | undefined, version: number): Properties {
  const spelled = indexJson(previous);
  const before = pathsByKey(previous ? parseSchema(previous) : []);
  const need = (needed: number, what: string): void => {
    if (needed <= version) return;
    throw invalidArgument(
      needed > 3
        ? `${what}, which Iceberg lacks`
        : `${what}, which needs Iceberg format version ${needed}, not ${version}`,
    );
  };

  const encodeType = (path: FieldPath): unknown => {
    const { key, type } = leafOf(path);
    const [old, oldJson] = [before.get(key)?.at(-1)?.type, spelled.get(key)?.type];
    if (!isNested(type) || type.variant) {
      if (old && typeText(old) === typeText(type)) return oldJson;
      need(versionNeededFor(type), `${pathName(path)} is of type ${typeName(type)}`);
      return typeText(type);
    }
    const base = { ...(oldJson as Properties), type: type.kind };
    if (type.kind === "struct") return { ...base, fields: type.children.map((child) => encodeField([...path, child])) };
    if (type.kind === "map" && type.children[0]!.nullable)
      throw invalidArgument(`the keys of ${pathName(path)} cannot be optional`);
    const parts = type.children.flatMap((child) => [
      [`${child.name}-id`, child.key],
      [child.name, encodeType([...path, child])],
      ...(child.name === "key" ? [] : [[`${child.name}-required`, !child.nullable]]),
    ]);
    return { ...base, ...Object.fromEntries(parts) };
  };

  const encodeField = (path: FieldPath): Properties => {
    const { key, name, type, nullable, doc, initialDefault, writeDefault } = leafOf(path);
    const old = before.get(key)?.at(-1)?.type;
    const json = {
      ...spelled.get(key),
      id: key,
      name,
      required: !nullable,
      type: encodeType(path),
      ...(doc && { doc }),
    };
    if (old && (isNested(old) || typeName(old) === typeName(type))) return json;
    const cast = old && findCast(old, type as PrimitiveType);
    const [initial, write] = [initialDefault, writeDefault].map((value) =>
      defaultJson(cast && value != null ? cast.scalar(value as Scalar) : value, type, path),
    );
    if (!old && (initial ?? write) !== undefined) need(3, `${pathName(path)} has a default`);
    return { ...json, "initial-default": initial, "write-default": write };
  };

  return { ...previous, type: "struct", fields: fields.map((field) => encodeField([field])) };
}

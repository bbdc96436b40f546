import { NANOS_PER_UNIT } from "../../api/extension.ts";
import { type Datum, defineSchema, optionalOf, type Schema, type SchemaField, type Shape } from "./schema.ts";

const INTEGERS = ["int8", "int16", "int32", "int64"];

function mergeNumbers(left: Schema, right: Schema): Shape | undefined {
  const [leftRank, rightRank] = [INTEGERS.indexOf(left.type), INTEGERS.indexOf(right.type)];
  if (leftRank >= 0 && rightRank >= 0) return leftRank > rightRank ? left : right;
  const isFloat = ({ type }: Schema): boolean => type === "float32" || type === "float64";
  // Each integer is checked as it is stored: one that a double would round is a bad record.
  if ((isFloat(left) || leftRank >= 0) && (isFloat(right) || rightRank >= 0)) return { type: "float64" };
  if (left.type === "decimal" && right.type === "decimal")
    return { type: "decimal", scale: Math.max(left.scale, right.scale) };
  if (left.type === "decimal" && rightRank >= 0) return left;
  return right.type === "decimal" && leftRank >= 0 ? right : undefined;
}

function mergeMembers(
  left: readonly SchemaField[],
  right: readonly SchemaField[],
  merge: (left: Schema, right: Schema) => Schema | undefined,
): SchemaField[] | undefined {
  const rest = new Map(right.map(({ name, schema }) => [name, schema]));
  const merged: SchemaField[] = [];
  for (const { name, schema } of left) {
    const both = rest.has(name) ? merge(schema, rest.get(name)!) : optionalOf(schema);
    if (!both) return undefined;
    rest.delete(name);
    merged.push({ name, schema: both });
  }
  return [...merged, ...Array.from(rest, ([name, schema]) => ({ name, schema: optionalOf(schema) }))];
}

function mergeShapes(left: Schema, right: Schema, merge: Parameters<typeof mergeMembers>[2]): Shape | undefined {
  if (left.type === "struct" && right.type === "struct") {
    const fields = mergeMembers(left.fields, right.fields, merge);
    return fields && { ...left, fields };
  }
  if (left.type === "union" && right.type === "union") {
    const branches = mergeMembers(left.branches, right.branches, merge);
    return branches && { ...left, branches };
  }
  if (left.type === "array" && right.type === "array") {
    const element = merge(left.element, right.element);
    return element && { ...left, element };
  }
  if (left.type === "map" && right.type === "map") {
    const [key, value] = [merge(left.key, right.key), merge(left.value, right.value)];
    return key && value && { ...left, key, value };
  }
  // A name narrows what a string may spell, so it stays only if both have it.
  if (left.type === "string" && right.type === "string" && left.name !== right.name) return { type: "string" };
  if (left.type !== right.type || left.type === "decimal") return mergeNumbers(left, right);
  return "unit" in left && "unit" in right && NANOS_PER_UNIT[right.unit] < NANOS_PER_UNIT[left.unit] ? right : left;
}

function mergeWith(left: Schema, right: Schema, merge: Parameters<typeof mergeMembers>[2]): Schema | undefined {
  if (left === right) return left;
  if (left.type === "null" || right.type === "null") return optionalOf(left.type === "null" ? right : left);
  const shape = mergeShapes(left, right, merge);
  const inferred = left.inferred && right.inferred;
  return shape && defineSchema({ ...shape, optional: left.optional || right.optional, inferred });
}

/** The narrowest schema that holds the values of both, if there is one. */
export function commonSchema(left: Schema, right: Schema): Schema | undefined {
  return mergeWith(left, right, commonSchema);
}

/** The same, but where there is none the earlier type stays, and each later value must fit it. */
export function mergeSchemas(left: Schema, right: Schema): Schema {
  return mergeWith(left, right, mergeSchemas) ?? (right.optional ? optionalOf(left) : left);
}

/** A value of plain JSON, laid out for a schema that `commonSchema` made of its own. */
export function reshape(value: Datum, from: Schema, to: Schema): Datum {
  if (from === to || value === null || value === undefined) return value;
  const items = value as readonly Datum[];
  if (from.type === "array" && to.type === "array") return items.map((item) => reshape(item, from.element, to.element));
  if (from.type !== "struct" || to.type !== "struct") return value;
  const places = new Map(from.fields.map(({ name }, at) => [name, at]));
  return to.fields.map(({ name, schema }) => {
    const at = places.get(name);
    return at === undefined ? undefined : reshape(items[at], from.fields[at]!.schema, schema);
  });
}

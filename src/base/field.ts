import { type DataType, type Field, isNested } from "./data-type.ts";

// A type may hold fields and a field has a type, so the two are declared together.
export type { Field };

/** A field after its ancestors, from the top level down. */
export type FieldPath = readonly Field[];

export function childrenOf(field: Field): readonly Field[] {
  return isNested(field.type) ? field.type.children : [];
}

export function leafOf(path: FieldPath): Field {
  return path[path.length - 1]!;
}

/** Every field at every depth, parents first. A variant counts as one field. */
export function* walkFields(fields: readonly Field[], parents: FieldPath = []): Generator<FieldPath> {
  for (const field of fields) {
    const path = [...parents, field];
    yield path;
    if (isNested(field.type) && !field.type.variant) yield* walkFields(field.type.children, path);
  }
}

export function pathsByKey(fields: readonly Field[]): Map<number, FieldPath> {
  return new Map(Array.from(walkFields(fields), (path) => [leafOf(path).key, path]));
}

/** Whether the path goes through structs alone, so that it has one value in each row. */
export function isSingular(path: FieldPath): boolean {
  return path.slice(0, -1).every((field) => field.type.kind === "struct");
}

/** The fields as a file outside their table has them, under the names that users know. */
export function withoutPhysicalNames(fields: readonly Field[]): Field[] {
  return fields.map(({ physicalName: _, type, ...field }) => ({
    ...field,
    type: isNested(type) ? { ...type, children: withoutPhysicalNames(type.children) } : type,
  }));
}

/** The path as `--select` and filters spell it. */
export function pathName(path: readonly { readonly name: string }[]): string {
  return path
    .map(({ name }) => (/^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) ? name : `"${name.replaceAll('"', '""')}"`))
    .join(".");
}

/** The one item with this name, or else with this name in any letter case. Several matches are all returned. */
export function findByName<T extends { readonly name: string }>(items: readonly T[], name: string): T[] {
  const exact = items.filter((item) => item.name === name);
  const lower = name.toLowerCase();
  return exact.length > 0 ? exact : items.filter((item) => item.name.toLowerCase() === lower);
}

// Fields of lakekit's own results, which nothing refers to by key.

export function field(name: string, type: DataType, nullable = true): Field {
  return { key: 0, name, type, nullable };
}

export function listOf(element: DataType): DataType {
  return { kind: "list", children: [field("element", element)] };
}

export function mapOf(key: DataType, value: DataType): DataType {
  return { kind: "map", children: [field("key", key, false), field("value", value)] };
}

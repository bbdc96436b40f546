// Iceberg's columns as a Delta schema. Each keeps its field id, by which Delta then finds it in the files.

import type { PrimitiveType } from "../../base/data-type.ts";
import { isNested, typeName } from "../../base/data-type.ts";
import type { Field, FieldPath } from "../../base/field.ts";
import { leafOf, pathName, pathsByKey, walkFields } from "../../base/field.ts";
import { stringifyJson } from "../../base/json.ts";
import type { Properties } from "../../base/shape.ts";
import { cannotExpress } from "../../table/mirror/direction.ts";
import { checkNames, NEW_KEY } from "../../table/write/new-fields.ts";
import { NESTED_IDS } from "../delta/part-ids.ts";
import { ID, PHYSICAL_NAME } from "../delta/schema.ts";
import { spellPrimitive, TYPE_CHANGES } from "../delta/write/spell-schema.ts";
import { typeRules } from "../delta/write/type-rules.ts";

/** Some readers go by name, whatever the mode. So a column takes the name that it was last written under, and keeps it. */
function physicalNames(schemas: readonly (readonly Field[])[]): Map<number, string> {
  const [names, taken] = [new Map<number, string>(), new Set<string>()];
  for (const path of schemas.flatMap((fields) => [...walkFields(fields)])) {
    const { id, name, physicalName = name } = leafOf(path);
    if (id === undefined || names.has(id)) continue;
    const parent = path.findLast((_, at) => at < path.length - 1 && (path[at - 1]?.type.kind ?? "struct") === "struct");
    const isFree = (one: string): boolean => taken.size < taken.add(`${parent?.id}.${one.toLowerCase()}`).size;
    let chosen = physicalName;
    while (!isFree(chosen)) chosen = `${chosen}_${id}`;
    names.set(id, chosen);
  }
  return names;
}

function deltaType(path: FieldPath, type: PrimitiveType): string {
  const isAlike = !["uuid", "time", "unreadable"].includes(type.kind) && !("unit" in type && type.unit === "ns");
  if (!isAlike) throw cannotExpress("delta", `column ${pathName(path)} is of type ${typeName(type)}`);
  return spellPrimitive(typeRules(false).adapt(type, false));
}

/** `history` has every schema that the table has had, and ends with today's. `named` are the mirror's columns so far, and then those of the last write. */
export function deltaSchemaOf(history: readonly (readonly Field[])[], named: readonly (readonly Field[])[]): string {
  const [names, earlier] = [physicalNames([...named, history.at(-1)!]), history.map(pathsByKey)];

  /** `metadata` is that of the nearest field of a struct, from which `inner` leads here. */
  const spellType = (path: FieldPath, inner: readonly string[], metadata: Record<string, unknown>): unknown => {
    const { key, type } = leafOf(path);
    if (!isNested(type)) {
      const had = earlier
        .flatMap((paths) => paths.get(key)?.at(-1)?.type ?? [])
        .filter(({ kind }) => kind === type.kind);
      const spelled = [...new Set(had.map((one) => deltaType(path, one as PrimitiveType)))];
      const changes = spelled
        .slice(1)
        .map((toType, at) => ({ fromType: spelled[at], toType, fieldPath: inner.slice(1).join(".") || undefined }));
      if (changes.length > 0) metadata[TYPE_CHANGES] = [...((metadata[TYPE_CHANGES] ?? []) as unknown[]), ...changes];
      return deltaType(path, type);
    }
    if (type.variant) return "variant";
    if (type.kind === "struct") return spellStruct(type.children, path);
    const [first, second] = type.children.map((child) => {
      metadata[NESTED_IDS] = { ...(metadata[NESTED_IDS] as Properties), [[...inner, child.name].join(".")]: child.key };
      return spellType([...path, child], [...inner, child.name], metadata);
    });
    const { nullable } = type.children.at(-1)!;
    return type.kind === "list"
      ? { type: "array", elementType: first, containsNull: nullable }
      : { type: "map", keyType: first, valueType: second, valueContainsNull: nullable };
  };

  const spellStruct = (fields: readonly Field[], parents: FieldPath): Properties => ({
    type: "struct",
    fields: fields.map((field) => {
      const [{ key, name, nullable, doc, initialDefault }, path] = [field, [...parents, field]];
      if ((initialDefault ?? null) !== null)
        throw cannotExpress("delta", `column ${pathName(path)} has a default for rows that lack it`);
      const metadata = { comment: doc, [ID]: key, [PHYSICAL_NAME]: names.get(key) };
      return { name, type: spellType(path, [names.get(key)!], metadata), nullable, metadata };
    }),
  });

  checkNames(history.at(-1)!.map((field) => ({ ...field, key: NEW_KEY })));
  return stringifyJson(spellStruct(history.at(-1)!, []));
}

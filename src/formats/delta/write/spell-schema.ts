// Fields as a `schemaString`. Whatever the log said about a field that is still there is kept.
import { isNested, type PrimitiveType, typeName } from "../../../base/data-type.ts";
import { type Field, type FieldPath, leafOf, pathName } from "../../../base/field.ts";
import { stringifyJson } from "../../../base/json.ts";
import { unsupported } from "../../../base/lake-error.ts";
import type { Scalar } from "../../../base/scalar.ts";
import { formatScalar } from "../../../base/scalar-text.ts";
import type { Properties } from "../../../base/shape.ts";
import { describeFields } from "../../../table/write/read-set.ts";
import { ID, PHYSICAL_NAME, PRIMITIVES, type Spelling } from "../schema.ts";
import { literalOf } from "../spark-sql.ts";

export const TYPE_CHANGES = "delta.typeChanges";

/** Gives a column that has none its id and physical name, if the table maps columns. */
export type Mapper = (field: Field, isNew: boolean) => { id: number; physicalName: string } | undefined;

export function spellPrimitive(type: PrimitiveType): string {
  if (type.kind === "decimal") return `decimal(${type.precision},${type.scale})`;
  if (type.kind === "geometry") return type.edges ? `geography(${type.crs}, ${type.edges})` : `geometry(${type.crs})`;
  return [...PRIMITIVES].find(([, known]) => typeName(known) === typeName(type))![0];
}

function spellDefault(path: FieldPath): string {
  const field = leafOf(path);
  const type = field.type as PrimitiveType;
  const text = isNested(field.type) ? "" : formatScalar(field.writeDefault as Scalar, type);
  const prefix = { string: "", binary: "X", date: "DATE ", timestamp: "" }[type.kind as string];
  const sql = prefix === undefined ? text : `${prefix}'${text}'`;
  if (path.length === 1 && !(type.kind === "float" && !/\d/.test(text)) && literalOf(sql, field) !== undefined)
    return sql;
  throw unsupported(`the default of ${pathName(path)} cannot be kept in a Delta table`);
}

export function spellSchema(
  fields: readonly Field[],
  before: ReadonlyMap<number, Spelling>,
  map: Mapper | undefined,
): string {
  /** `changes` collects the widenings for the nearest field of a struct, from which `inner` leads here. */
  const spellType = (path: FieldPath, inner: readonly string[], changes: Properties[]): unknown => {
    const field = leafOf(path);
    const { type } = field;
    const old = before.get(field.key);
    const shapeOf = (other: Field): string => describeFields([{ ...other, name: "", nullable: true }]);
    const isKept = old && shapeOf(old.field) === shapeOf(field);
    // A user-defined type is kept whole. Other nested types are spelled anew, since their fields may need mapping.
    if (isKept && (!isNested(type) || (old.type as Properties).type === "udt")) return old.type;
    if (!isNested(type)) {
      if (old && old.field.type.kind !== "null") {
        const fromType = spellPrimitive(old.field.type as PrimitiveType);
        changes.push({ fromType, toType: spellPrimitive(type), fieldPath: inner.join(".") || undefined });
      }
      return spellPrimitive(type);
    }
    if (type.variant) return "variant";
    if (type.kind === "struct") return spellStruct(type.children, path);
    const [first, second] = type.children.map((child) => spellType([...path, child], [...inner, child.name], changes));
    const { nullable } = type.children.at(-1)!;
    return type.kind === "list"
      ? { type: "array", elementType: first, containsNull: nullable }
      : { type: "map", keyType: first, valueType: second, valueContainsNull: nullable };
  };

  const spellField = (path: FieldPath): Properties => {
    const field = leafOf(path);
    const old = before.get(field.key);
    const metadata: Record<string, unknown> = { ...old?.metadata };
    if (!old) {
      metadata.comment = field.doc;
      if ((field.writeDefault ?? null) !== null) metadata.CURRENT_DEFAULT = spellDefault(path);
    }
    const mapping = field.id === undefined ? map?.(field, !old) : undefined;
    if (mapping) Object.assign(metadata, { [ID]: mapping.id, [PHYSICAL_NAME]: mapping.physicalName });
    const changes: Properties[] = [];
    const type = spellType(path, [], changes);
    if (changes.length > 0) metadata[TYPE_CHANGES] = [...((metadata[TYPE_CHANGES] ?? []) as unknown[]), ...changes];
    return { name: field.name, type, nullable: field.nullable, metadata };
  };

  const spellStruct = (children: readonly Field[], parents: FieldPath): Properties => ({
    type: "struct",
    fields: children.map((child) => spellField([...parents, child])),
  });
  return stringifyJson(spellStruct(fields, []));
}

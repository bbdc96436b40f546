import type { PrimitiveType } from "../../../base/data-type.ts";
import { typeName } from "../../../base/data-type.ts";
import { type Field, type FieldPath, leafOf, pathName, walkFields } from "../../../base/field.ts";
import type { Properties } from "../../../base/shape.ts";
import { parsePartitionText } from "../../../expr/parse-schema.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import type { PartitionField } from "../metadata.ts";
import { parseTransform } from "../transforms.ts";

const PERIODS = ["year", "month", "day", "hour"];

/** As Iceberg's properties and partition fields name a column. */
export function dottedName(path: FieldPath): string {
  return path.map(({ name }) => name).join(".");
}

export function specFieldsJson(fields: readonly PartitionField[]): Properties[] {
  return fields.map(({ name, transform, sourceId, fieldId }) => ({
    name,
    transform,
    "source-id": sourceId,
    "field-id": fieldId,
  }));
}

/** A field that an earlier spec has keeps its id and name; no new one takes a name that is in use. */
export function parseSpec(
  text: string,
  fields: readonly Field[],
  earlier: readonly PartitionField[],
  lastId: number,
): PartitionField[] {
  const columns = new Map(Array.from(walkFields(fields), (path) => [dottedName(path), leafOf(path).key]));
  const spec: PartitionField[] = [];
  for (const { path, transform } of parsePartitionText(text, fields)) {
    const { key: sourceId, type } = leafOf(path);
    const [kind, width] = transform.split(/[[\]]/) as [string, string?];
    if (type.kind === "geometry" || !parseTransform(transform, type as PrimitiveType))
      throw invalidArgument(`${pathName(path)} is of type ${typeName(type)}, which cannot be partitioned by ${kind}`);
    const isAlike = (other: string): boolean =>
      other === transform || (PERIODS.includes(other) && PERIODS.includes(transform));
    if (spec.some((other) => other.sourceId === sourceId && isAlike(other.transform)))
      throw invalidArgument(`${pathName(path)} is partitioned by twice in the same way; keep the finer one`);
    const known = earlier.findLast((other) => other.sourceId === sourceId && other.transform === transform);
    const stem = kind === "identity" ? dottedName(path) : `${dottedName(path)}_${kind.replace("truncate", "trunc")}`;
    const isFree = (name: string): boolean =>
      ![...earlier, ...spec].some((other) => other.name === name) &&
      (!columns.has(name) || (kind === "identity" && columns.get(name) === sourceId));
    let name = isFree(stem) || !width ? stem : `${stem}_${width}`;
    for (let copy = 2; !isFree(name); copy++) name = `${stem}_${copy}`;
    spec.push(known ?? { sourceId, transform, name, fieldId: ++lastId });
  }
  return spec;
}

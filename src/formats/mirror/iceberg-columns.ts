// Delta's columns as an Iceberg schema, with the name mapping that finds them in files without field ids.

import { isNested, typeName } from "../../base/data-type.ts";
import type { Field, FieldPath } from "../../base/field.ts";
import { leafOf, pathName, pathsByKey, walkFields } from "../../base/field.ts";
import type { LakeError } from "../../base/lake-error.ts";
import { asObjects } from "../../base/shape.ts";
import type { MappedField } from "../../engine/scan/task.ts";
import { cannotExpress, needsRebuild } from "../../table/mirror/direction.ts";
import { namedChildrenOf, withChildren } from "../../table/write/new-fields.ts";
import type { Definition } from "../delta/definition.ts";
import { withPartIds } from "../delta/part-ids.ts";
import type { Spelling } from "../delta/schema.ts";
import { parsePrimitive as parseDeltaPrimitive } from "../delta/schema.ts";
import { TYPE_CHANGES } from "../delta/write/spell-schema.ts";
import { icebergTypes } from "../iceberg/write/iceberg-types.ts";

export interface IcebergColumns {
  readonly fields: readonly Field[];
  readonly mapping: readonly MappedField[];
  readonly lastId: number;
}

function checkWidening({ metadata }: Spelling, path: FieldPath): void {
  const rules = icebergTypes(3);
  for (const { fromType, toType } of asObjects(metadata[TYPE_CHANGES] ?? [], "a column's type changes")) {
    const [from, to] = [fromType, toType].map((name) => rules.adapt(parseDeltaPrimitive(String(name)), false));
    if (typeName(from!) !== typeName(to!) && !rules.canWiden(from!, to!))
      throw cannotExpress(
        "iceberg",
        `column ${pathName(path)} was widened from ${String(fromType)} to ${String(toType)}`,
      );
  }
}

/** `known` is what the mirror has had so far. A column that is gone stays in the mapping, for the mirror's earlier snapshots. */
export function icebergColumnsOf(
  { fields: given, spellings }: Definition,
  known: IcebergColumns,
  root: string,
): IcebergColumns {
  const fields = withPartIds(given, spellings);
  let lastId = Array.from(walkFields(fields), (path) => leafOf(path).id ?? 0).reduce(
    (a, b) => Math.max(a, b),
    known.lastId,
  );
  const [before, rules] = [pathsByKey(known.fields), icebergTypes(3)];
  const replaced = (path: FieldPath): LakeError =>
    needsRebuild(`column ${pathName(path)} has been replaced by another`, root);

  const convert = (
    siblings: readonly Field[],
    mapping: readonly MappedField[],
    parents: FieldPath,
  ): Omit<IcebergColumns, "lastId"> => {
    const mapped = new Map(mapping.map((one) => [one.names[0]!, one]));
    const converted = siblings.map((field): Field => {
      const { name, physicalName = name, nullable, doc } = field;
      const [path, spelling, old] = [[...parents, field], spellings.get(field.key)!, mapped.get(physicalName)];
      const id = field.id ?? old?.id ?? ++lastId;
      const type = isNested(field.type) ? field.type : rules.adapt(field.type, false);
      const had = before.get(id)?.at(-1)?.type;
      const fits =
        !had ||
        (isNested(had) || isNested(type)
          ? had.kind === type.kind
          : typeName(had) === typeName(type) || rules.canWiden(had, type));
      if (!fits || (old ? old.id !== id : had)) throw replaced(path);
      checkWidening(spelling, path);
      const children = convert(namedChildrenOf(field), old?.fields ?? [], path);
      mapped.set(physicalName, { id, names: [physicalName], fields: children.mapping });
      return withChildren({ key: id, id, name, type, nullable, doc }, children.fields);
    });
    return { fields: converted, mapping: [...mapped.values()] };
  };

  return { ...convert(fields, known.mapping, []), lastId };
}

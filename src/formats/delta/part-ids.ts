// Column mapping gives no field id to a list's element, or to a map's key and value. Iceberg cannot read a file that has
// some ids and lacks those, so lakekit's files have them: as the schema records them, or else derived from the column's own.

import { isNested } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import type { Spelling } from "./schema.ts";

/** As UniForm records them, by the dotted path from the column's physical name. */
export const NESTED_IDS = "delta.columnMapping.nested.ids";

const [FIRST_DERIVED, PARTS_PER_COLUMN, MOST_COLUMN_ID] = [2 ** 24, 256, 2 ** 22];

export function withPartIds(fields: readonly Field[], spellings: ReadonlyMap<number, Spelling>): Field[] {
  return fields.map((column) => {
    const [{ id, physicalName }, recorded] = [column, spellings.get(column.key)?.metadata[NESTED_IDS]];
    // `place` numbers the parts as in a binary heap.
    const visit = (field: Field, path: string, place: number): Field => {
      const { type } = field;
      if (!isNested(type) || type.variant) return field;
      const children =
        type.kind === "struct"
          ? withPartIds(type.children, spellings)
          : type.children.map((part, at) => {
              const [inner, own] = [`${path}.${part.name}`, place * 2 + at];
              const derived =
                own < PARTS_PER_COLUMN && id! < MOST_COLUMN_ID
                  ? FIRST_DERIVED + id! * PARTS_PER_COLUMN + own
                  : undefined;
              return visit(
                { ...part, id: (recorded as Record<string, number> | undefined)?.[inner] ?? derived },
                inner,
                own,
              );
            });
      return { ...field, type: { ...type, children } };
    };
    return id === undefined ? column : visit(column, physicalName!, 1);
  });
}

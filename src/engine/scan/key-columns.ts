import { isNested, type PrimitiveType } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import type { Column } from "../../columns/column.ts";
import type { KeyColumn } from "../../columns/key-set.ts";

/** The field with this key, or else the last, in a tree that leads to it alone. */
export function keyColumnOf(root: Field, column: Column, key?: number, parents: readonly Column[] = []): KeyColumn {
  const { type } = root;
  return isNested(type) && root.key !== key
    ? keyColumnOf(type.children[0]!, column.children![0]!, key, [...parents, column])
    : { type: type as PrimitiveType, column, parents };
}

import { isNested } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import type { Column } from "../../columns/column.ts";
import type { KeyColumn } from "../../columns/key-set.ts";

/** The key at the end of a tree that leads to it alone. */
export function keyColumnOf(root: Field, column: Column, parents: readonly Column[] = []): KeyColumn {
  const { type } = root;
  return isNested(type)
    ? keyColumnOf(type.children[0]!, column.children![0]!, [...parents, column])
    : { type, column, parents };
}

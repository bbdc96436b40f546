// A file that lakekit did not write for a table is right in it only if the table finds in it the columns that were meant.

import { isVariant } from "../../base/data-type.ts";
import type { FieldPath } from "../../base/field.ts";
import { pathName } from "../../base/field.ts";
import { hasCode } from "../../base/lake-error.ts";
import type { Value } from "../../base/scalar.ts";
import type { Binding, LeafBinding } from "../../engine/scan/bind-fields.ts";
import { FieldBinder } from "../../engine/scan/bind-fields.ts";
import type { ColumnStats } from "../../expr/prune.ts";
import type { ParquetFile } from "../../files/parquet/footer.ts";
import { dataFileOf } from "../../files/parquet/parquet-file.ts";
import type { DataFile } from "../../files/reader/data-file.ts";
import type { LeafNode } from "../../files/reader/file-node.ts";
import type { Plannable } from "../plannable.ts";

/** One way to read a file. */
export interface Reading extends Pick<Plannable, "scope" | "match"> {
  readonly constants: ReadonlyMap<number, Value>;
}

export function bindReading(file: DataFile, { scope, match, constants }: Reading): Binding[] {
  const binder = new FieldBinder(file, match, { constants });
  return scope.fields.map((field) => binder.bind(field));
}

/** What each row group's statistics prove about a leaf, in the leaf's own type. */
export function groupStatistics(file: DataFile, node: LeafNode): (ColumnStats | undefined)[] {
  return file.rowGroups.flatMap(({ rows }, group) =>
    rows > 0 ? [file.groupStats!(group, node).next().value as ColumnStats] : [],
  );
}

/**
 * Why `actual` would give other rows than `meant`, if it would. Their fields are in the same order. `isModern` tells that a
 * field of `meant` is known to hold no date that the old calendar spells differently.
 */
export function misreading(
  footer: ParquetFile,
  meant: Reading,
  actual: Reading,
  isModern: (key: number) => boolean = () => false,
): string | undefined {
  const file = dataFileOf(footer);
  // Iceberg's Java library uses the name mapping only for a file that has no id at all.
  const needsIds = actual.match.by === "id" && actual.match.mapping && file.nodes.some(({ id }) => id !== undefined);
  const compare = (left: Binding, right: Binding, path: FieldPath): string | undefined => {
    const name = `its column ${pathName(path)}`;
    if (left.kind === "constant" && right.kind === "constant")
      return (left.value === null) === (right.value === null)
        ? undefined
        : `it lacks the column ${pathName(path)}, which only its partition gives`;
    if (meant.constants.has(left.field.key)) return undefined;
    if (!("node" in left && "node" in right && left.node.name === right.node.name))
      return `${name} would be ${left.kind === "constant" ? "taken from another" : "passed over"}, by its name or its field id`;
    if (needsIds && right.node.id === undefined) return `${name} has no field id, though others have`;
    if (isVariant(left.field.type)) return undefined;
    if (left.kind === "group" && right.kind === "group")
      return left.children
        .map((child, at) => compare(child, right.children[at]!, [...path, child.field]))
        .find(Boolean);
    const { firstSafe, node } = left as LeafBinding;
    if (firstSafe === undefined || (right as LeafBinding).firstSafe !== undefined || isModern(left.field.key))
      return undefined;
    const isSafe = groupStatistics(file, node).every(
      (stats) => stats?.nulls === "all" || (stats?.min as bigint) >= firstSafe,
    );
    return isSafe ? undefined : `${name} may hold times in Spark's old calendar`;
  };
  const lefts = bindReading(file, meant);
  try {
    return bindReading(file, actual)
      .map((right, at) => compare(lefts[at]!, right, [right.field]))
      .find(Boolean);
  } catch (error) {
    if (hasCode(error, "schema-mismatch")) return error.reason;
    throw error;
  }
}

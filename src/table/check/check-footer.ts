import { isNested } from "../../base/data-type.ts";
import { type Field, type FieldPath, findByName, pathName } from "../../base/field.ts";
import { openParquet } from "../../engine/scan/read-file.ts";
import type { FileNode } from "../../files/reader/file-node.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { Snapshot } from "../format.ts";
import type { PlannedFile } from "../plannable.ts";
import { type Finding, finding } from "./finding.ts";

/** The optional containers that a file holds as REQUIRED groups. */
function* requiredGroups(
  fields: readonly Field[],
  nodes: readonly FileNode[],
  parents: FieldPath,
): Generator<FieldPath> {
  for (const [at, field] of fields.entries()) {
    const { type, id, name, physicalName = name, nullable } = field;
    if (!isNested(type) || type.variant) continue;
    const isPositional = parents.length > 0 && parents.at(-1)!.type.kind !== "struct";
    const hasIds = id !== undefined && nodes.some((node) => node.id !== undefined);
    const node = isPositional
      ? nodes[at]
      : hasIds
        ? nodes.find((other) => other.id === id)
        : findByName(nodes, physicalName)[0];
    if (!node || node.kind === "leaf") continue;
    if (nullable && !node.nullable) yield [...parents, field];
    yield* requiredGroups(type.children, node.children, [...parents, field]);
  }
}

export async function checkFooter(
  store: CheckedStorage,
  { scope }: Snapshot,
  { file, rowCount }: PlannedFile,
): Promise<Finding[]> {
  const { rows, nodes } = await openParquet(store, file);
  const groups = Array.from(requiredGroups(scope.fields, nodes, []), pathName);
  return [
    ...(rowCount !== undefined && rows !== rowCount
      ? [finding("wrong-count", file, `it has ${rows} rows, but the metadata says ${rowCount}`)]
      : []),
    ...(groups.length > 0
      ? [
          finding(
            "schema-conflict",
            file,
            `its footer has a REQUIRED group for ${groups.join(", ")}, which the table's schema makes optional`,
          ),
        ]
      : []),
  ];
}

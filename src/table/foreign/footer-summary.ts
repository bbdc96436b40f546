// What a footer proves about a file's columns, as a writer would have recorded it.

import { isNested } from "../../base/data-type.ts";
import type { Scalar } from "../../base/scalar.ts";
import { compareScalars } from "../../base/scalar.ts";
import type { Binding, LeafBinding } from "../../engine/scan/bind-fields.ts";
import type { LeafSummary } from "../../engine/write/parquet-file.ts";
import { constantSummary } from "../../engine/write/parquet-file.ts";
import type { DataFile } from "../../files/reader/data-file.ts";
import { isText } from "../../rows/in/exact-scalar.ts";
import { groupStatistics } from "./misreading.ts";

function leafSummary(file: DataFile, { node, cast, field }: LeafBinding): LeafSummary {
  const groups = groupStatistics(file, node);
  const filled = groups.filter((stats) => stats?.nulls !== "all");
  const bound = (side: "min" | "max", sign: number): Scalar | undefined => {
    const all = filled.map((stats) => stats?.[side]);
    if (all.length === 0 || all.includes(undefined)) return undefined;
    const best = (all as Scalar[]).reduce((one, other) => (compareScalars(other, one) * sign > 0 ? other : one));
    // Writers differ in which zero they record. Bytes are copied, so as not to hold on to the footer.
    return best === 0 ? sign * 0 : best instanceof Uint8Array ? best.slice() : cast.scalar(best);
  };
  const [min, max] = [bound("min", -1), bound("max", 1)];
  const isSound = field.type.kind !== "string" || [min, max].every((one) => one && isText(one as Uint8Array));
  const nulls = groups.reduce((count, stats) => count + (stats?.nullCount ?? Number.NaN), 0);
  return {
    bytes: undefined,
    values: file.rows,
    nulls: Number.isNaN(nulls) ? undefined : nulls,
    nans: field.type.kind === "float" && filled.every((stats) => stats?.noNaN) ? 0 : undefined,
    min: isSound ? min : undefined,
    max: isSound ? max : undefined,
  };
}

/** By the field's key, for those outside lists and maps. */
export function footerSummary(
  file: DataFile,
  bindings: readonly Binding[],
  leaves = new Map<number, LeafSummary>(),
): Map<number, LeafSummary> {
  for (const binding of bindings) {
    const { key, type } = binding.field;
    if (binding.kind === "group" && type.kind === "struct" && !type.variant)
      footerSummary(file, binding.children, leaves);
    else if (binding.kind === "constant" && !isNested(type))
      leaves.set(key, constantSummary(binding.value as Scalar | null, type, file.rows));
    else if (binding.kind === "leaf") {
      const leaf = leafSummary(file, binding);
      // Bounds in the old calendar are not those of the rebased values.
      leaves.set(key, (leaf.min as bigint) < binding.firstSafe! ? { ...leaf, min: undefined, max: undefined } : leaf);
    }
  }
  return leaves;
}

// Parsing each file's JSON statistics would be most of planning, so kernels pick the wanted ones from a whole batch.

import { LONG, type NestedType, STRING } from "../../base/data-type.ts";
import { childrenOf, type Field, field } from "../../base/field.ts";
import type { Batch } from "../../columns/column.ts";

/** Columns of a checkpoint, each as the names that lead to it. */
export type Wanted = readonly (readonly string[])[];

/** Fewer are parsed sooner than the code for this is loaded. */
const FEWEST_ROWS = 1000;

/** Bounds stay text, as they are written. */
function structOf(paths: Wanted, leaf?: Field["type"]): NestedType {
  const children = [...new Set(paths.map(([name]) => name!))].map((name) => {
    const type = leaf ?? (name === "numRecords" || name === "nullCount" ? LONG : STRING);
    const inner = paths.filter((path) => path[0] === name && path.length > 1).map((path) => path.slice(1));
    return field(name, inner.length > 0 ? structOf(inner, type) : type);
  });
  return { kind: "struct", children };
}

/** A checkpoint's batch with the wanted `stats_parsed` in place of `stats`, if it lacks them and that can be done. */
export async function withPickedStats(
  fields: readonly Field[],
  batch: Batch,
  wanted: Wanted,
): Promise<[readonly Field[], Batch]> {
  const at = fields.findIndex(({ name, type }) => name === "add" && type.kind === "struct");
  const members = at < 0 ? [] : childrenOf(fields[at]!);
  const stats = members.findIndex(({ name, type }) => name === "stats" && type.kind === "string");
  const paths = wanted.filter((path) => path[1] === "stats_parsed" && path.length > 2).map((path) => path.slice(2));
  const isParsed = members.some(({ name }) => name === "stats_parsed");
  if (batch.rows < FEWEST_ROWS || stats < 0 || isParsed || paths.length === 0) return [fields, batch];
  const [type, add] = [structOf(paths), batch.columns[at]!];
  const picked = (await import("../../rows/in/text/pick-members.ts")).pickMembers(add.children![stats]!, type);
  if (!picked) return [fields, batch];
  const children = members.with(stats, field("stats_parsed", type));
  return [
    fields.with(at, { ...fields[at]!, type: { kind: "struct", children } }),
    { ...batch, columns: batch.columns.with(at, { ...add, children: add.children!.with(stats, picked) }) },
  ];
}

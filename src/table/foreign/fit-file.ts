// Whether a Parquet file can be a table's as it is, for every engine, and as which partition's.

import type { PrimitiveType } from "../../base/data-type.ts";
import { INT, isSigned, isVariant, TIMESTAMPTZ, typeName } from "../../base/data-type.ts";
import type { FieldPath } from "../../base/field.ts";
import { findByName, leafOf, pathName, withoutPhysicalNames } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import type { Scalar, Value } from "../../base/scalar.ts";
import { tupleKey } from "../../base/scalar.ts";
import { buildColumn } from "../../columns/build-column.ts";
import { valueReader } from "../../columns/read-value.ts";
import type { Binding, LeafBinding } from "../../engine/scan/bind-fields.ts";
import type { DataLayout, PartitionColumn, WrittenFile } from "../../engine/write/data-layout.ts";
import type { LeafSummary } from "../../engine/write/parquet-file.ts";
import type { ParquetFile } from "../../files/parquet/footer.ts";
import { dataFileOf } from "../../files/parquet/parquet-file.ts";
import type { DataFile } from "../../files/reader/data-file.ts";
import type { FileNode } from "../../files/reader/file-node.ts";
import { leavesOf } from "../../files/reader/file-node.ts";
import { PhysicalType } from "../../files/reader/physical-type.ts";
import type { FolderValue } from "../../rows/in/hive-folders.ts";
import { parseValue } from "../../rows/in/parse-value.ts";
import type { TableWriter } from "../format.ts";
import { footerSummary } from "./footer-summary.ts";
import type { Reading } from "./misreading.ts";
import { bindReading, groupStatistics, misreading } from "./misreading.ts";

export interface ForeignFile {
  readonly file: string;
  /** From the `name=value` folders below the place that was named. */
  readonly folders: readonly FolderValue[];
}

const misfit = (reason: string): LakeError =>
  new LakeError("schema-mismatch", `${reason}; \`append\` would convert its rows`);

/** lakekit reads more than this, but other engines do not. */
function checkType({ node, field }: LeafBinding, path: FieldPath, { types, snapshot }: TableWriter): void {
  const [from, to] = [node.type, field.type as PrimitiveType];
  const isWidened =
    from.kind === to.kind && snapshot.format === "iceberg" && types.canWiden(from, to) && isSigned(from);
  const fits =
    node.physical === PhysicalType.INT96
      ? typeName(to) === typeName(TIMESTAMPTZ)
      : typeName(from) === typeName(to) ||
        isWidened ||
        (from.kind === "integer" && from.signed && from.bytes < 4 && typeName(to) === typeName(INT)) ||
        (from.kind === "timestamp" && from.unit === "ms" && typeName({ ...from, unit: "us" }) === typeName(to));
  if (fits) return;
  const stored = node.physical === PhysicalType.INT96 ? "timestamptz" : typeName(from);
  const note = stored.endsWith("_ns") ? " (only Iceberg's format version 3 has nanoseconds)" : "";
  throw misfit(`its column ${pathName(path)} is of type ${stored}, and the table's of ${typeName(to)}${note}`);
}

function checkColumns(
  file: DataFile,
  nodes: readonly FileNode[],
  bindings: readonly Binding[],
  parents: FieldPath,
  writer: TableWriter,
  given: ReadonlyMap<number, Value>,
): void {
  const names = new Set(bindings.map(({ field }) => field.name.toLowerCase()));
  const isStruct = (parents.at(-1)?.type.kind ?? "struct") === "struct";
  const extra = isStruct && nodes.find(({ name }) => !names.has(name.toLowerCase()));
  if (extra)
    throw new LakeError(
      "schema-mismatch",
      `it has a column ${pathName([...parents, extra])}, which the table lacks; add that first`,
    );
  for (const binding of bindings) {
    const path = [...parents, binding.field];
    if (binding.kind === "leaf") checkType(binding, path, writer);
    if (
      binding.kind === "constant" &&
      !given.has(binding.field.key) &&
      (binding.field.writeDefault ?? null) !== null &&
      binding.value === null
    )
      throw misfit(`it lacks the column ${pathName(path)}, whose default it cannot be given`);
    if (binding.kind !== "leaf" && binding.kind !== "group") continue;
    const leaves = binding.field.nullable || !binding.node.nullable ? [] : leavesOf(binding.node);
    if (
      leaves.length > 0 &&
      !leaves.some((leaf) => groupStatistics(file, leaf).every((stats) => stats?.nulls === "none"))
    )
      throw misfit(`its column ${pathName(path)} may hold nulls, and the table's is required`);
    if (binding.kind === "group" && !isVariant(binding.field.type))
      checkColumns(file, childNodes(binding.node), binding.children, path, writer, given);
  }
}

const childNodes = (node: FileNode): readonly FileNode[] => (node.kind === "leaf" ? [] : node.children);

/** Every transform but `bucket` keeps the order, so a file is of one partition if both its bounds are. */
function partitionOf(
  { source, type, transform, isHash }: PartitionColumn,
  leaf: LeafSummary | undefined,
): Scalar | null {
  const sourceType = leafOf(source).type;
  if (leaf && leaf.nulls === leaf.values) return null;
  const bounds =
    leaf?.nulls === 0 && leaf.min !== undefined && (sourceType.kind !== "float" || leaf.nans === 0)
      ? [leaf.min, leaf.max!]
      : undefined;
  const read = valueReader(type, transform(buildColumn(sourceType, bounds ?? [null, null])));
  const [first, last] = (isHash && bounds ? bounds : [read(0), read(1)]) as (Scalar | null)[];
  if (bounds && tupleKey([first]) === tupleKey([last])) return read(0) as Scalar | null;
  throw misfit(`its statistics do not show that all its rows are of one partition by ${pathName(source)}`);
}

/** The fields as someone who reads the file means them: by the names that they have today. */
export function readingByName({ snapshot }: TableWriter, constants: ReadonlyMap<number, Value>): Reading {
  return {
    scope: { fields: withoutPhysicalNames(snapshot.scope.fields), hidden: [] },
    match: { by: "name" },
    constants,
  };
}

/** The values that a file has only from its folders. `texts` are by name, for every `name=value` folder in its path. */
export function folderConstants(
  footer: ParquetFile,
  { folders }: ForeignFile,
  texts: ReadonlyMap<string, string | null>,
  layout: DataLayout,
): Map<number, Value> {
  const constants = new Map<number, Value>();
  for (const [name, text] of texts) {
    if (findByName(footer.nodes, name).length > 0) continue;
    const [field] = findByName(layout.fields, name);
    const isPartition = layout.partitionBy.some(
      ({ source, isIdentity }) => isIdentity && leafOf(source).key === field?.key,
    );
    if (isPartition) constants.set(field!.key, parseValue(text, field!, "its folder"));
    else if (field || folders.some(([other]) => other.toLowerCase() === name.toLowerCase()))
      throw misfit(`only its folder gives its column ${name}, and the table is not partitioned by that`);
  }
  return constants;
}

/** `writer` already has whatever name mapping the file needs. */
export function fitFile(
  writer: TableWriter,
  layout: DataLayout,
  file: string,
  footer: ParquetFile,
  constants: ReadonlyMap<number, Value>,
): WrittenFile {
  const [data, meant] = [dataFileOf(footer), readingByName(writer, constants)];
  const bindings = bindReading(data, meant);
  checkColumns(data, footer.nodes, bindings, [], writer, constants);
  const fault = misreading(footer, meant, { ...writer.snapshot, constants });
  if (fault) throw misfit(`the table would misread it, since ${fault}`);
  const leaves = footerSummary(data, bindings);
  const partition = layout.partitionBy.map((column) => partitionOf(column, leaves.get(leafOf(column.source).key)));
  return { file, layout, partition, rows: footer.rows, bytes: footer.size, rowGroupOffsets: [], leaves };
}

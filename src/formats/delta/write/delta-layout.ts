import { decodeUtf8 } from "../../../base/bytes.ts";
import { isNested, type PrimitiveType } from "../../../base/data-type.ts";
import { type Field, pathName } from "../../../base/field.ts";
import { LakeError, unsupported } from "../../../base/lake-error.ts";
import { MIB } from "../../../base/limits.ts";
import type { Scalar } from "../../../base/scalar.ts";
import type { DataLayout, Partition } from "../../../engine/write/data-layout.ts";
import type { ParquetOptions } from "../../../engine/write/parquet-file.ts";
import { isText } from "../../../rows/in/exact-scalar.ts";
import { joinPath } from "../../../storage/location.ts";
import { withChildren } from "../../../table/write/new-fields.ts";
import type { Definition } from "../definition.ts";
import { withPartIds } from "../part-ids.ts";
import { hasSpellings, SPELLING, spelledAs, spellValue } from "../partition-spelling.ts";
import { rowChecker, rulesOf } from "./row-rules.ts";
import { targetFileBytesOf } from "./table-properties.ts";
import { supports } from "./writer-features.ts";

export const CHANGE_FOLDER = "_change_data";
const TARGET_FILE_BYTES = 512 * MIB;
const ROW_GROUP_BYTES = 128 * MIB;
/** A folder's name only helps people, and file systems limit its length. */
const FOLDER_CHARACTERS = 100;
const CODECS = new Map<string, ParquetOptions["codec"]>([
  ["snappy", "snappy"],
  ["gzip", "gzip"],
  ["uncompressed", "uncompressed"],
  ["none", "uncompressed"],
]);

export interface DeltaLayout extends DataLayout {
  readonly definition: Definition;
}

/** What files that were written for one version rely on in the version that they are committed to. */
export function termsOf(definition: Definition): string {
  const { mode, partitionFields, lineage, protocol } = definition;
  const stores = supports(protocol, "materializePartitionColumns");
  return JSON.stringify([mode, partitionFields.map(({ key }) => key), rulesOf(definition), lineage, stores]);
}

function partitionText(value: Scalar | null, field: Field): string | null {
  if (value === null) return null;
  if (typeof value === "object") {
    if (value.length > 0 && isText(value)) return decodeUtf8(value);
    const reason = value.length > 0 ? "bytes that are not UTF-8" : "an empty value, which would read as null";
    throw new LakeError("invalid-input", `Delta cannot keep ${reason} in the partition column ${pathName([field])}`);
  }
  return spellValue(value, field);
}

export function partitionValuesOf(
  { partitionFields }: Definition,
  partition: Partition,
): Record<string, string | null> {
  return Object.fromEntries(
    partitionFields.map((field, at) => {
      const value = partition[at] ?? null;
      const kept = value === null ? null : spelledAs(partition[partitionFields.length], at, value, field);
      return [field.physicalName ?? field.name, kept ?? partitionText(value, field)];
    }),
  );
}

function escapeName(text: string): string {
  const escaped = encodeURIComponent(text).replaceAll("*", "%2A").replace(/\.$/, "%2E");
  return escaped.length > FOLDER_CHARACTERS ? escaped.slice(0, FOLDER_CHARACTERS).replace(/%.?$/, "") : escaped;
}

/** Void columns are never stored. */
function withoutVoid(fields: readonly Field[], owner: string): Field[] {
  const kept = fields.filter(({ type }) => type.kind !== "null");
  if (kept.length === 0) throw unsupported(`${owner} holds only void, so no row can be stored; give it a type`);
  return kept.map((field) => {
    const { type } = field;
    if (!isNested(type) || type.variant) return field;
    if (type.kind === "struct") return withChildren(field, withoutVoid(type.children, field.name));
    return withChildren(
      field,
      type.children.flatMap((child) => withoutVoid([child], field.name)),
    );
  });
}

/** The hidden field that rows need if they come from the table's own files. */
export function spellingFields({ partitionFields }: Definition): Field[] {
  return partitionFields.some(hasSpellings) ? [SPELLING] : [];
}

/** For rows that are rewritten. */
export function rewritingLayout(definition: Definition, root: string): DeltaLayout {
  return deltaLayout(definition, root, [...Object.values(definition.lineage ?? {}), ...spellingFields(definition)]);
}

/** For the table's fields and then the extra ones, in files under `folder`. */
export function deltaLayout(definition: Definition, folder: string, extra: readonly Field[]): DeltaLayout {
  const { properties, partitionFields, protocol, mode } = definition;
  const codec = CODECS.get(properties.get("delta.parquet.compression.codec")?.toLowerCase() ?? "") ?? "zstd";
  const left = supports(protocol, "materializePartitionColumns") ? partitionFields : [];
  const data = definition.fields.filter((field) => !partitionFields.includes(field));
  return {
    definition,
    fields: [...definition.fields, ...extra],
    stored: [
      ...withoutVoid(withPartIds([...data, ...left], definition.spellings), "the table"),
      ...extra.filter((field) => field !== SPELLING),
    ],
    partitionBy: [...partitionFields, ...extra.filter((field) => field === SPELLING)].map((field) => ({
      source: [field],
      type: field.type as PrimitiveType,
      isIdentity: true,
      transform: (column) => column,
    })),
    parquet: { codec },
    targetFileBytes: targetFileBytesOf(properties) ?? TARGET_FILE_BYTES,
    rowGroupBytes: ROW_GROUP_BYTES,
    check: rulesOf(definition).length > 0 ? rowChecker(definition.fields, rulesOf(definition)) : undefined,
    newFile(partition) {
      const folders = Object.entries(partitionValuesOf(definition, partition)).map(
        ([name, text]) => `${escapeName(name)}=${text === null ? "__HIVE_DEFAULT_PARTITION__" : escapeName(text)}`,
      );
      const name = `part-${crypto.randomUUID()}${codec === "uncompressed" ? "" : `.${codec}`}.parquet`;
      // Folders named after mapped columns would tell nothing.
      return joinPath(folder, [...(mode === "none" ? folders : []), name].join("/"));
    },
  };
}

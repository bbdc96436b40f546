import { INT, type PrimitiveType } from "../../../base/data-type.ts";
import { type Field, leafOf, walkFields } from "../../../base/field.ts";
import { unsupported } from "../../../base/lake-error.ts";
import type { DataLayout, Partition, PartitionColumn } from "../../../engine/write/data-layout.ts";
import type { ParquetOptions } from "../../../engine/write/parquet-file.ts";
import type { BloomSettings } from "../../../files/parquet/write/bloom-writer.ts";
import { joinPath } from "../../../storage/location.ts";
import { namedChildrenOf, withChildren } from "../../../table/write/new-fields.ts";
import type { TableMetadata } from "../metadata.ts";
import type { FindField } from "../partitioning.ts";
import { type BoundPartitionField, bindSpec } from "./bind-spec.ts";
import { dottedName } from "./encode-spec.ts";
import { sortOrderOf } from "./sort-order.ts";
import {
  BLOOM_ENABLED,
  BLOOM_SHARE,
  choiceProperty,
  dataFolderOf,
  numberProperty,
  parseShare,
} from "./table-properties.ts";
import { transformColumn } from "./transform-column.ts";

const LONGEST_PART = 48;

/** Folders are only a help to people, so their names hold nothing that a store or an engine might escape. */
function folderOf(spec: readonly BoundPartitionField[], partition: Partition): string[] {
  const safe = (text: string): string => text.slice(0, LONGEST_PART).replace(/[^\w.-]/g, "_");
  return spec.map(({ name, show }, at) => {
    const value = partition[at] ?? null;
    return `${safe(name).replace(/^[._]+/, "")}=${value === null ? "null" : safe(show(value)).replace(/\.$/, "_")}`;
  });
}

/** A column of unknown type is not stored. */
function storedOf(fields: readonly Field[]): readonly Field[] {
  const known = fields.filter(({ type }) => type.kind !== "null");
  return (known.length > 0 ? known : fields).map((field) =>
    field.type.kind === "struct" ? withChildren(field, storedOf(namedChildrenOf(field))) : field,
  );
}

export function parquetOptionsOf({ properties }: TableMetadata): ParquetOptions {
  const codec = choiceProperty(properties, "write.parquet.compression-codec");
  const isOurs = codec === "zstd" || codec === "snappy" || codec === "gzip" || codec === "uncompressed";
  return {
    codec: isOurs ? codec : "zstd",
    level: isOurs ? numberProperty(properties, "write.parquet.compression-level") : undefined,
    pageBytes: numberProperty(properties, "write.parquet.page-size-bytes"),
    pageRows: numberProperty(properties, "write.parquet.page-row-limit"),
    dictionaryBytes: numberProperty(properties, "write.parquet.dict-size-bytes"),
  };
}

function bloomFiltersOf({ properties }: TableMetadata, fields: readonly Field[]): Map<number, BloomSettings> {
  const mostBytes = numberProperty(properties, "write.parquet.bloom-filter-max-bytes");
  return new Map(
    [...walkFields(fields)].flatMap((path) => {
      const [enabled, share] = [BLOOM_ENABLED, BLOOM_SHARE].map((prefix) => prefix + dottedName(path));
      if (properties.get(enabled!)?.trim().toLowerCase() !== "true") return [];
      return [
        [
          leafOf(path).key,
          { mostBytes, falsePositives: parseShare(share!, properties.get(share!) ?? "0.01") },
        ] as const,
      ];
    }),
  );
}

export function icebergLayout(metadata: TableMetadata, fields: readonly Field[], findField: FindField): DataLayout {
  const { properties, defaultSpecId: specId, specs } = metadata;
  const spec = bindSpec(specs.get(specId) ?? [], findField);
  if (!spec) {
    const transforms = specs.get(specId)!.map(({ transform }) => transform);
    throw unsupported(
      `one of the partition transforms ${transforms.join(", ")} is not supported for writing`,
      metadata.file,
    );
  }
  const partitionBy = spec.map(({ source, transform, type }): PartitionColumn => {
    if (transform === "void")
      return { source: [fields[0]!], type: INT, transform: (column) => transformColumn(transform, INT, column) };
    return {
      source: source!,
      type,
      isIdentity: transform === "identity",
      isHash: transform.startsWith("bucket"),
      transform: (column) => transformColumn(transform, leafOf(source!).type as PrimitiveType, column),
    };
  });
  return {
    fields,
    stored: storedOf(fields),
    specId,
    partitionBy,
    order: sortOrderOf(metadata, fields),
    parquet: { ...parquetOptionsOf(metadata), bloomFilters: bloomFiltersOf(metadata, fields) },
    targetFileBytes: numberProperty(properties, "write.target-file-size-bytes"),
    rowGroupBytes: numberProperty(properties, "write.parquet.row-group-size-bytes"),
    newFile: (partition) =>
      joinPath(dataFolderOf(metadata), [...folderOf(spec, partition), `${crypto.randomUUID()}.parquet`].join("/")),
  };
}

import { compareBytes } from "../../../base/bytes.ts";
import type { PrimitiveType } from "../../../base/data-type.ts";
import { type Field, isSingular, leafOf, walkFields } from "../../../base/field.ts";
import type { Scalar } from "../../../base/scalar.ts";
import { scalarBytes } from "../../../columns/build-column.ts";
import type { WrittenFile } from "../../../engine/write/data-layout.ts";
import type { LeafSummary } from "../../../engine/write/parquet-file.ts";
import { truncateLower, truncateUpper } from "../../../files/parquet/write/truncate-bound.ts";
import { Content } from "../manifest.ts";
import { LAST_UPDATED, ROW_ID } from "../schema.ts";
import { minimalBytes } from "../transforms.ts";
import { dottedName } from "./encode-spec.ts";
import type { DataFile } from "./entry.ts";
import { METRICS_COLUMN, METRICS_DEFAULT, numberProperty, parseMetricsMode } from "./table-properties.ts";
import { endOfCharacters } from "./transform-column.ts";

interface Measured {
  readonly key: number;
  readonly type: PrimitiveType;
  /** As `parseMetricsMode` gives it. */
  readonly length: number;
}

/** The specification's binary single-value serialisation. */
export function encodeBound(value: Scalar, type: PrimitiveType): Uint8Array {
  return type.kind === "decimal" ? minimalBytes(value as bigint) : scalarBytes(value, type);
}

/** Counts inside a list or map are not those of rows, and Iceberg's own writers leave them out too. */
function measuredFields(fields: readonly Field[], properties: ReadonlyMap<string, string>): Measured[] {
  const paths = [...walkFields(fields)].filter(
    (path) =>
      isSingular(path) &&
      !("children" in leafOf(path).type) &&
      ![ROW_ID.key, LAST_UPDATED.key].includes(leafOf(path).key),
  );
  const inferred = numberProperty(properties, "write.metadata.metrics.max-inferred-column-defaults");
  return paths.flatMap((path, at) => {
    const name = [METRICS_COLUMN + dottedName(path), METRICS_DEFAULT].find((key) => properties.has(key));
    const length = parseMetricsMode(name ?? "", name ? properties.get(name)! : at < inferred ? "truncate(16)" : "none");
    return length === undefined ? [] : [{ key: leafOf(path).key, type: leafOf(path).type as PrimitiveType, length }];
  });
}

function boundsOf({ min, max, cut }: LeafSummary, { type, length }: Measured): (Uint8Array | undefined)[] {
  if (min === undefined || max === undefined || length === 0 || type.kind === "geometry") return [];
  const [lower, upper] = [encodeBound(min, type), encodeBound(max, type)];
  // Engines disagree on the order of UUIDs.
  if (type.kind === "uuid") return compareBytes(lower, upper) === 0 ? [lower, upper] : [];
  if (type.kind !== "string" && type.kind !== "binary") return cut ? [] : [lower, upper];
  const isText = type.kind === "string";
  const sizeOf = (bytes: Uint8Array): number =>
    Math.min(
      isText ? endOfCharacters(bytes, 0, bytes.length, length) : length,
      cut ? Math.max(0, bytes.length - 1) : bytes.length,
    );
  return [truncateLower(lower, sizeOf(lower), isText), truncateUpper(upper, sizeOf(upper), isText)];
}

/** Describes files of these fields with the metrics that the properties ask for. */
export function fileDescriber(
  fields: readonly Field[],
  properties: ReadonlyMap<string, string>,
): (file: WrittenFile) => DataFile {
  const measured = measuredFields(fields, properties);
  return ({ file, partition, rows, bytes, rowGroupOffsets, leaves, orderId }) => {
    const present = measured.flatMap((field) => {
      const leaf = leaves.get(field.key);
      return leaf ? [{ key: field.key, ...leaf, bounds: boundsOf(leaf, field) }] : [];
    });
    const metric = <T>(pick: (leaf: (typeof present)[number]) => T | undefined): { key: number; value: T }[] =>
      present.flatMap((leaf) => (pick(leaf) === undefined ? [] : [{ key: leaf.key, value: pick(leaf)! }]));
    return {
      content: Content.Data,
      file_path: file,
      file_format: "PARQUET",
      partition,
      record_count: rows,
      file_size_in_bytes: bytes,
      column_sizes: metric((leaf) => leaf.bytes),
      value_counts: metric((leaf) => leaf.values),
      null_value_counts: metric((leaf) => leaf.nulls),
      nan_value_counts: metric((leaf) => leaf.nans),
      lower_bounds: metric((leaf) => leaf.bounds[0]),
      upper_bounds: metric((leaf) => leaf.bounds[1]),
      sort_order_id: orderId,
      split_offsets: rowGroupOffsets.length > 0 ? rowGroupOffsets : undefined,
    };
  };
}

// An Iceberg table's sort order, which each new file follows.

import type { PrimitiveType } from "../../../base/data-type.ts";
import { typeName } from "../../../base/data-type.ts";
import type { Field } from "../../../base/field.ts";
import { isSingular, leafOf, pathName, pathsByKey } from "../../../base/field.ts";
import type { Properties } from "../../../base/shape.ts";
import { asObjects } from "../../../base/shape.ts";
import type { Batch, Column } from "../../../columns/column.ts";
import { columnAt } from "../../../columns/project-batch.ts";
import type { FileOrder } from "../../../engine/write/data-layout.ts";
import { parseSortText } from "../../../expr/parse-schema.ts";
import { nullsOf } from "../../../rows/in/bitmaps.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import type { PartitionField, TableMetadata } from "../metadata.ts";
import { describeSpec } from "../partitioning.ts";
import { parseTransform } from "../transforms.ts";
import type { Update } from "./apply-updates.ts";
import { LAST_ADDED } from "./apply-updates.ts";
import { bindSpec } from "./bind-spec.ts";
import { transformColumn } from "./transform-column.ts";

function fieldsOf({ json }: TableMetadata): readonly Properties[] {
  const order = asObjects(json["sort-orders"] ?? [], "the sort orders").find(
    (one) => one["order-id"] === json["default-sort-order-id"],
  );
  return asObjects(order?.fields ?? [], "a sort order's fields");
}

function termsOf(metadata: TableMetadata): PartitionField[] {
  return fieldsOf(metadata).map((field, fieldId) => ({
    sourceId: field["source-id"] as number | undefined,
    transform: String(field.transform).toLowerCase(),
    name: "",
    fieldId,
  }));
}

/** Nothing if the table has none, or one that lakekit cannot follow, since the specification lets any file be unsorted. */
export function sortOrderOf(metadata: TableMetadata, fields: readonly Field[]): FileOrder | undefined {
  const [paths, given] = [pathsByKey(fields), fieldsOf(metadata)];
  const terms = bindSpec(termsOf(metadata), (id) => paths.get(id));
  if (!terms?.length || terms.some(({ source }) => !source || !isSingular(source))) return undefined;
  const keys = terms.map(({ source, transform, type }, at) => ({
    descending: given[at]!.direction === "desc",
    nullsFirst: given[at]!["null-order"] === "nulls-first",
    ...(transform === "identity"
      ? { path: source! }
      : {
          type,
          of(batch: Batch): Column {
            const { column, parents } = columnAt(fields, batch, source!);
            const nulls = nullsOf(batch.rows, ...[column, ...parents].map(({ validity }) => validity));
            return transformColumn(transform, leafOf(source!).type as PrimitiveType, { ...column, ...nulls });
          },
        }),
  }));
  return { id: Number(metadata.json["default-sort-order-id"]), keys };
}

export function describeSortOrder(metadata: TableMetadata, fields: readonly Field[]): string {
  const paths = pathsByKey(fields);
  return termsOf(metadata)
    .flatMap((term, at) => {
      const { direction, "null-order": nulls } = fieldsOf(metadata)[at]!;
      return describeSpec([term], (id) => paths.get(id)).map(
        (text) => `${text}${direction === "desc" ? " DESC" : ""}${nulls === "nulls-first" ? " NULLS FIRST" : ""}`,
      );
    })
    .join(", ");
}

/** Empty text means unsorted, which has the id 0. */
export function sortOrderUpdates({ json }: TableMetadata, fields: readonly Field[], text: string): Update[] {
  const terms = parseSortText(text, fields).map(({ path, transform, descending, nullsFirst }) => {
    const { key, type } = leafOf(path);
    if (type.kind === "geometry" || !parseTransform(transform, type as PrimitiveType))
      throw invalidArgument(`${pathName(path)} is of type ${typeName(type)}, which cannot be sorted by ${transform}`);
    return {
      transform,
      "source-id": key,
      direction: descending ? "desc" : "asc",
      "null-order": nullsFirst ? "nulls-first" : "nulls-last",
    };
  });
  const ids = asObjects(json["sort-orders"] ?? [], "the sort orders").map((order) => Number(order["order-id"]));
  return [
    {
      action: "add-sort-order",
      "sort-order": { "order-id": terms.length > 0 ? Math.max(0, ...ids) + 1 : 0, fields: terms },
    },
    { action: "set-default-sort-order", "sort-order-id": LAST_ADDED },
  ];
}

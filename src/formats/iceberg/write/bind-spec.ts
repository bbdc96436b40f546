import { DATE, INT, isNested, type PrimitiveType } from "../../../base/data-type.ts";
import { type FieldPath, leafOf } from "../../../base/field.ts";
import type { Scalar } from "../../../base/scalar.ts";
import type { PartitionSlot } from "../manifest-schema.ts";
import type { PartitionField } from "../metadata.ts";
import type { FindField } from "../partitioning.ts";
import { parseTransform } from "../transforms.ts";

export interface BoundPartitionField extends PartitionField, PartitionSlot {
  /** Absent only for `void`. */
  readonly source: FieldPath | undefined;
  show(value: Scalar): string;
}

/** `undefined` if a transform is not understood, so that the spec's values can be neither made nor copied. */
export function bindSpec(spec: readonly PartitionField[], findField: FindField): BoundPartitionField[] | undefined {
  const bound = spec.map((field) => {
    const source = field.sourceId === undefined ? undefined : findField(field.sourceId);
    const type = source && !isNested(leafOf(source).type) ? (leafOf(source).type as PrimitiveType) : undefined;
    if (field.transform === "void") return { ...field, source, type: type ?? INT, show: String };
    const transform = type && parseTransform(field.transform, type);
    return (
      transform && {
        ...field,
        source,
        type: field.transform === "day" ? DATE : transform.resultType,
        show: transform.show,
      }
    );
  });
  return bound.every((field) => field !== undefined) ? bound : undefined;
}

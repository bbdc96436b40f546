import { widthOf } from "../../../base/data-type.ts";
import { LakeError } from "../../../base/lake-error.ts";
import type { Batch } from "../../../columns/column.ts";
import type { Leaf } from "./file-schema.ts";

/** The buffers of a column on the way to a leaf, each no longer than its items need. */
export interface PartNode {
  /** Absent when nothing is null. */
  readonly validity: Uint8Array | undefined;
  readonly offsets: Int32Array | undefined;
  readonly values: Uint8Array | undefined;
}

/** A leaf's share of a batch: a node for each of its steps. */
export interface LeafPart {
  readonly rows: number;
  readonly nodes: readonly PartNode[];
}

export function malformed(name: string): LakeError {
  return new LakeError(
    "invalid-input",
    `the Arrow data of column ${name} is malformed: its offsets and buffers disagree`,
  );
}

/** Views of the batch, but for the validity of a column that is null throughout and so has none. */
export function leafPart({ steps, type }: Leaf, { rows, columns }: Batch): LeafPart {
  let count = rows;
  const nodes = steps.map(({ child, name, repeated }, depth): PartNode => {
    const column = columns[child]!;
    const head = <T extends Uint8Array | Int32Array>(buffer: T | undefined, length: number): T => {
      if (!buffer || length < 0 || buffer.length < length) throw malformed(name);
      return (buffer.length === length ? buffer : buffer.subarray(0, length)) as T;
    };
    const isLeaf = depth === steps.length - 1;
    const bitBytes = Math.ceil(count / 8);
    if (isLeaf && type.kind === "null")
      return { validity: new Uint8Array(bitBytes), offsets: undefined, values: undefined };
    const validity = column.nullCount === 0 ? undefined : head(column.validity ?? new Uint8Array(bitBytes), bitBytes);
    const hasOffsets = repeated || (isLeaf && widthOf(type) === 0);
    const offsets = hasOffsets ? head(count === 0 ? new Int32Array(1) : column.offsets, count + 1) : undefined;
    if (offsets) count = offsets[count]!;
    columns = column.children ?? [];
    const size = type.kind === "boolean" ? bitBytes : count * (widthOf(type) || 1);
    return { validity, offsets, values: isLeaf ? head(column.values ?? new Uint8Array(), size) : undefined };
  });
  return { rows, nodes };
}

export function sizeOfParts(parts: readonly LeafPart[]): number {
  let size = 0;
  for (const { nodes } of parts) {
    for (const { validity, offsets, values } of nodes) {
      size += (validity?.length ?? 0) + (offsets?.byteLength ?? 0) + (values?.length ?? 0);
    }
  }
  return size;
}

// ORC and Avro are decoded into Parquet's form, levels and non-null values, so one engine binds, filters and assembles all three.

import type { PrimitiveType } from "../../base/data-type.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import type { Conversion } from "../../columns/values.ts";
import type { ColumnStats } from "../../expr/prune.ts";
import type { ReadTarget } from "./chunk-reader.ts";
import type { ByteRange, Decoding } from "./decoding.ts";
import type { PhysicalType } from "./format.ts";
import type { FileNode, LeafNode, Levels } from "./schema.ts";

export const TOP_LEVELS: Levels = { slot: 0, repetition: 0, definition: 0 };

export interface RowSpan {
  readonly rows: number;
  /** The position of its first row in the file. */
  readonly firstRow: number;
}

export interface LeafReader {
  /** Appends `rows` rows of the group, from `first` on. Going forward is cheapest. */
  read(first: number, rows: number, target: ReadTarget): Decoding<void>;
  close(): void;
}

/** An ORC stripe, or a run of Avro blocks. Every leaf is asked for before any is read. */
export interface GroupSource {
  leaf(node: LeafNode): LeafReader;
  /** The bytes that reading those leaves will ask for. */
  bytes(): Decoding<ByteRange[]>;
  /** Reading can start cheaply at each multiple of so many rows. */
  readonly stride: number;
  /** What is known of a leaf in each stride, in the leaf's own type. */
  strideStats?(leaf: LeafNode): Decoding<ColumnStats[] | undefined>;
}

export interface SourceFile {
  readonly rows: number;
  readonly nodes: readonly FileNode[];
  readonly rowGroups: readonly RowSpan[];
  /** Spares the next opening of the file some work. */
  readonly outline?: readonly number[];
  /** In the leaf's own type. */
  groupStats?(group: number, leaf: LeafNode): Decoding<ColumnStats | undefined>;
  openGroup(group: number, arena: Arena): GroupSource;
}

/** How a leaf's values are decoded. Without `steps`, they go on as Parquet's values of that physical type do. */
export interface LeafForm {
  readonly type: PrimitiveType;
  readonly physical: PhysicalType;
  readonly width: number;
  readonly steps?: readonly Conversion[];
}

export function toSpans(counts: readonly number[]): { rows: number; rowGroups: RowSpan[] } {
  let total = 0;
  const rowGroups = counts.map((rows) => {
    checkLimit("the number of rows in a part of the file", rows, Number.MAX_SAFE_INTEGER - total);
    total += rows;
    return { rows, firstRow: total - rows };
  });
  return { rows: total, rowGroups };
}

export function optionalLevels(levels: Levels): Levels {
  checkLimit("the nesting of the schema", levels.definition, LIMITS.nestingDepth * 2);
  return { ...levels, definition: levels.definition + 1 };
}

/** Of the items of a list or map that stands at these levels. */
export function itemLevels(levels: Levels): Levels {
  const { definition } = optionalLevels(levels);
  return { slot: definition, repetition: levels.repetition + 1, definition };
}

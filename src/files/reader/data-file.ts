// What the engine asks of a data file, whichever of Parquet, ORC and Avro it is. A file is a sequence of groups of rows,
// and a group has a reader for each leaf, which gives levels and non-null values. What only some formats can offer, such
// as statistics and bloom filters, is optional, and only ever saves work: without it the same rows come out.
import { firstIndex } from "../../base/first-index.ts";
import { checkLimit } from "../../base/limits.ts";
import type { Scalar } from "../../base/scalar.ts";
import type { BatchBudget } from "../../columns/batch-budget.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import type { Conversion } from "../../columns/values.ts";
import type { ColumnStats } from "../../expr/prune.ts";
import type { ByteRange, Decoding } from "./decoding.ts";
import type { FileNode, LeafNode } from "./file-node.ts";
import type { Dictionary, LeafBatch } from "./leaf-batch.ts";

export interface RowSpan {
  readonly rows: number;
  /** The position of its first row in the file. */
  readonly firstRow: number;
}

/** The rows of a group from `firstRow` up to the next slice: a Parquet page, or an ORC stride. */
export interface Slice {
  readonly firstRow: number;
}

/** Statistics are always in the leaf's own type. */
export interface SliceStats extends Slice {
  readonly stats: ColumnStats | undefined;
}

export interface DataFile {
  readonly rows: number;
  readonly nodes: readonly FileNode[];
  readonly rowGroups: readonly RowSpan[];
  /** Spares the next opening of the file some work. */
  readonly outline?: readonly number[];
  /** If the leaf's values below `firstSafe` are in an older calendar, the step that brings them to today's. */
  rebaseOf?(leaf: LeafNode): { readonly firstSafe: bigint; readonly step: Conversion } | undefined;
  groupStats?(group: number, leaf: LeafNode): Decoding<ColumnStats | undefined>;
  openGroup(group: number, arena: Arena): GroupReader;
}

/** A Parquet row group, an ORC stripe, or a run of Avro blocks. All but `leaf` concern the leaves opened so far. */
export interface GroupReader {
  /** Each leaf is opened once, and all of them before any is read. */
  leaf(node: LeafNode): LeafReader;
  /** Loads the codecs that the leaves need, unless the file's opening has. */
  loadCodecs?(): Promise<void>;
  /** Makes it cheap to skip rows. `expect` is told what is about to be read, so that it can be fetched at once. */
  loadIndexes?(expect: (ranges: readonly ByteRange[]) => void): Decoding<void>;
  /** Where reading can start cheaply. No slices means anywhere, and nothing means that one reader should read it all. */
  entryPoints?(isLocal: boolean): Decoding<readonly Slice[] | undefined>;
  /** The bytes that reading these row ranges will ask for. */
  bytesFor(ranges: readonly number[]): Decoding<ByteRange[]>;
  /** The bytes of all its rows, if the footer tells. */
  storedBytes?(): ByteRange[];
  /** How many pages have been decoded since this was last called. */
  takePagesRead?(): number;
}

/** What reading rows adds to, and what each level costs the batch. Without `values`, only levels are decoded. */
export interface ReadTarget {
  readonly batch: LeafBatch;
  readonly budget: BatchBudget;
  readonly levelBytes: number;
  readonly values: boolean;
}

export interface LeafReader {
  /** How many levels the leaf has, and about how many bytes its strings or binaries, if the footer tells. */
  readonly size?: { readonly levels: number; readonly bytes: number };
  /** Appends `rows` rows of the group, from `first` on. Going forward is cheapest. */
  read(first: number, rows: number, target: ReadTarget): Decoding<void>;
  sliceStats?(): Decoding<readonly SliceStats[] | undefined>;
  /** False if a bloom filter proves that the leaf holds none of the values. */
  mayContain?(values: readonly Scalar[]): Decoding<boolean>;
  /** The dictionary, if every value of the leaf is known to be in it. */
  wholeDictionary?(): Decoding<Dictionary | null>;
  close(): void;
}

/** The index of the last slice that starts at or before `row`. */
export function sliceAt(slices: readonly Slice[], row: number): number {
  return firstIndex(slices.length - 1, (at) => slices[at + 1]!.firstRow > row);
}

/** Groups with these numbers of rows, one after another. */
export function toSpans(counts: readonly number[]): { rows: number; rowGroups: RowSpan[] } {
  let total = 0;
  const rowGroups = counts.map((rows) => {
    checkLimit("the number of rows in a part of the file", rows, Number.MAX_SAFE_INTEGER - total);
    total += rows;
    return { rows, firstRow: total - rows };
  });
  return { rows: total, rowGroups };
}

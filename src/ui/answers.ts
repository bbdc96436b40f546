// All that passes between the viewer's page and its server. Values of a table are always text, so no digit is lost.

import type { ColumnInfo, FieldRow, Finding, ScanReport } from "../api/index.ts";

export type Cell = string | null;

export interface Problem {
  readonly message: string;
  /** That of a `LakeError` or a `ViewerError`. */
  readonly code: string;
  /** Where in a filter or query the fault is. */
  readonly position?: number | undefined;
}

export interface Commit {
  readonly state: string;
  readonly time: string | null;
  readonly operation: string | null;
  readonly refs: readonly string[];
  readonly isAncestor: boolean;
}

export interface PartitionRow {
  readonly name: string;
  readonly files: number;
  readonly bytes: number;
  readonly liveRows: number;
  readonly deletedRows: number;
}

/** Rows that the server has open for the grid. */
export interface SheetHead {
  readonly sheet: string;
  readonly columns: readonly ColumnInfo[];
  /** How many rows to ask for at a time. `first` is the first such block. */
  readonly blockRows: number;
  readonly first: readonly (readonly Cell[])[];
}

/** A sheet whose rows were all worked out at once. */
export interface HeldHead extends SheetHead {
  readonly rows: number;
  /** Whether there are more rows than are held. */
  readonly isCut: boolean;
  readonly milliseconds: number;
}

export type Bar = readonly [label: string, value: number];

/** `pin` is the id of one opened state. All that is asked with it agrees, whatever is committed meanwhile. */
type Pinned = { readonly pin: string };
type OfSheet = { readonly sheet: string };
type OfQuery = { readonly pin?: string | undefined; readonly sql: string };

export interface Questions {
  lake: Record<string, never>;
  functions: Record<string, never>;
  namespace: { readonly name: string };
  table: { readonly table: string };
  state: Pinned & { readonly state: string };
  counts: Pinned & { readonly state: string };
  commit: Pinned;
  evolution: Pinned;
  layout: Pinned;
  check: Pinned & { readonly deep: string };
  profile: Pinned & { readonly column: string };
  rows: Pinned & { readonly where: string };
  changes: Pinned;
  query: OfQuery;
  plan: OfQuery & { readonly analyze: string };
  size: OfSheet;
  /** `only` lists columns by number, with commas. */
  block: OfSheet & { readonly offset: string; readonly count: string; readonly only?: string };
  cell: OfSheet & { readonly row: string; readonly column: string };
}

export interface Answers {
  lake: {
    readonly isCatalog: boolean;
    /** The state that the table was opened at, if one was chosen. */
    readonly start: string;
  };
  functions: readonly string[];
  /** Full names, each with its last level. */
  namespace: Readonly<Record<"namespaces" | "tables", readonly { readonly name: string; readonly label: string }[]>>;
  /** The table as it is now. */
  table: Pinned & {
    readonly name: string;
    /** As a query must spell it. */
    readonly sqlName: string;
    readonly location: string;
    readonly format: string;
    readonly state: string | null;
    /** The newest first. */
    readonly commits: readonly Commit[];
  };
  state: Pinned & {
    readonly facts: readonly (readonly [string, string])[];
    readonly files: number;
    readonly fields: readonly (FieldRow & { readonly hasProfile: boolean })[];
    readonly advice?: { readonly reason: string; readonly command: string } | undefined;
  };
  /** With `isNet`, rows that were only moved from one file to another count on both sides. */
  counts: { readonly added: number; readonly removed: number; readonly isNet: boolean } | { readonly unknown: string };
  /** What the commit's writer said of it. */
  commit: Readonly<Record<string, string>>;
  evolution: readonly { readonly state: string; readonly changes: readonly string[] }[];
  layout: {
    /** How many files are below each power of two, and not below the one before. */
    readonly sizes: readonly { readonly below: number; readonly files: number }[];
    /** The largest, and those with the most deleted rows. */
    readonly largest: readonly PartitionRow[];
    readonly mostDeleted: readonly PartitionRow[];
    readonly total: PartitionRow;
    readonly partitions: number;
  };
  check: {
    readonly findings: readonly Finding[];
    readonly more: number;
    readonly files: number;
    readonly soundState: string | null;
  };
  profile: {
    readonly facts: readonly (readonly [name: string, value: Cell])[];
    readonly commonest: readonly Bar[];
    readonly histogram: readonly Bar[];
  };
  /** `paths` spells the columns as `fields` does, and `omitted` names those whose types cannot be read. */
  rows: SheetHead & { readonly paths: readonly string[]; readonly omitted: readonly string[] };
  changes: HeldHead;
  query: HeldHead;
  plan: string;
  size: ScanReport;
  block: readonly (readonly Cell[])[];
  cell: { readonly text: Cell; readonly isCut: boolean };
}

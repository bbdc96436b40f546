// What the viewer's page asks its server. Longs are text.

import type { ColumnInfo, Finding, ScanReport } from "../api/index.ts";

export interface Commit {
  readonly state: string;
  readonly time: string | null;
  readonly operation: string | null;
  readonly refs: readonly string[];
  readonly isAncestor: boolean;
  readonly summary: Readonly<Record<string, string>>;
}

export interface FieldRow {
  readonly column: string;
  readonly type: string;
  readonly nullable: boolean;
  readonly id: number | null;
  readonly doc: string | null;
}

export interface PartitionRow {
  readonly name: string;
  readonly files: number;
  readonly bytes: number;
  readonly liveRows: number;
  readonly deletedRows: number;
}

export interface Answers {
  overview: {
    readonly location: string;
    readonly format: string;
    readonly state: string | null;
    readonly facts: readonly (readonly [string, string])[];
    readonly advice: string | undefined;
    readonly fields: readonly FieldRow[];
  };
  history: readonly Commit[];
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
  rows: {
    readonly columns: readonly ColumnInfo[];
    readonly rows: readonly (readonly (string | null)[])[];
    readonly isLast: boolean;
  };
  pruning: ScanReport;
}

export interface Question {
  /** A snapshot or version. By default, the state that the table was opened in. */
  readonly state?: string | undefined;
  readonly where?: string | undefined;
  readonly offset?: string | undefined;
  readonly deep?: string | undefined;
}

import type { DataLayout, Field, Operation, Proposal, TableWriter, Transaction } from "../../api/extension.ts";
import type { SinkRecord } from "../model/record.ts";
import type { Schema } from "../model/schema.ts";
import type { Stored } from "./row-converter.ts";

/** A table's columns at one time, and how records become its rows. */
export interface TableShape {
  readonly fields: readonly Field[];
  readonly identifierKeys: readonly number[];
  readonly layout: DataLayout;
  /** Moves numbers that their columns cannot hold to fields beside them. Absent if the table does not evolve. */
  readonly withSpares: ((record: SinkRecord) => SinkRecord) | undefined;
  /** Throws for a schema whose records are all bad. */
  rowStore(schema: Schema): (values: never) => Stored[];
}

/** What a table has been given since its last commit. */
export interface PendingRows {
  readonly operation: Operation;
  /** About how much memory they take. */
  readonly bytes: number;
  /** The topic whose truncate is among them. */
  readonly truncatedBy?: string | undefined;
  /** Tells whether the record has any effect. Throws, and keeps nothing, if it is bad. */
  add(record: SinkRecord): boolean;
  /** Called after a run of records. It may write files, and waits while they lag behind. */
  settle(transaction: Transaction): Promise<void>;
  /** Rows from now on have this shape, which extends the last. */
  reshape(shape: TableShape, transaction: Transaction): Promise<void>;
  /** Called again for each state that the commit is tried on. */
  propose(transaction: Transaction, writer: TableWriter): Promise<Omit<Proposal, "writer">>;
  /** Always called last. */
  close(): Promise<void>;
}

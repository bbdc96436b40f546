// A record between its source and its target. Decoders and transforms give these, and know nothing of any target.
import { showValue } from "../../api/extension.ts";
import { LakeError, type LakeErrorCode, type LakeErrorOptions } from "../../api/index.ts";
import type { Datum, Schema } from "./schema.ts";

export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

export interface Position extends TopicPartition {
  /** The next offset to read: everything below it is dealt with. */
  readonly offset: number;
}

export interface NotedPosition extends Position {
  /** One line of up to 3,000 bytes, which the group keeps with the offset until its next commit. */
  readonly note?: string | undefined;
}

export interface Header {
  readonly name: string;
  readonly value: Uint8Array | null;
}

/** A record as the source holds it. It keeps its whole fetch in memory. */
export interface Message extends TopicPartition {
  readonly offset: number;
  /** In milliseconds since 1970, or -1. */
  readonly timestamp: number;
  readonly key: Uint8Array | null;
  readonly value: Uint8Array | null;
  readonly headers: readonly Header[];
}

/**
 * What a change event does to its row. Debezium's snapshot reads are inserts. A `tombstone` is a delete that Connect
 * would pass on with no value: here it keeps its row, to be routed and found by.
 */
export type Change = "insert" | "update" | "delete" | "tombstone" | "truncate";

/** A decoded record. Transforms change it in place. */
export interface SinkRecord {
  readonly message: Message;
  /** What the target routes by. Offsets belong to the message's topic. */
  topic: string;
  keySchema: Schema;
  key: Datum;
  valueSchema: Schema;
  /** Null for a tombstone. */
  value: Datum;
  /** Set by the transforms that unwrap Debezium's envelope. A truncate's value has no columns of the row. */
  change: Change | undefined;
  /** Set for an update that has only the changed fields, and so cannot replace its row. */
  isPartial?: boolean;
  /** Set once a transform has changed the message's. */
  headers?: readonly Header[];
}

/** The records of one partition, in order. It may have none, if all were filtered, bad or aborted. */
export interface RecordBatch extends TopicPartition {
  readonly records: readonly SinkRecord[];
  /** Where the next batch of this partition starts. */
  readonly nextOffset: number;
  /** The size of the messages, decompressed. */
  readonly bytes: number;
}

/** Whether it is a row for a table that takes every record as one. */
export function isRow({ value, change }: SinkRecord): boolean {
  return value !== null && change !== "tombstone" && change !== "truncate";
}

/** A fault of one record, which `errors.tolerance=all` passes over. `reason` is logged, so it holds no value. */
export function badRecord(reason: string): LakeError {
  return new LakeError("invalid-input", reason);
}

/** An error that knows a record's values. They go into a dead letter, which has the record anyway, and nowhere else. */
export class ValueError extends LakeError {
  readonly #detail: string;

  constructor(code: LakeErrorCode, reason: string, detail: string, options?: LakeErrorOptions) {
    super(code, reason, options);
    this.#detail = detail;
  }

  withValues(): string {
    return `${this.message}: ${this.#detail}`;
  }
}

/** As `badRecord`, for a fault in this value. */
export function badValue(reason: string, value: unknown): LakeError {
  return new ValueError("invalid-input", reason, showValue(value));
}

/** Topic names hold no colon. */
export function partitionKey({ topic, partition }: TopicPartition): string {
  return `${topic}:${partition}`;
}

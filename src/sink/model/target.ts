import { LakeError, type Storage } from "../../api/index.ts";
import type { Config } from "../config/config.ts";
import type { Transform } from "../transform/transform.ts";
import type { Message, NotedPosition, Position, RecordBatch, TopicPartition } from "./record.ts";

export type LogFields = Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;

export interface Logger {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

export interface AssignedPartition extends TopicPartition {
  /** Changes when a topic is deleted and made again. Brokers before 2.8 have none. */
  readonly topicId: string | undefined;
  /** What the consumer group last committed, which is never ahead of what `flush` returned. */
  readonly groupOffset: number | undefined;
  /** What `commitNotes` left with that offset. */
  readonly groupNote?: string | undefined;
  /** The offsets that the log holds now: from the first, up to but without the last. */
  readonly logStart: number;
  readonly logEnd: number;
  /** What `latest` means: before `logEnd` while a transaction is open, whose records may yet be committed. */
  readonly readableEnd: number;
}

/** What a target counts, by table. */
export type TargetCounter =
  "rows_written" | "rows_deleted" | "columns_added" | "values_dropped" | "records_skipped" | "keys_read";

export interface TargetContext {
  /** The connector's name. */
  readonly name: string;
  /** False when a file stands in for Kafka: offsets are line numbers then, and must not be read, stored or tokens. */
  readonly tracksOffsets: boolean;
  /** No table may be given more columns than this, nested ones included. A record that needs more is bad. */
  readonly maxColumns: number;
  /** About how much the target may hold in memory between flushes. */
  readonly bufferBytes: number;
  readonly storage: Storage | undefined;
  readonly log: Logger;
  /** Whether the transforms give changes to rows, and whether a record's content may choose its topic. */
  readonly unwrapsChanges: boolean;
  readonly reroutes: boolean;
  /** What the transforms make of a topic, if that is certain before a record is seen. */
  routeOf(topic: string): string | undefined;
  /** All that the sink reads, and not only this process's share. */
  topics(): readonly string[];
  /** Whether other processes have some of the partitions. */
  isShared(): boolean;
  /** Whether a stop or a rebalance is waiting for the target. */
  isInterrupted(): boolean;
  /** Commits offsets below which all is stored. Throws `outdated` if this process has lost its partitions. */
  commitNotes(positions: readonly NotedPosition[]): Promise<void>;
  count(counter: TargetCounter, table: string, amount: number): void;
  /** Hands back one bad record. Throws unless errors are tolerated: let that pass. */
  reject(message: Message, cause: unknown): void;
  /**
   * Resolves once all that was rejected is in the dead-letter topic. It has when `flush` is called; a target that
   * rejects later, or stores offsets at another time, awaits this before it stores them.
   */
  rejectionsSent(): Promise<void>;
  /** Runs `action` again, with pauses, while it throws a retryable `LakeError` and the retry timeout lasts. */
  retry<T>(what: string, action: () => Promise<T>): Promise<T>;
}

/**
 * Where records land. No two calls overlap.
 *
 * A target that finds that another owner has moved its offsets throws `outdated`. After that,
 * `commit-unknown` or any other retryable error, the sink calls `assign` and reads again from where it says, just as
 * after a crash. Any other error stops the sink.
 */
export interface Target {
  /** The longest that a record waits for `flush`. It is read afresh at each poll. */
  readonly flushIntervalMs: number;
  /** Keys are decoded only if the target or a transform wants them. */
  readonly readsKeys: boolean;
  /** They run after the config's own. */
  readonly transforms: readonly Transform[];
  /** Connects, and refuses what cannot work, changing nothing. */
  check(): Promise<void>;
  /**
   * Drops all that is not flushed, and takes over exactly these partitions. Gives the offset to read each from, or
   * `undefined` for the group's offset and then `auto.offset.reset`. The sink stops if one lies outside the log.
   */
  assign(partitions: readonly AssignedPartition[]): Promise<readonly (number | undefined)[]>;
  /** Takes the batches, and tells whether it is time to flush. Nothing more is decoded until it resolves. */
  write(batches: readonly RecordBatch[]): Promise<boolean>;
  /**
   * Makes what was written durable, and gives the positions that the group may commit. A target may keep back the
   * start of a range that it must send whole.
   */
  flush(): Promise<readonly Position[]>;
  /** For `--offsets`: what is stored for each partition, changing nothing. */
  storedOffsets(partitions: readonly AssignedPartition[]): Promise<readonly (number | undefined)[]>;
  /** For `--start-from`: replaces what is stored, whatever it is. The sink then commits the same to the group. */
  resetOffsets(positions: readonly (AssignedPartition & Position)[]): Promise<void>;
  /** Drops all that is not flushed. */
  close(): Promise<void>;
}

/** Reads every key that the target knows before it returns, and does no I/O: unread keys are reported next. */
export type CreateTarget = (config: Config, context: TargetContext) => Target;

/** What is held in memory was made from a state that has moved on, so it must be read again. */
export function outdated(reason: string): LakeError {
  return new LakeError("conflict", reason, { retryable: true });
}

/** Going on could lose or repeat records, and only a person can say which is worse. */
export function unsafeToResume(reason: string): LakeError {
  return new LakeError("conflict", `${reason}; see where the sink stands with --offsets, and choose with --start-from`);
}

import type { Message, NotedPosition, Position, TopicPartition } from "./record.ts";
import type { AssignedPartition } from "./target.ts";

/** Messages of one partition, in order. It may have none, if a transaction's markers or aborted records fill it. */
export interface MessageBatch extends TopicPartition {
  readonly messages: readonly Message[];
  /** Where the next batch of this partition starts. */
  readonly nextOffset: number;
  /** The size of the messages, decompressed. */
  readonly bytes: number;
}

export interface DeadLetter {
  readonly message: Message;
  readonly stage: string;
  readonly cause: string;
}

/** Where messages come from. All that the sink knows of Kafka's client is behind this. */
export interface Source {
  /** Whether it can go back to an offset, and so whether offsets are worth storing. */
  readonly isReplayable: boolean;
  /** The topics that it reads, as last seen. */
  readonly topics: readonly string[];
  /** Whether other processes have some of the partitions. */
  readonly isShared: boolean;
  /** Whether the partitions are being shared out again, so that it is time to flush and `join`. */
  readonly isRevoked: boolean;
  /** Whether all that it held at the last look has been polled. */
  readonly isDrained: boolean;
  /** Every partition of its topics, without joining the group. */
  describe(): Promise<AssignedPartition[]>;
  /** By `partitionKey`, the first offset at or after a time, or -1. */
  offsetsAt(partitions: readonly TopicPartition[], time: number): Promise<Map<string, number>>;
  /** Joins the group if need be, and gives this process's share. */
  join(): Promise<AssignedPartition[]>;
  /** Reads exactly these partitions from here on. */
  seek(positions: readonly Position[]): void;
  /** A few megabytes at most. Gives nothing if nothing came within `waitMs`. */
  poll(waitMs: number): Promise<MessageBatch[]>;
  /** By partition, how many offsets have not been polled yet. */
  lag(): Position[];
  /** Gives false, and commits nothing, if the partitions have been shared out again. */
  commit(positions: readonly NotedPosition[]): Promise<boolean>;
  /** Sets the group's offsets from outside it, after `prepare`. Refuses while the group has members. */
  reset(positions: readonly (AssignedPartition & Position)[], prepare: () => Promise<void>): Promise<void>;
  /** Resolves once they are durable. */
  sendDeadLetters(letters: readonly DeadLetter[]): Promise<void>;
  /** Makes a `join` or `poll` that is waiting return or fail. */
  interrupt(): void;
  close(): Promise<void>;
}

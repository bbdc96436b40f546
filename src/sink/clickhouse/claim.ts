// Before a partition's records are inserted, their range of offsets is stored. Whoever finds a range that is not done
// sends exactly that range again under the same token, and the table drops it if it has it.
import type { TopicPartition } from "../model/record.ts";
import type { AssignedPartition } from "../model/target.ts";
import type { WindowMarks } from "./deduplication.ts";

export interface Claim extends WindowMarks {
  /** Each write raises it by one, and of two writes with one version only the first counts. That is the fence. */
  readonly version: number;
  /** Both are `NOWHERE` in a claim that only sets another connector's row aside. */
  readonly from: number;
  /** The offset after the last. */
  readonly to: number;
  readonly isDone: boolean;
  readonly topicId?: string | undefined;
  /** The version at which the offsets were last set by hand. It is part of the token, which would otherwise repeat. */
  readonly resetAt?: number | undefined;
  /** In the group, where a reset leaves no trace, this makes the token unique. */
  readonly nonce?: string | undefined;
  /** A table that cannot deduplicate, and may have the range. */
  readonly doubtedIn?: string | undefined;
}

export interface ClaimWrite {
  readonly partition: TopicPartition;
  readonly claim: Claim;
}

/** Of a claim that was taken over from ClickHouse's connector. */
export const CONNECTOR_VERSION = 0;
export const NOWHERE = -1;

/** Where each partition's newest claim is kept. */
export interface ClaimStore {
  create(): Promise<void>;
  read(partitions: readonly AssignedPartition[]): Promise<(Claim | undefined)[]>;
  /** Throws `outdated` if another process has the partition. */
  claim(writes: readonly ClaimWrite[]): Promise<void>;
  /** Throws `outdated` unless each still holds. */
  verify(writes: readonly ClaimWrite[]): Promise<void>;
  finish(writes: readonly ClaimWrite[]): Promise<void>;
  tokenOf(write: ClaimWrite): string;
}

/** Where reading goes on. */
export function resumeAt(claim: Claim | undefined): number | undefined {
  return !claim || claim.to === NOWHERE ? undefined : claim.isDone ? claim.to : claim.from;
}

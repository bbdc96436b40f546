// By default a claim is a note on the consumer group's offset, which is the start of its range. That needs no table and
// no rights in ClickHouse. The broker refuses a stale member's note, and the commit after the insert removes it.
import { encodeUtf8 } from "../../api/extension.ts";
import { partitionKey } from "../model/record.ts";
import type { AssignedPartition, TargetContext } from "../model/target.ts";
import type { Claim, ClaimStore, ClaimWrite } from "./claim.ts";

const MOST_NOTE_BYTES = 3000;

/** A range for very many tables has no room for all their counts. */
function noteOf({ to, nonce, time, blocks = [], doubtedIn }: Claim): string {
  for (let count = blocks.length; ; count >>= 1) {
    const note = JSON.stringify({ to, nonce, time, blocks: blocks.slice(0, count), doubtedIn });
    if (count === 0 || encodeUtf8(note).length <= MOST_NOTE_BYTES) return note;
  }
}

export class GroupClaims implements ClaimStore {
  readonly #context: TargetContext;

  constructor(context: TargetContext) {
    this.#context = context;
  }

  async create(): Promise<void> {}

  async read(partitions: readonly AssignedPartition[]): Promise<(Claim | undefined)[]> {
    return partitions.map(({ groupOffset, groupNote }) =>
      groupNote ? { ...JSON.parse(groupNote), version: 1, from: groupOffset, isDone: false } : undefined,
    );
  }

  async claim(writes: readonly ClaimWrite[]): Promise<void> {
    if (writes.length === 0) return;
    // The offset may pass records that were bad.
    await this.#context.rejectionsSent();
    await this.#context.commitNotes(
      writes.map(({ partition, claim }) => ({ ...partition, offset: claim.from, note: noteOf(claim) })),
    );
  }

  verify(writes: readonly ClaimWrite[]): Promise<void> {
    return this.claim(writes);
  }

  async finish(): Promise<void> {}

  tokenOf({ partition, claim }: ClaimWrite): string {
    return `${claim.nonce}/${partitionKey(partition)}-${claim.from}-${claim.to - 1}`;
  }
}

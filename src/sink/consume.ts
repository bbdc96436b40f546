// The sink's loop: take a share, read it from where the target says, flush, and commit.

import { messageOf } from "../api/extension.ts";
import { LakeError } from "../api/index.ts";
import type { Metrics } from "./metrics.ts";
import { type Position, partitionKey, type RecordBatch } from "./model/record.ts";
import type { Source } from "./model/source.ts";
import { type AssignedPartition, type Target, type TargetContext, unsafeToResume } from "./model/target.ts";
import { decodeBatch, type Pipeline } from "./pipeline.ts";
import type { Progress } from "./progress.ts";
import type { Retrier } from "./retrier.ts";

export interface Parts {
  readonly source: Source;
  readonly target: Target;
  readonly pipeline: Pipeline;
  readonly context: TargetContext;
  readonly metrics: Metrics;
  readonly retrier: Retrier;
  readonly progress: Progress;
  /** Kafka's `auto.offset.reset`. */
  readonly offsetReset: "earliest" | "latest" | "none";
  readonly stopping: AbortSignal;
}

/** The longest that a stop or a rebalance goes unnoticed. */
const POLL_MS = 100;

function startOf(assigned: AssignedPartition, stored: number | undefined, { offsetReset }: Parts): number {
  const { topic, partition, groupOffset, logStart, logEnd } = assigned;
  const known = stored ?? groupOffset;
  if (known !== undefined && known >= logStart && known <= logEnd) return known;
  const place = `partition ${partition} of ${topic}`;
  // `auto.offset.reset` would skip or repeat records here, so it applies only to a partition that was never read.
  if (known !== undefined)
    throw unsafeToResume(`${place} should be read from offset ${known}, but it now runs from ${logStart} to ${logEnd}`);
  if (offsetReset === "none") throw unsafeToResume(`${place} has no offset`);
  return offsetReset === "earliest" ? logStart : assigned.readableEnd;
}

/** One assignment, from its start to its last flush. */
class Session {
  readonly #parts: Parts;
  readonly #committed = new Map<string, number | undefined>();
  /** When the oldest record that is not flushed came. */
  #waitingSince: number | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async start(assigned: readonly AssignedPartition[]): Promise<void> {
    const { source, target, context, pipeline } = this.#parts;
    pipeline.doubts.clear();
    const stored = await target.assign(assigned);
    // The last owner may have stored more since the partitions' ends were looked up.
    const isAhead = assigned.some(({ logEnd }, at) => (stored[at] ?? 0) > logEnd);
    const newer = new Map((isAhead ? await source.describe() : []).map((share) => [partitionKey(share), share]));
    const starts = assigned.map((share, at) => ({
      topic: share.topic,
      partition: share.partition,
      offset: startOf(newer.get(partitionKey(share)) ?? share, stored[at], this.#parts),
    }));
    for (const share of assigned) this.#committed.set(partitionKey(share), share.groupOffset);
    // Otherwise `latest` would mean a later place after a crash.
    await this.#commit(starts.filter((_, at) => assigned[at]!.groupOffset === undefined));
    source.seek(starts);
    if (source.isReplayable)
      context.log.info("assigned", { partitions: starts.map((start) => `${partitionKey(start)}@${start.offset}`) });
  }

  async #commit(positions: readonly Position[]): Promise<void> {
    const moved = positions.filter((position) => this.#committed.get(partitionKey(position)) !== position.offset);
    if (moved.length > 0) await this.#parts.context.retry("committing offsets", () => this.#parts.source.commit(moved));
    for (const position of moved) this.#committed.set(partitionKey(position), position.offset);
  }

  /** Tells whether it flushed, or found nothing to do. */
  async step(): Promise<boolean> {
    const { source, target, pipeline, context, metrics, progress } = this.#parts;
    const due = (this.#waitingSince ?? Infinity) + target.flushIntervalMs;
    const decoded: RecordBatch[] = [];
    for (const batch of await source.poll(Math.max(0, Math.min(POLL_MS, due - Date.now())))) {
      metrics.count("records_read", batch.topic, batch.messages.length);
      decoded.push(await decodeBatch(pipeline, batch));
    }
    const batches = pipeline.doubts.release(decoded);
    if (batches.length > 0) this.#waitingSince ??= Date.now();
    const isFull = batches.length > 0 && (await target.write(batches));
    await context.rejectionsSent();
    if (batches.length > 0 || (source.isDrained && !pipeline.doubts.isHolding)) progress.note();
    if (!isFull && Date.now() < due) return this.#waitingSince === undefined && source.isDrained;
    await this.flush();
    return true;
  }

  async flush(): Promise<void> {
    const { target, context, metrics } = this.#parts;
    if (this.#waitingSince === undefined) return;
    const stopTimer = metrics.flushSeconds.startTimer();
    const positions = await target.flush();
    await context.rejectionsSent();
    context.log.debug("flushed", { seconds: stopTimer() });
    this.#waitingSince = undefined;
    await this.#commit(positions);
  }
}

export async function consume(parts: Parts, untilIdle: boolean): Promise<void> {
  const { source, retrier, metrics, stopping } = parts;
  let cause = "start";
  const sessions = async (recovered: () => void): Promise<void> => {
    const isDone = (): boolean => stopping.aborted || (untilIdle && source.isDrained);
    for (; !stopping.aborted; cause = "rebalance") {
      const assigned = await source.join().catch((error) => (stopping.aborted ? undefined : Promise.reject(error)));
      if (!assigned) return;
      if (cause === "start") parts.progress.note();
      const session = new Session(parts);
      metrics.count("assignments", cause);
      await session.start(assigned);
      while (!isDone() && !source.isRevoked) if (await session.step()) recovered();
      await session.flush();
      if (!isDone() || source.isRevoked) continue;
      if (!stopping.aborted) parts.pipeline.doubts.refuseHeld();
      return;
    }
  };
  // What is not flushed is dropped and read again, just as after a crash.
  await retrier.run(
    "reading from the stored offsets",
    (recovered) =>
      sessions(recovered).catch((error) => {
        cause = "fault";
        if (!(error instanceof LakeError) || (!error.retryable && error.code !== "commit-unknown")) throw error;
        throw new LakeError(error.code, messageOf(error), { cause: error, retryable: source.isReplayable });
      }),
    { startsAfresh: true },
  );
}

import { checkOptionNames, invalidArgument, onAbort } from "../api/extension.ts";
import { LakeError } from "../api/index.ts";
import { consume, type Parts } from "./consume.ts";
import { partitionKey } from "./model/record.ts";
import type { PartitionOffsets, Sink, SinkTotals } from "./sink.ts";
import { positionsAt } from "./start-from.ts";

export class RunningSink implements Sink {
  readonly unsupportedKeys: readonly string[];
  readonly #parts: Parts;
  readonly #stop: AbortController;
  #running: Promise<unknown> | undefined;

  constructor(parts: Parts, stop: AbortController, unsupportedKeys: readonly string[]) {
    this.#parts = parts;
    this.#stop = stop;
    this.unsupportedKeys = unsupportedKeys;
  }

  #starting<T>(what: string, action: () => Promise<T>): Promise<T> {
    return this.#parts.retrier.run(what, action, { isStart: true });
  }

  async check(): Promise<void> {
    const { source, target, pipeline } = this.#parts;
    await this.#starting("connecting", async () => {
      await source.describe();
      for (const converter of [pipeline.keys, pipeline.values]) await converter?.check();
      await target.check();
    });
  }

  async offsets(): Promise<PartitionOffsets[]> {
    const partitions = await this.#starting("connecting", () => this.#parts.source.describe());
    const stored = await this.#parts.target.storedOffsets(partitions);
    return partitions.map(({ topic, partition, groupOffset, logStart, logEnd }, at) => ({
      topic,
      partition,
      storedOffset: stored[at],
      groupOffset,
      logStart,
      logEnd,
    }));
  }

  async startFrom(place: string): Promise<void> {
    const { source, target, context } = this.#parts;
    if (!source.isReplayable) throw invalidArgument("an input has no offsets to set");
    const partitions = await this.#starting("connecting", () => source.describe());
    const positions = await positionsAt(place, partitions, source);
    await source.reset(positions, () => target.resetOffsets(positions));
    context.log.info("the offsets were set", {
      partitions: positions.map((position) => `${partitionKey(position)}@${position.offset}`),
    });
  }

  async run(options: Parameters<Sink["run"]>[0] = {}): Promise<SinkTotals> {
    checkOptionNames(options, ["untilIdle", "signal"]);
    if (this.#running || this.#stop.signal.aborted)
      throw new LakeError("closed", "a sink runs only once; make another");
    const { signal, untilIdle = false } = options;
    if (signal?.aborted) this.#stop.abort();
    const stopListening = signal && onAbort(signal, () => this.#stop.abort());
    this.#running = this.#run(untilIdle).finally(() => {
      stopListening?.();
      return this.#release();
    });
    await this.#running;
    const { totals } = this.#parts.metrics;
    const result = {
      recordsRead: totals.records_read,
      recordsRejected: totals.records_rejected,
      rowsWritten: totals.rows_written,
      rowsDeleted: totals.rows_deleted,
      columnsAdded: totals.columns_added,
      valuesDropped: totals.values_dropped,
    };
    this.#parts.context.log.info("stopped", result);
    return result;
  }

  async #run(untilIdle: boolean): Promise<void> {
    const { source, metrics, retrier, progress, context, stopping } = this.#parts;
    await this.check();
    progress.expectJoin();
    const trouble = () => ({ retrying: retrier.trouble, stalledSeconds: progress.stalledSeconds });
    const stopServing = source.isReplayable ? await metrics.serve(context.log, trouble) : undefined;
    onAbort(stopping, () => source.interrupt());
    try {
      await consume(this.#parts, untilIdle || !source.isReplayable);
    } finally {
      stopServing?.();
    }
  }

  async #release(): Promise<void> {
    this.#stop.abort();
    await Promise.all([this.#parts.source.close(), this.#parts.target.close()]);
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await (this.#running?.catch(() => {}) ?? this.#release());
  }
}

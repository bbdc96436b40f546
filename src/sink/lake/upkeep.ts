import { messageOf, type OpenTable } from "../../api/extension.ts";
import type { WriteResult } from "../../api/index.ts";
import { leaseName, withLease } from "./compaction-lease.ts";
import { type Lake, newestWriter } from "./lake-table.ts";
import type { TableSettings } from "./settings.ts";
import { SinkMarks } from "./sink-marks.ts";

/** After a lease, the processes that waited need time to see that it is over, and to commit. */
const REST_MS = 3000;

/** Compacts and expires on a schedule, beside the sink's own commits. A failure is logged, and costs only that round. */
export class Upkeep {
  /** An upsert that commits meanwhile makes the compaction start again. */
  isCompactingKeyed = false;
  readonly #lake: Lake;
  readonly #stop = new AbortController();
  readonly #lastAt = { compact: Date.now(), expire: Date.now() };
  #restUntil = 0;
  #running: Promise<void> | undefined;

  constructor(lake: Lake) {
    this.#lake = lake;
  }

  /** Starts what is due, unless the last round is still running. */
  offer(tables: readonly TableSettings[]): void {
    const { compactMs, expireMs } = this.#lake.settings.upkeep;
    const intervals = { compact: compactMs, expire: expireMs };
    const due = (["compact", "expire"] as const).filter(
      (job) => intervals[job] > 0 && Date.now() - this.#lastAt[job] >= intervals[job],
    );
    if (this.#running || due.length === 0 || Date.now() < this.#restUntil) return;
    this.#running = this.#run(tables, due).finally(() => {
      for (const job of due) this.#lastAt[job] = Date.now();
      this.#running = undefined;
      this.isCompactingKeyed = false;
    });
  }

  async #compact(handle: OpenTable, own: TableSettings): Promise<WriteResult | undefined> {
    const { warehouse, context } = this.#lake;
    const options = { signal: this.#stop.signal, memory: Math.max(context.bufferBytes, 2 ** 24) };
    const hasRivals =
      own.isKeyed && (context.isShared() || new SinkMarks(await newestWriter(handle), own, context).hasOtherUpserters);
    if (!hasRivals) return handle.compact(options);
    if ((await handle.compact({ ...options, dryRun: true })).filesRemoved === 0) return undefined;
    const other = await warehouse.open(own.name, own.branch);
    if (!other) return undefined;
    return withLease(other, leaseName(context.name, own.branch), () => handle.compact(options)).finally(() => {
      this.#restUntil = Date.now() + REST_MS;
      return other.close();
    });
  }

  async #run(tables: readonly TableSettings[], jobs: readonly ("compact" | "expire")[]): Promise<void> {
    const { warehouse, settings, context } = this.#lake;
    const [{ signal }, { olderThan, keepLast }] = [this.#stop, settings.upkeep];
    for (const own of tables) {
      const { name: table, branch, isKeyed } = own;
      for (const job of jobs) {
        this.isCompactingKeyed = isKeyed && job === "compact";
        try {
          const handle = signal.aborted ? undefined : await warehouse.open(table, job === "compact" ? branch : "main");
          if (!handle) continue;
          const result = await (job === "compact"
            ? this.#compact(handle, own)
            : handle.expire({ signal, olderThan, keepLast })
          ).finally(() => handle.close());
          if (result && "states" in result) context.log.info("a table was expired", { table, states: result.states });
          else if (result?.committed)
            context.log.info("a table was compacted", {
              table,
              filesRemoved: result.filesRemoved,
              filesAdded: result.filesAdded,
            });
        } catch (error) {
          if (!signal.aborted) context.log.warn(`${job} failed`, { table, cause: messageOf(error) });
        }
      }
    }
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await this.#running;
  }
}

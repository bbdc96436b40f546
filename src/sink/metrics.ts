import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { messageOf, type Page, type PageRequest, servePages } from "../api/extension.ts";
import { LakeError } from "../api/index.ts";
import type { Config } from "./config/config.ts";
import type { Position } from "./model/record.ts";
import type { Logger } from "./model/target.ts";

/** Each with its help and its one label. */
const COUNTERS = {
  records_read: ["Records read, replays included", "topic"],
  records_rejected: ["Bad records that were passed over", "topic"],
  records_skipped: ["Tombstones, truncates and records with no table, where they have no effect", "table"],
  rows_written: ["Rows inserted or replaced", "table"],
  rows_deleted: ["Rows deleted by key", "table"],
  columns_added: ["Columns added to tables", "table"],
  values_dropped: ["Values that had no column", "table"],
  keys_read: ["Keys read from data files, to find the rows that upserts replace", "table"],
  retries: ["Attempts after a passing fault", "action"],
  assignments: ["Times that reading started again from stored offsets", "cause"],
} as const;
const DEFAULT_PORT = 9464;
/** Records may name their tables, and must not be able to fill the memory with series. */
const MOST_LABELS = 10_000;

export type CounterName = keyof typeof COUNTERS;

interface Trouble {
  /** What is being retried. */
  readonly retrying: string | undefined;
  readonly stalledSeconds: number | undefined;
}

export class Metrics {
  /** Over all labels. */
  readonly totals = Object.fromEntries(Object.keys(COUNTERS).map((name) => [name, 0])) as Record<CounterName, number>;
  readonly flushSeconds: Histogram;
  readonly #registry = new Registry();
  readonly #counters = new Map<string, Counter>();
  readonly #labels = new Set<string>();
  readonly #host: string;
  readonly #port: number;
  readonly #isPortGiven: boolean;

  constructor(config: Config, name: string, lag: () => readonly Position[]) {
    const registers = [this.#registry];
    this.#host = config.string("lakekit.http.host", "127.0.0.1");
    this.#port = config.integer("lakekit.http.port", DEFAULT_PORT, 0, 65_535);
    this.#isPortGiven = config.string("lakekit.http.port") !== undefined;
    this.#registry.setDefaultLabels({ sink: name });
    for (const [key, [help, label]] of Object.entries(COUNTERS))
      this.#counters.set(key, new Counter({ name: `lakekit_sink_${key}_total`, help, labelNames: [label], registers }));
    this.flushSeconds = new Histogram({
      name: "lakekit_sink_flush_seconds",
      help: "The time that flushes take",
      buckets: [0.1, 0.5, 2, 10, 60],
      registers,
    });
    new Gauge({
      name: "lakekit_sink_lag",
      help: "Offsets that have not been read yet",
      labelNames: ["topic", "partition"],
      registers,
      collect() {
        this.reset();
        for (const { topic, partition, offset } of lag()) this.set({ topic, partition }, offset);
      },
    });
  }

  count(name: CounterName, label: string, amount = 1): void {
    this.totals[name] += amount;
    if (this.#labels.size < MOST_LABELS) this.#labels.add(label);
    this.#counters
      .get(name)!
      .labels(this.#labels.has(label) ? label : "(others)")
      .inc(amount);
  }

  /** Serves `/metrics` and `/health`, and gives the function that stops. Any trouble makes the sink unhealthy. */
  async serve(log: Logger, trouble: () => Trouble): Promise<() => void> {
    const page = async ({ path }: PageRequest): Promise<Page> => {
      if (path === "/metrics")
        return { status: 200, type: this.#registry.contentType, body: await this.#registry.metrics() };
      if (path !== "/health") return { status: 404, type: "text/plain", body: "There are /metrics and /health.\n" };
      const found = trouble();
      const healthy = Object.values(found).every((value) => value === undefined);
      return {
        status: healthy ? 200 : 503,
        type: "application/json",
        body: JSON.stringify({ healthy, ...found }),
      };
    };
    try {
      if (this.#port !== 0) return (await servePages(this.#host, this.#port, page)).close;
    } catch (error) {
      const reason = `metrics cannot be served (${messageOf(error)}); choose another lakekit.http.port`;
      if (this.#isPortGiven) throw new LakeError("io", reason);
      log.warn(reason);
    }
    return () => {};
  }
}

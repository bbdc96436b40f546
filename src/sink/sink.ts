import type { Storage } from "../api/index.ts";
import type { SinkConfig } from "./config/read-config.ts";
import type { RecordFunction } from "./transform/user-function.ts";

/** One line of a sink's log. It never holds a record's values or a secret. */
export interface LogEntry {
  readonly time: string;
  readonly level: "debug" | "info" | "warn" | "error";
  /** The connector's name. */
  readonly sink: string;
  readonly message: string;
  readonly [detail: string]: unknown;
}

/** What a sink takes from the program that runs it, beside its config. */
export interface SinkOptions {
  /** A Connect worker's keys, for the brokers and converters that the connector does not name. */
  worker?: SinkConfig | undefined;
  /** JSON Lines in place of Kafka: a file's path, or its bytes. No offsets are read or stored. */
  input?: string | AsyncIterable<Uint8Array> | undefined;
  /** Runs after the config's transforms. It must give the same result when a record is read again. */
  transform?: RecordFunction | undefined;
  /** A store of your own for Iceberg and Delta tables, in place of the one that their locations name. */
  storage?: Storage | undefined;
  /** Gets each line of the log. */
  onLog?: ((entry: LogEntry) => void) | undefined;
}

/** How far a sink has come in one partition of a topic. */
export interface PartitionOffsets {
  readonly topic: string;
  readonly partition: number;
  /** The next offset to read, as the target has it. With several tables, the least. */
  readonly storedOffset: number | undefined;
  readonly groupOffset: number | undefined;
  readonly logStart: number;
  readonly logEnd: number;
}

/** Of one run. Records that were read again after a fault count again; rows do not. */
export interface SinkTotals {
  readonly recordsRead: number;
  readonly recordsRejected: number;
  readonly rowsWritten: number;
  readonly rowsDeleted: number;
  readonly columnsAdded: number;
  readonly valuesDropped: number;
}

/** A sink that is configured and checked. It reads nothing until it is run. */
export interface Sink {
  /** The config's keys that lakekit does not know. Each has been logged. */
  readonly unsupportedKeys: readonly string[];
  /** Connects to Kafka, the registry and the target, and refuses what cannot work. It changes nothing. */
  check(): Promise<void>;
  /** Each partition's stored offset, the group's, and the ends of its log. */
  offsets(): Promise<PartitionOffsets[]>;
  /**
   * Replaces the stored offsets and the group's: `earliest`, `latest`, `group`, a time, or a list such as
   * `orders:0=120,orders:1=80`. No process of this sink may be running.
   */
  startFrom(place: string): Promise<void>;
  /** Lands records until the signal fires or, with `untilIdle`, none is left. Then it flushes and closes. */
  run(options?: { untilIdle?: boolean | undefined; signal?: AbortSignal | undefined }): Promise<SinkTotals>;
  /** Stops a run cleanly, and frees the connections. */
  close(): Promise<void>;
}

import { parseJson } from "../../../base/json.ts";
import { asArray, asLong, asString, own, type Properties } from "../../../base/shape.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { NO_MARK } from "../../../table/write/change.ts";
import { readCheckpoint } from "../checkpoint.ts";
import type { Checkpoint } from "../log-listing.ts";
import { type LogState, noteRecord } from "../log-state.ts";

export const ROW_TRACKING_DOMAIN = "delta.rowTracking";
export const CLUSTERING_DOMAIN = "delta.clustering";

type Records = LogState["records"];

const checkpointRecords = new WeakMap<Checkpoint, Records>();

async function recordsOf(store: CheckedStorage, checkpoint: Checkpoint): Promise<Records> {
  const known = checkpointRecords.get(checkpoint);
  if (known) return known;
  const records: Records = new Map();
  for await (const { actions } of readCheckpoint(store, checkpoint, [["txn"], ["domainMetadata"]]))
    for (const line of actions) noteRecord(records, line);
  checkpointRecords.set(checkpoint, records);
  return records;
}

export function domainLine(domain: string, configuration: string): Properties {
  return { domainMetadata: { domain, configuration, removed: false } };
}

/** A version's `txn` and `domainMetadata` actions, which only writers need. */
export class Ledger {
  readonly #records: Records;

  private constructor(records: Records) {
    this.#records = records;
  }

  static async load(store: CheckedStorage, { checkpoint, records }: LogState): Promise<Ledger> {
    return new Ledger(new Map([...(checkpoint ? await recordsOf(store, checkpoint) : []), ...records]));
  }

  /** What a checkpoint keeps. */
  get lines(): Properties[] {
    return [...this.#records.values()].filter((line) => own(line.domainMetadata, "removed") !== true);
  }

  get markNames(): string[] {
    return [...this.#records.keys()].filter((key) => key.startsWith("txn ")).map((key) => key.slice("txn ".length));
  }

  mark(appId: string): string | undefined {
    const line = this.#records.get(`txn ${appId}`);
    return line && String(asLong(own(line.txn, "version"), `the version of the transaction ${appId}`));
  }

  /** The sink keeps its own marks, and has its own way to notice a restore. */
  get jobMarks(): Map<string, bigint> {
    const marks = this.markNames
      .filter((name) => !name.startsWith("lakekit.sink."))
      .map((name) => [name, BigInt(this.mark(name)!)] as const);
    return new Map(marks.filter(([, mark]) => mark !== NO_MARK));
  }

  domain(name: string): string | undefined {
    const action = this.#records.get(`domain ${name}`)?.domainMetadata;
    if (!action || own(action, "removed") === true) return undefined;
    return asString(own(action, "configuration"), `the configuration of the domain ${name}`);
  }

  #setting(domain: string, name: string): unknown {
    return own(parseJson(this.domain(domain) ?? "{}", `the domain ${domain}`), name);
  }

  /** The highest row id that has been given out. */
  get lastRowId(): bigint {
    return asLong(this.#setting(ROW_TRACKING_DOMAIN, "rowIdHighWaterMark") ?? -1, "rowIdHighWaterMark");
  }

  /** Physical paths. The protocol shows each as a name, Spark writes a list of names, and the preview wrapped that. */
  get clustering(): string[][] {
    const columns = [CLUSTERING_DOMAIN, "delta.liquid"].flatMap((domain) =>
      asArray(this.#setting(domain, "clusteringColumns") ?? [], "clusteringColumns"),
    );
    return columns.map((column) => [own(column, "physicalName") ?? column].flat().map(String));
  }
}

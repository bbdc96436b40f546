import { pathName } from "../../base/field.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { OpenContext, Snapshot } from "../../table/snapshot.ts";
import { commitsAfter } from "./commit-files.ts";
import { definitionOf } from "./definition.ts";
import { HISTORY_FIELDS, historyOf } from "./history.ts";
import type { LogListing } from "./log-listing.ts";
import type { LogState } from "./log-state.ts";
import { planSnapshot } from "./plan.ts";

export interface Log {
  readonly root: string;
  readonly listing: LogListing;
  /** By version, the commit that this process made after the listing. */
  readonly written?: readonly [number, string] | undefined;
  readonly isRatified: boolean;
  reopen(context: OpenContext, previous: LogState): Promise<Snapshot>;
}

export function commitsOf({ listing, written }: Log): ReadonlyMap<number, string> {
  return written ? new Map([...listing.commits, written]) : listing.commits;
}

async function withHistory(log: Log, store: CheckedStorage): Promise<Log> {
  return { ...log, listing: await log.listing.withHistory(store) };
}

/** With `isWhole`, each planned file has its whole `add` action as its origin. */
export function toSnapshot(log: Log, state: LogState, isWhole = false): Snapshot {
  const definition = definitionOf(state, log.isRatified);
  const { protocol, properties, mode, fields, partitionFields, lineage } = definition;
  const source = { root: log.root, state, definition, isWhole };
  return {
    format: "delta",
    scope: { fields, hidden: lineage ? [lineage.rowId, lineage.lastUpdated] : [] },
    match: mode === "id" ? { by: "id", remedy: "which column mapping in mode id needs" } : { by: "name" },
    version: state.version < 0 ? undefined : state.version,
    formatVersion: `reader ${protocol.readerVersion}, writer ${protocol.writerVersion}`,
    features: protocol.features,
    partitionBy: partitionFields.map((field) => pathName([field])),
    properties,
    plan: (request) => planSnapshot(source, request),
    history: {
      fields: HISTORY_FIELDS,
      load: async (store) => historyOf(store, commitsOf(await withHistory(log, store)), state.version, properties),
    },
    async *commitsAfter(version, store) {
      const whole = await withHistory(log, store);
      yield* commitsAfter(source, whole.listing, commitsOf(whole), Number(version ?? -1), store);
    },
    async *audit(store) {
      yield* (await import("./audit.ts")).auditVersion(log.root, log.listing.folder, state, store);
    },
    refresh: (context) => log.reopen(context, state),
    writer: async (context) => (await import("./write/delta-writer.ts")).openWriter(log, state, context),
    keeper: async (context) => (await import("./write/delta-keeper.ts")).openKeeper(log, state, context),
  };
}

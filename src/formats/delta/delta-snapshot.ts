import { pathName } from "../../base/field.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { Snapshot } from "../../table/format.ts";
import { commitsAfter } from "./commit-files.ts";
import { definitionOf } from "./definition.ts";
import { HISTORY_FIELDS, historyOf } from "./history.ts";
import type { OpenedLog } from "./log.ts";
import { commitsOf, type Log } from "./log.ts";
import type { LogState } from "./log-state.ts";
import { planSnapshot } from "./plan.ts";

async function withHistory(log: Log, store: CheckedStorage): Promise<Log> {
  return { ...log, listing: await log.listing.withHistory(store) };
}

/** Every `Log` has this as its `snapshotOf`. */
export function snapshotOf(this: Log, state: LogState, isWhole = false): Snapshot {
  const log = this;
  const definition = definitionOf(state, log.isRatified);
  const { protocol, properties, mode, fields, partitionFields, lineage } = definition;
  const source = { root: log.root, state, definition, isWhole };
  return {
    format: "delta",
    origin: { log, state } satisfies OpenedLog,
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
    jobMarks: async (store) => (await (await import("./write/ledger.ts")).Ledger.load(store, state)).jobMarks,
    async *audit(store) {
      yield* (await import("./audit.ts")).auditVersion(log.root, log.listing.folder, state, store);
    },
    refresh: (context) => log.reopen(context, state),
    writer: async (context) => (await import("./write/delta-writer.ts")).openWriter(log, state, context),
    keeper: async (context) => (await import("./write/delta-keeper.ts")).openKeeper(log, state, context),
  };
}

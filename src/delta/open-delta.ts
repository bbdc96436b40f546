import { type Field, findByName, pathName } from "../core/field.ts";
import { corrupt, decodingFile, LakeError, unsupported } from "../core/lake-error.ts";
import { asArray, asString, asStrings, own } from "../core/shape.ts";
import { joinPath } from "../storage/location.ts";
import type { FolderEntry } from "../storage/storage.ts";
import type { OpenContext, Snapshot } from "../table/snapshot.ts";
import { asMap } from "./actions.ts";
import { checkProtocol } from "./features.ts";
import { HISTORY_FIELDS, historyOf, versionAsOf } from "./history.ts";
import { LogListing } from "./log-listing.ts";
import { type LogState, loadState } from "./log-state.ts";
import { planSnapshot } from "./plan.ts";
import { mappingModeOf, parseSchema } from "./schema.ts";

export const LOG_FOLDER = "_delta_log";

function configurationOf({ metadata }: LogState): Map<string, string> {
  return decodingFile(metadata.source, () =>
    asStrings(asMap(metadata.action.configuration, "the configuration"), "the configuration"),
  );
}

function findPartitionField(fields: readonly Field[], name: unknown): Field {
  const found = findByName(fields, asString(name, "a partition column"));
  if (found.length !== 1) throw corrupt(`the partition column ${String(name)} is not in the schema`);
  return found[0]!;
}

function toSnapshot(root: string, listing: LogListing, state: LogState): Snapshot {
  const protocol = decodingFile(state.protocol.source, () => checkProtocol(state.protocol.action));
  const { action } = state.metadata;
  const provider = own(action.format, "provider") ?? "parquet";
  if (provider !== "parquet") throw unsupported(`data files in the format ${String(provider)} are not supported`);
  const properties = configurationOf(state);
  const schemaText = asString(action.schemaString, "the schemaString");
  const mode = mappingModeOf(properties, schemaText, protocol.supportsColumnMapping);
  const fields = parseSchema(schemaText, mode);
  const partitionFields = asArray(action.partitionColumns ?? [], "partitionColumns").map((name) =>
    findPartitionField(fields, name),
  );
  return {
    format: "delta",
    scope: { fields, hidden: [] },
    match: mode === "id" ? { by: "id", remedy: "which column mapping in mode id needs" } : { by: "name" },
    version: state.version,
    formatVersion: `reader ${protocol.readerVersion}, writer ${protocol.writerVersion}`,
    features: protocol.features,
    partitionBy: partitionFields.map((field) => pathName([field])),
    properties,
    plan: (request) => planSnapshot({ root, state, fields, partitionFields }, request),
    history: { fields: HISTORY_FIELDS, load: (store) => historyOf(store, listing, state.version, properties) },
    refresh: async (context) => openDelta(root, await context.store.list(listing.folder), context, state),
  };
}

/** `entries` are those of the log's folder. */
export async function openDelta(
  root: string,
  entries: readonly FolderEntry[],
  context: OpenContext,
  previous?: LogState,
): Promise<Snapshot> {
  const { store } = context;
  const { version, asOf } = context.state;
  const listing = new LogListing(joinPath(root, LOG_FOLDER), entries);
  const { latest, folder: file } = listing;
  if (latest < 0) throw new LakeError("not-a-table", "not a Delta table: its log has no commit", { file });
  if (previous && latest < previous.version)
    throw new LakeError(
      "not-a-table",
      "the log has lost commits, or another table has taken its place; open it again",
      { file },
    );
  if (version !== undefined && version > latest)
    throw new LakeError("not-found", `the table has no version ${version}; its latest is ${latest}`, { file });
  let state = await loadState(store, root, listing, version ?? latest, previous);
  if (asOf !== undefined)
    state = await loadState(
      store,
      root,
      listing,
      await versionAsOf(store, listing, configurationOf(state), asOf),
      state,
    );
  return decodingFile(state.metadata.source, () => toSnapshot(root, listing, state));
}

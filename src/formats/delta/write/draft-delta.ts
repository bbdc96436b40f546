import { leafOf, pathName } from "../../../base/field.ts";
import { LakeError, unsupported } from "../../../base/lake-error.ts";
import { parsePartitionText } from "../../../expr/parse-schema.ts";
import { joinPath } from "../../../storage/location.ts";
import type { DraftTable } from "../../../table/format.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import { definitionOf } from "../definition.ts";
import { snapshotOf } from "../delta-snapshot.ts";
import type { Log } from "../log.ts";
import { LogListing } from "../log-listing.ts";
import { type LogState, loadState } from "../log-state.ts";
import { LOG_FOLDER, openDelta } from "../open-delta.ts";
import { hasOddName, withFields, withProperty } from "./alter-metadata.ts";
import { MAPPING_MODE } from "./table-properties.ts";
import { typeRules } from "./type-rules.ts";

/** The protocol that Spark gives a table with no features, and that every engine reads. */
const PLAIN_PROTOCOL = { minReaderVersion: 1, minWriterVersion: 2 };

function withPartitioning(state: LogState, text: string): LogState {
  const { fields } = definitionOf(state, false);
  const partitionColumns = parsePartitionText(text, fields).map(({ path, transform }) => {
    if (transform !== "identity" || path.length > 1 || ["null", "geometry"].includes(leafOf(path).type.kind))
      throw unsupported(
        `Delta partitions only by whole top-level columns, so not like this by ${pathName(path)}; add a column that holds the value`,
      );
    return leafOf(path).name;
  });
  if (new Set(partitionColumns).size < partitionColumns.length)
    throw invalidArgument("a partition column is named twice");
  if (partitionColumns.length >= fields.length)
    throw invalidArgument("a Delta table needs a column that it is not partitioned by");
  return { ...state, metadata: { ...state.metadata, action: { ...state.metadata.action, partitionColumns } } };
}

export const draftDelta: DraftTable = (root, definition) => {
  if (definition.formatVersion !== undefined)
    throw invalidArgument("a Delta table has no format version; its protocol follows its columns and properties");
  const source = joinPath(root, LOG_FOLDER);
  const { id = crypto.randomUUID() } = definition;
  const action = {
    id,
    format: { provider: "parquet" },
    schemaString: '{"type":"struct","fields":[]}',
    createdTime: Date.now(),
  };
  let state: LogState = {
    version: -1,
    checkpoint: undefined,
    protocol: { action: PLAIN_PROTOCOL, source },
    metadata: { action, source },
    files: new Map(),
    records: new Map(),
  };
  const fields = definition.fields(typeRules(false));
  const properties = [...(hasOddName(fields) ? [[MAPPING_MODE, "name"] as const] : []), ...definition.properties];
  for (const [name, value] of properties) state = withProperty(state, definitionOf(state, false), name, value);
  state = withPartitioning(withFields(state, definitionOf(state, false), fields, []), definition.partitionBy);

  const reopen: Log["reopen"] = async (context, previous) => {
    const entries = await context.store.list(source);
    if (previous.version >= 0) return openDelta(root, entries, context, previous, false);
    const listing = new LogListing(source, entries);
    if (listing.latest < 0) return draft;
    // A first commit whose outcome was unknown may have made this very table.
    const found = await loadState(context.store, root, listing, listing.latest);
    if (found.metadata.action.id === id) return openDelta(root, entries, context, found);
    throw new LakeError("already-exists", "there is already a Delta table here", { file: root });
  };
  const log: Log = { root, listing: new LogListing(source, []), isRatified: false, snapshotOf, reopen };
  const draft = log.snapshotOf(state);
  return draft;
};

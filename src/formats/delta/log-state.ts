import { corrupt, decodingFile } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import { asObject, optional, own, type Properties } from "../../base/shape.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { type AddFile, fileOf, identityOf, readActions } from "./actions.ts";
import { readCheckpoint } from "./checkpoint.ts";
import type { Checkpoint, LogFile, LogListing } from "./log-listing.ts";

const FILES_AHEAD = 32;
const STATE_COLUMNS = [
  ["protocol"],
  ...["id", "name", "description", "createdTime", "format", "schemaString", "partitionColumns", "configuration"].map(
    (name) => ["metaData", name],
  ),
];

/** An action, and the log file that it came from. */
export interface Sourced {
  readonly action: Properties;
  readonly source: string;
}

interface Changes {
  protocol?: Sourced | undefined;
  metadata?: Sourced | undefined;
  /** By identity; `null` for a file that was removed. */
  readonly files: Map<string, AddFile | null>;
  /** The newest `txn` of each application and `domainMetadata` of each domain, as whole lines. */
  readonly records: Map<string, Properties>;
}

/** A version of a table: a checkpoint, which each scan streams, and what has changed since it. */
export interface LogState extends Changes {
  readonly version: number;
  readonly checkpoint: Checkpoint | undefined;
  protocol: Sourced;
  metadata: Sourced;
}

function noteState(changes: Changes, line: Properties, source: string): void {
  if (line.protocol) changes.protocol = { action: asObject(line.protocol, "the protocol action"), source };
  if (line.metaData) changes.metadata = { action: asObject(line.metaData, "the metaData action"), source };
}

export function noteRecord(records: Changes["records"], line: Properties): void {
  if (line.txn) records.set(`txn ${String(own(line.txn, "appId"))}`, { txn: line.txn });
  if (line.domainMetadata)
    records.set(`domain ${String(own(line.domainMetadata, "domain"))}`, { domainMetadata: line.domainMetadata });
}

/** What one log file changes. `reconciled` is false if it mentions anything twice. */
type FileChanges = Changes & { reconciled: boolean };

function noChanges(): FileChanges {
  return { files: new Map(), records: new Map(), reconciled: true };
}

/** Within one file the order of actions means nothing. */
function noteLine(changes: FileChanges, root: string, line: Properties, source: string): void {
  if ((line.protocol && changes.protocol) || (line.metaData && changes.metadata)) changes.reconciled = false;
  noteState(changes, line, source);
  noteRecord(changes.records, line);
  const action = optional(asObject, line.add ?? line.remove, "a file action");
  if (!action) return;
  const file = fileOf(root, action);
  const identity = identityOf(file, action);
  const repeated = changes.files.has(identity);
  if (repeated) changes.reconciled = false;
  if (line.add || !repeated) changes.files.set(identity, line.add ? { file, action, source } : null);
}

async function readChanges(store: CheckedStorage, root: string, source: string): Promise<FileChanges> {
  const changes = noChanges();
  for await (const lines of readActions(store, source))
    decodingFile(source, () => {
      for (const line of lines) noteLine(changes, root, line, source);
    });
  return changes;
}

function applyChanges(state: Changes, changes: Changes): void {
  state.protocol = changes.protocol ?? state.protocol;
  state.metadata = changes.metadata ?? state.metadata;
  for (const [identity, add] of changes.files) state.files.set(identity, add);
  for (const [name, line] of changes.records) state.records.set(name, line);
}

/** The next version, from the lines of its commit. */
export function advanceState(state: LogState, root: string, lines: readonly Properties[], source: string): LogState {
  const changes = noChanges();
  for (const line of lines) noteLine(changes, root, line, source);
  const next = { ...state, version: state.version + 1, files: new Map(state.files), records: new Map(state.records) };
  applyChanges(next, changes);
  return next;
}

async function applyLog(
  state: Changes,
  files: readonly LogFile[],
  listing: LogListing,
  store: CheckedStorage,
  root: string,
): Promise<void> {
  const load = async (file: LogFile): Promise<[LogFile, FileChanges]> => [
    file,
    await readChanges(store, root, file.file),
  ];
  for await (const [{ file, first, last }, changes] of prefetch(files, FILES_AHEAD, load)) {
    if (last > first && !changes.reconciled) {
      // Some writers compact by joining commits, which loses their order.
      if (!listing.hasCommits(first, last))
        throw corrupt("this log compaction is not reconciled, and the commits that it stands for are gone", file);
      await applyLog(state, listing.filesFor(first, last, false), listing, store, root);
      continue;
    }
    applyChanges(state, changes);
  }
}

/** Builds on `previous`, reading only the commits since, unless a newer checkpoint has been written. */
export async function loadState(
  store: CheckedStorage,
  root: string,
  listing: LogListing,
  version: number,
  previous?: LogState,
): Promise<LogState> {
  const checkpoint = await listing.checkpointFor(version, store);
  const base =
    previous && previous.version <= version && previous.checkpoint?.files[0] === checkpoint?.files[0]
      ? previous
      : undefined;
  const changes: Changes = {
    protocol: base?.protocol,
    metadata: base?.metadata,
    files: new Map(base?.files),
    records: new Map(base?.records),
  };
  await applyLog(
    changes,
    listing.filesFor(((base ?? checkpoint)?.version ?? -1) + 1, version, true),
    listing,
    store,
    root,
  );

  const older = noChanges();
  if (checkpoint && !(changes.protocol && changes.metadata)) {
    for await (const { source, actions } of readCheckpoint(store, checkpoint, STATE_COLUMNS)) {
      for (const line of actions) decodingFile(source, () => noteState(older, line, source));
      if (older.protocol && older.metadata) break;
    }
  }
  const [protocol, metadata] = [changes.protocol ?? older.protocol, changes.metadata ?? older.metadata];
  if (!protocol || !metadata)
    throw corrupt(
      `the log has no ${protocol ? "metaData" : "protocol"} action up to version ${version}`,
      listing.folder,
    );
  return { ...changes, version, checkpoint: base ? base.checkpoint : checkpoint, protocol, metadata };
}

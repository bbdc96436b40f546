import { LakeError } from "../../../base/lake-error.ts";
import type { Properties } from "../../../base/shape.ts";
import type { Staging } from "../../../engine/write/staging.ts";
import { joinPath } from "../../../storage/location.ts";
import type { Attempt } from "../../../table/format.ts";
import { CHANGE_TYPE, type CommitWork } from "../../../table/format.ts";
import type { PlannedFile } from "../../../table/plannable.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import type { Change, Operation } from "../../../table/write/change.ts";
import { conflict } from "../../../table/write/retry.ts";
import type { AddFile } from "../actions.ts";
import { type Definition, definitionOf } from "../definition.ts";
import { liveFiles } from "../live-files.ts";
import type { Log } from "../log.ts";
import { type LogState, loadState } from "../log-state.ts";
import { conditionOf } from "../spark-sql.ts";
import { changedRows, needsChangeData, survivingRows } from "./change-data.ts";
import { Commit, stampCommit } from "./commit.ts";
import {
  CHANGE_FOLDER,
  type DeltaLayout,
  deltaLayout,
  rewritingLayout,
  spellingFields,
  termsOf,
} from "./delta-layout.ts";
import { FileActions, metadataLine } from "./file-actions.ts";
import { CLUSTERING_DOMAIN, domainLine, Ledger } from "./ledger.ts";
import { announceRestore, restoreFiles, withMetadataOf } from "./restore.ts";
import { checkValuesGiven, conditionsOf, rowChecker } from "./row-rules.ts";
import { checkNoSymlinks, checkWritable, isActive, supports } from "./writer-features.ts";

const EVERY_ROW = { filter: true, paths: [] };
/** As Spark names them, since tools that read the history know those names. */
const OPERATIONS: Record<Exclude<Operation, "alter">, readonly [string, Properties?]> = {
  append: ["WRITE", { mode: "Append" }],
  overwrite: ["WRITE", { mode: "Overwrite" }],
  delete: ["DELETE"],
  update: ["UPDATE"],
  upsert: ["MERGE"],
  compact: ["OPTIMIZE"],
};

/** A version, and what is to be committed on it besides files. */
export interface Pending {
  readonly log: Log;
  readonly base: LogState;
  readonly ledger: Ledger;
  /** `base` with the altered metadata and protocol. */
  readonly state: LogState;
  /** The version to restore. */
  readonly restored?: number | undefined;
}

function originOf({ origin, file }: PlannedFile): AddFile {
  if (origin) return origin as AddFile;
  throw new LakeError("internal", "the file was not planned by the table's writer", { file });
}

function operationOf({ base, state, restored }: Pending, { operation, added }: Change): readonly [string, Properties?] {
  if (base.version < 0) return [added.length > 0 ? "CREATE TABLE AS SELECT" : "CREATE TABLE"];
  if (restored !== undefined) return ["RESTORE", { version: String(restored) }];
  if (operation !== "alter") return OPERATIONS[operation];
  return [
    state.metadata.action.schemaString === base.metadata.action.schemaString ? "SET TBLPROPERTIES" : "UPDATE SCHEMA",
  ];
}

function markLines({ marks = new Map() }: Change): Properties[] {
  return [...marks].map(([appId, text]) => {
    const version = /^-?\d{1,19}$/.test(text) ? BigInt(text) : undefined;
    if (version === undefined || BigInt.asIntN(64, version) !== version)
      throw invalidArgument(`in a Delta table the mark ${appId} must be a whole number of 64 bits`);
    return { txn: { appId, version, lastUpdated: Date.now() } };
  });
}

/** A constraint that is new must hold for the rows that are there. */
async function checkNewConditions(
  { log, base, state }: Pending,
  definition: Definition,
  work: CommitWork,
): Promise<void> {
  const known = base.version < 0 ? [] : conditionsOf(definitionOf(base, false)).map(({ sql }) => sql);
  for (const { name, sql } of conditionsOf(definition).filter((condition) => !known.includes(condition.sql))) {
    const where = conditionOf(sql, definition.fields);
    if (!where) throw invalidArgument(`${name} cannot be added: it must be a filter on the table's columns`);
    const fields = definition.fields.filter((field) => where.paths.some(([top]) => top === field));
    const check = rowChecker(fields, [{ name, sql }]);
    const run = work.scan(log.snapshotOf(state), EVERY_ROW);
    for await (const { batch } of run.read(fields, run.plan(fields), {})) check(batch);
  }
}

async function noteFiles(
  actions: FileActions,
  { log, state }: Pending,
  definition: Definition,
  change: Change,
  staging: Staging,
  work: CommitWork,
): Promise<void> {
  const { operation, added, removed, deletes } = change;
  const terms = termsOf(definition);
  for (const layout of new Set(added.map((file) => file.layout as DeltaLayout))) {
    if (termsOf(layout.definition) !== terms)
      throw conflict("another commit changed the table's constraints, partitioning or features meanwhile", log.root);
  }
  if (["append", "overwrite", "upsert"].includes(operation)) checkValuesGiven(definition, added);
  const dataChange = operation !== "compact";
  for (const file of removed) actions.remove(originOf(file), dataChange);
  actions.addWritten(added, dataChange);
  if (!dataChange || !needsChangeData(change)) return;

  const run = work.scan(log.snapshotOf(state), EVERY_ROW);
  if (isActive(definition, "deletionVectors")) {
    await actions.addVectors(
      deletes.map(({ file, positions }) => [originOf(file), positions]),
      staging,
    );
  } else if (deletes.length > 0) {
    const layout = rewritingLayout(definition, log.root);
    actions.addWritten(await work.write(survivingRows(run, layout.fields, change), layout, staging), true);
    for (const { file } of deletes) actions.remove(originOf(file), true);
  }
  if (!isActive(definition, "changeDataFeed")) return;
  const extra = [...spellingFields(definition), CHANGE_TYPE];
  const layout = { ...deltaLayout(definition, joinPath(log.root, CHANGE_FOLDER), extra), check() {} };
  const rows = changedRows(run, work.context.store, layout.fields.slice(0, -1), change, staging.isDryRun ? [] : added);
  actions.addChangeData(await work.write(rows, layout, staging));
}

export async function prepareCommit(
  pending: Pending,
  change: Change,
  staging: Staging,
  work: CommitWork,
): Promise<Attempt | undefined> {
  const { log, base, ledger, restored } = pending;
  const { store } = work.context;
  const listing = restored === undefined ? log.listing : await log.listing.withHistory(store);
  const earlier = restored === undefined ? undefined : await loadState(store, log.root, listing, restored);
  const [inCommitTimestamp, state] = await stampCommit(
    log,
    base,
    earlier ? withMetadataOf(base, earlier) : pending.state,
    store,
  );
  const definition = definitionOf(state, false);
  const actions = new FileActions(log.root, definition, ledger, base.version + 1, store);
  const isAltered = base.version < 0 || state.metadata !== base.metadata;
  const lines: Properties[] = isAltered ? [metadataLine(state.metadata.action)] : [];
  if (base.version < 0 || state.protocol !== base.protocol) lines.push({ protocol: state.protocol.action });

  if (earlier) {
    checkWritable(definition, log.root);
    checkNoSymlinks(definition, log.root);
    await restoreFiles(actions, store, log.root, base, earlier);
    await announceRestore(actions.lines, listing, [base, earlier], store, staging);
    const clustering = (await Ledger.load(store, earlier)).domain(CLUSTERING_DOMAIN);
    if (clustering !== ledger.domain(CLUSTERING_DOMAIN) && (clustering || ledger.clustering.length > 0))
      lines.push(domainLine(CLUSTERING_DOMAIN, clustering ?? '{"clusteringColumns":[]}'));
  } else {
    if (isAltered) await checkNewConditions(pending, definition, work);
    await noteFiles(actions, pending, definition, change, staging, work);
  }
  // Row tracking promises an id for every row from the commit that turns it on.
  if (!earlier && isAltered && definition.lineage && !definitionOf(base, false).lineage) {
    for await (const adds of liveFiles(store, log.root, base))
      for (const add of adds) if ((add.action.baseRowId ?? null) === null) await actions.addAgain(add, false);
  }

  const all = [...lines, ...markLines(change), ...actions.lines];
  if (all.length === 0) return undefined;
  const [operation, operationParameters = {}] = operationOf(pending, change);
  const count = (kind: string): string => String(all.filter((line) => line[kind]).length);
  const commitInfo = {
    inCommitTimestamp,
    timestamp: inCommitTimestamp ?? Date.now(),
    operation,
    operationParameters,
    readVersion: base.version < 0 ? undefined : base.version,
    isolationLevel: change.operation === "compact" ? "SnapshotIsolation" : "Serializable",
    isBlindAppend: change.operation === "append",
    operationMetrics: {
      numAddedFiles: count("add"),
      numRemovedFiles: count("remove"),
      numOutputRows: String(change.added.reduce((rows, file) => rows + file.rows, 0)),
    },
    tags: supports(definition.protocol, "rowTracking")
      ? { "delta.rowTracking.preserved": String(definition.lineage !== undefined) }
      : undefined,
    engineInfo: "lakekit",
    txnId: crypto.randomUUID(),
  };
  return new Commit(log, base, [{ commitInfo }, ...all]);
}

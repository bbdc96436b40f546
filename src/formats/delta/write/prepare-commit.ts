import { LakeError, unsupported } from "../../../base/lake-error.ts";
import type { Properties } from "../../../base/shape.ts";
import type { WrittenFile } from "../../../engine/write/data-layout.ts";
import type { Staging } from "../../../engine/write/staging.ts";
import { EVERY_ROW } from "../../../expr/parse-filter.ts";
import { canonical, joinPath } from "../../../storage/location.ts";
import type { Attempt } from "../../../table/format.ts";
import { CHANGE_TYPE, type CommitWork } from "../../../table/format.ts";
import { MIRROR_OF } from "../../../table/mirror/mirror-properties.ts";
import type { PlannedFile } from "../../../table/plannable.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import { addsRows, type Change, NO_MARK, type Operation } from "../../../table/write/change.ts";
import { remainderAfter } from "../../../table/write/file-tasks.ts";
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
import { FileActions, metadataLine, writeVectors } from "./file-actions.ts";
import { CLUSTERING_DOMAIN, domainLine, Ledger } from "./ledger.ts";
import { announceRestore, restoreFiles, withMetadataOf } from "./restore.ts";
import { checkValuesGiven, conditionsOf, rowChecker } from "./row-rules.ts";
import { checkNoSymlinks, checkWritable, isActive, supports } from "./writer-features.ts";

/** As Spark names them, since tools that read the history know those names. */
const OPERATIONS: Record<Exclude<Operation, "alter" | "transaction">, readonly [string, Properties?]> = {
  append: ["WRITE", { mode: "Append" }],
  insert: ["WRITE", { mode: "Append" }],
  overwrite: ["WRITE", { mode: "Overwrite" }],
  delete: ["DELETE"],
  update: ["UPDATE"],
  upsert: ["MERGE"],
  merge: ["MERGE"],
  compact: ["OPTIMIZE"],
  sync: ["SYNC"],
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
  if (operation !== "alter" && operation !== "transaction") return OPERATIONS[operation];
  return [
    state.metadata.action.schemaString === base.metadata.action.schemaString ? "SET TBLPROPERTIES" : "UPDATE SCHEMA",
  ];
}

function markLines(marks: ReadonlyMap<string, string | bigint>): Properties[] {
  return [...marks].map(([appId, mark]) => {
    const text = String(mark);
    const version = /^-?\d{1,19}$/.test(text) ? BigInt(text) : undefined;
    if (version === undefined || BigInt.asIntN(64, version) !== version)
      throw invalidArgument(`in a Delta table the mark ${appId} must be a whole number of 64 bits`);
    return { txn: { appId, version, lastUpdated: Date.now() } };
  });
}

/** A constraint that is new must hold for the rows that stay. */
async function checkNewConditions(
  { log, base, state }: Pending,
  definition: Definition,
  change: Change,
  work: CommitWork,
): Promise<void> {
  const known = base.version < 0 ? [] : conditionsOf(definitionOf(base, false)).map(({ sql }) => sql);
  for (const { name, sql } of conditionsOf(definition).filter((condition) => !known.includes(condition.sql))) {
    const where = conditionOf(sql, definition.fields);
    if (!where) throw invalidArgument(`${name} cannot be added: it must be a filter on the table's columns`);
    const fields = definition.fields.filter((field) => where.paths.some(([top]) => top === field));
    const check = rowChecker(fields, [{ name, sql }]);
    const run = work.scan(log.snapshotOf(state), EVERY_ROW);
    const remainder = remainderAfter(change);
    for await (const files of run.plan(fields))
      for await (const { batch } of run.read(fields, [files.flatMap(remainder)], {})) check(batch);
  }
}

/** The files that a change's deletes need. They depend on no other file of the table. */
interface Staged {
  /** One for each of the deletes. Without them, the files are `rewritten`. */
  readonly vectors?: readonly Properties[];
  /** Of added files that come with deleted rows. */
  readonly arriving?: ReadonlyMap<WrittenFile, Properties>;
  readonly rewritten?: readonly WrittenFile[];
  readonly changeData?: readonly WrittenFile[];
}

const stagedFor = new WeakMap<Attempt, Staged>();

async function stageFiles(
  { log, state }: Pending,
  definition: Definition,
  change: Change,
  staging: Staging,
  work: CommitWork,
): Promise<Staged> {
  if (change.operation === "sync") {
    const thinned = change.added.filter(({ deleted }) => deleted);
    const positions = [...thinned.map(({ deleted }) => deleted!), ...change.deletes.map((one) => one.positions)];
    const all = await writeVectors(log.root, definition, positions, staging);
    return { vectors: all.slice(thinned.length), arriving: new Map(thinned.map((file, at) => [file, all[at]!])) };
  }
  if (change.operation === "compact" || !needsChangeData(change)) return {};
  const run = work.scan(log.snapshotOf(state), EVERY_ROW);
  const whole = rewritingLayout(definition, log.root);
  const staged = isActive(definition, "deletionVectors")
    ? {
        vectors: await writeVectors(
          log.root,
          definition,
          change.deletes.map(({ positions }) => positions),
          staging,
        ),
      }
    : { rewritten: await work.write(survivingRows(run, whole.fields, change), whole, staging) };
  if (!isActive(definition, "changeDataFeed")) return staged;
  const extra = [...spellingFields(definition), CHANGE_TYPE];
  const layout = { ...deltaLayout(definition, joinPath(log.root, CHANGE_FOLDER), extra), check: undefined };
  const rows = changedRows(run, layout.fields.slice(0, -1), change, staging.isDryRun ? [] : change.added);
  return { ...staged, changeData: await work.write(rows, layout, staging) };
}

function checkAdded({ operation, added }: Change, definition: Definition, root: string): void {
  const terms = termsOf(definition);
  for (const layout of new Set(added.map((file) => file.layout as DeltaLayout))) {
    if (termsOf(layout.definition) !== terms)
      throw conflict("another commit changed the table's constraints, partitioning or features meanwhile", root);
  }
  if (addsRows(operation) && operation !== "update") checkValuesGiven(definition, added);
}

async function noteFiles(
  actions: FileActions,
  change: Change,
  { vectors, arriving, rewritten = [], changeData = [] }: Staged,
): Promise<void> {
  const dataChange = change.operation !== "compact";
  // One commit may not both remove and add a file with the same vector, or with none. The later `add` replaces the earlier.
  const again = new Set(change.added.flatMap(({ file, deleted }) => (deleted ? [] : canonical(file))));
  for (const file of change.removed)
    if (file.positionDeletes || !again.has(canonical(file.file))) actions.remove(originOf(file), dataChange);
  actions.addWritten([...change.added, ...rewritten], dataChange, arriving);
  for (const [at, { file }] of change.deletes.entries()) {
    actions.remove(originOf(file), true);
    if (vectors) await actions.addAgain(originOf(file), true, vectors[at]);
  }
  actions.addChangeData(changeData);
}

/** A restore takes back the rows of jobs, and so also their marks. */
function restoredMarks(now: Ledger, then: Ledger): [string, bigint][] {
  const [before, after] = [now.jobMarks, then.jobMarks];
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => before.get(name) !== after.get(name))
    .map((name) => [name, after.get(name) ?? NO_MARK]);
}

/** `lost` is an earlier attempt at the same change, whose files are used again. */
export async function prepareCommit(
  pending: Pending,
  change: Change,
  staging: Staging,
  work: CommitWork,
  lost?: Attempt,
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

  let [staged, undone]: [Staged, [string, bigint][]] = [{}, []];
  if (earlier) {
    if (definition.properties.has(MIRROR_OF))
      throw unsupported(`at version ${restored} the table was still a mirror, so it cannot go back there`, log.root);
    checkWritable(definition, log.root);
    checkNoSymlinks(definition, log.root);
    await restoreFiles(actions, store, log.root, base, earlier);
    await announceRestore(actions.lines, listing, [base, earlier], store, staging);
    const then = await Ledger.load(store, earlier);
    const clustering = then.domain(CLUSTERING_DOMAIN);
    undone = restoredMarks(ledger, then);
    if (clustering !== ledger.domain(CLUSTERING_DOMAIN) && (clustering || ledger.clustering.length > 0))
      lines.push(domainLine(CLUSTERING_DOMAIN, clustering ?? '{"clusteringColumns":[]}'));
  } else {
    if (isAltered) await checkNewConditions(pending, definition, change, work);
    checkAdded(change, definition, log.root);
    staged = (lost && stagedFor.get(lost)) ?? (await stageFiles(pending, definition, change, staging, work));
    await noteFiles(actions, change, staged);
  }
  // Row tracking promises an id for every row from the commit that turns it on.
  if (!earlier && isAltered && definition.lineage && !definitionOf(base, false).lineage) {
    const touched = new Set([...change.removed, ...change.deletes.map(({ file }) => file)].map(({ file }) => file));
    for await (const adds of liveFiles(store, log.root, base))
      for (const add of adds)
        if ((add.action.baseRowId ?? null) === null && !touched.has(add.file)) await actions.addAgain(add, false);
  }

  const all = [
    ...lines,
    ...markLines(new Map<string, string | bigint>([...undone, ...(change.marks ?? []), ...(change.jobMarks ?? [])])),
    ...actions.lines,
  ];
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
  const commit = new Commit(log, base, [{ commitInfo }, ...all]);
  stagedFor.set(commit, staged);
  return commit;
}

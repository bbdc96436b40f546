// A table as a transaction has left it so far. It is a `Snapshot` with a `TableWriter`, so every scan and write works on it
// unchanged. A commit on it reaches no store: it only adds to the one change that the transaction commits at its end.
import { leafOf, pathName, pathsByKey, walkFields } from "../../base/field.ts";
import { LakeError, unsupported } from "../../base/lake-error.ts";
import type { Batch } from "../../columns/column.ts";
import type { WrittenFile } from "../../engine/write/data-layout.ts";
import type { Staging } from "../../engine/write/staging.ts";
import { EVERY_ROW } from "../../expr/parse-filter.ts";
import { constantStats, prune } from "../../expr/prune.ts";
import type { CommitWork, Snapshot, TableWriter } from "../format.ts";
import type { PlannedFile, PlanRequest } from "../plannable.ts";
import { invalidArgument } from "../scan-options.ts";
import type { TableAlteration } from "./alteration.ts";
import { type Change, type FileChanges, NO_MARK, type Operation, type Updates } from "./change.ts";
import { remainderAfter, taskOfWritten, withoutPositions } from "./file-tasks.ts";
import { describeFields } from "./read-set.ts";
import { conflict } from "./retry.ts";

export interface PendingState extends Omit<FileChanges, "updates"> {
  /** The state that the transaction began on, with its alterations. */
  readonly writer: TableWriter;
  /** Each makes one of those again, on a later state. */
  readonly alterations: readonly ((writer: TableWriter) => TableWriter)[];
  readonly operations: readonly Operation[];
  /** One for each write. Once rows that the transaction has updated are changed again, they can no longer be told apart. */
  readonly updates: readonly Updates[] | "mixed";
  readonly jobMarks: ReadonlyMap<string, bigint>;
  /** Files that it wrote, and whose rows it has since moved or removed. */
  readonly dropped: readonly string[];
  /** A branch or tag names the rows so far, so they cannot change any more. */
  readonly isSealed: boolean;
}

/** Where a transaction keeps its newest state. */
export interface PendingHead {
  state: PendingState;
}

export function unchangedState(writer: TableWriter): PendingState {
  const files = { added: [], removed: [], deletes: [], dropped: [] };
  return { writer, ...files, alterations: [], operations: [], updates: [], jobMarks: new Map(), isSealed: false };
}

/** The origin of a stored file is the file as the first state has it. One that the transaction wrote has none. */
async function* planPending(state: PendingState, request: PlanRequest): AsyncGenerator<PlannedFile[]> {
  const remainder = remainderAfter({ ...state, updates: undefined });
  for await (const files of state.writer.snapshot.plan(request))
    yield files.flatMap((file) => remainder({ ...file, origin: file }));
  request.report.files += state.added.length;
  yield state.added.map(taskOfWritten).flatMap((task) => {
    const { constants } = task;
    const filter = prune(request.filter, (key) =>
      constants.has(key) ? constantStats(constants.get(key)!) : undefined,
    );
    return filter === false ? [] : [{ ...task, filter }];
  });
}

/** Rows are deleted from the transaction's own files by rewriting them. So are files that its alterations have outdated. */
async function afterChange(
  state: PendingState,
  change: Change,
  staging: Staging,
  work: CommitWork,
): Promise<PendingState> {
  const { writer } = state;
  const gone = new Set(change.removed.map(({ file }) => file));
  const thinned = new Map(change.deletes.map(({ file, positions }) => [file.file, positions]));
  const isStale = (file: WrittenFile): boolean =>
    gone.has(file.file) || thinned.has(file.file) || !writer.takes(file.layout);
  const stale = state.added.filter(isStale);
  const tasks = stale
    .filter(({ file }) => !gone.has(file))
    .map(taskOfWritten)
    .map((task) => (thinned.has(task.file) ? withoutPositions(task, thinned.get(task.file)!) : task));
  async function* survivors(): AsyncGenerator<Batch> {
    const run = work.scan(writer.snapshot, EVERY_ROW);
    for await (const { batch } of run.read(writer.layout(true).fields, [tasks], {})) yield batch;
  }
  const rewritten = tasks.length > 0 ? await work.write(survivors(), writer.layout(true), staging) : [];
  const storedOf = ({ origin }: PlannedFile): PlannedFile[] => (origin ? [origin as PlannedFile] : []);
  const isMixed =
    state.updates === "mixed" || (stale.length > 0 && state.updates.length + Number(Boolean(change.updates)) > 0);
  return {
    ...state,
    added: [...state.added.filter((file) => !isStale(file)), ...rewritten, ...change.added],
    removed: [...state.removed, ...change.removed.flatMap(storedOf)],
    deletes: [
      ...state.deletes.filter(({ file }) => !gone.has(file.file) && !thinned.has(file.file)),
      ...change.deletes.flatMap(({ file, positions }) => storedOf(file).map((stored) => ({ file: stored, positions }))),
    ],
    dropped: [...state.dropped, ...stale.map(({ file }) => file)],
    operations: [...state.operations, change.operation],
    updates: isMixed ? "mixed" : [...(state.updates as Updates[]), ...(change.updates ? [change.updates] : [])],
    jobMarks: new Map([...state.jobMarks, ...(change.jobMarks ?? [])]),
  };
}

/** The format sees to the rows that it has stored, and knows nothing of the transaction's. */
function checkNewFields({ writer, added }: PendingState, altered: TableWriter): void {
  const before = pathsByKey(writer.snapshot.scope.fields);
  for (const path of added.length > 0 ? walkFields(altered.snapshot.scope.fields) : []) {
    const [{ key, nullable, initialDefault }, parent] = [leafOf(path), path.at(-2)];
    if (!before.has(key) && (!parent || before.has(parent.key)) && !nullable && initialDefault == null)
      throw invalidArgument(`${pathName(path)} would have no value in the rows that the transaction has written`);
  }
}

const changesRows = ({ added, removed, deletes }: Omit<FileChanges, "updates">): boolean =>
  added.length + removed.length + deletes.length > 0;

/** `base` is the state that its commit must follow. */
function pendingWriter(head: PendingHead, base: PendingState, state: PendingState): TableWriter {
  const { writer } = state;
  const altered = (
    next: TableWriter,
    again: (later: TableWriter) => TableWriter,
    isSealed = state.isSealed,
  ): TableWriter =>
    pendingWriter(
      head,
      base,
      next === writer ? state : { ...state, writer: next, alterations: [...state.alterations, again], isSealed },
    );
  const alter: TableWriter["alter"] = (alteration: TableAlteration) => {
    if ("rollback" in alteration || "fastForward" in alteration)
      throw unsupported("a rollback or a fast-forward cannot be part of a transaction");
    const namesRows =
      ("createTag" in alteration || "createBranch" in alteration) && alteration.at === undefined && changesRows(state);
    const apply = (one: TableWriter): TableWriter => one.alter(alteration, namesRows).writer;
    return { writer: altered(apply(writer), apply, state.isSealed || namesRows), undo: undefined };
  };
  return {
    snapshot: pendingSnapshot(head, state),
    root: writer.root,
    types: writer.types,
    lineage: writer.lineage,
    retries: undefined,
    identifierKeys: writer.identifierKeys,
    recordsChanges: writer.recordsChanges,
    generated: writer.generated,
    identities: writer.identities,
    mark: (name) => writer.mark(name),
    markNames: () => writer.markNames(),
    isAt: () => false,
    isCopyOnWrite: (operation) => writer.isCopyOnWrite(operation),
    layout: (withLineage) => writer.layout(withLineage),
    takes: (layout) => writer.takes(layout),
    appendedSince: async () => undefined,
    rebase: async () => undefined,
    alter,
    check(operation) {
      if (["compact", "transaction"].includes(operation))
        throw unsupported(`a ${operation} cannot be part of a transaction`);
      writer.check(operation);
    },
    withFields(fields) {
      const next = writer.withFields(fields);
      checkNewFields(state, next);
      return altered(next, (later) => {
        const again = later.withFields(fields);
        if (describeFields(again.snapshot.scope.fields) === describeFields(next.snapshot.scope.fields)) return again;
        throw conflict("another commit changed the table's columns meanwhile", writer.root);
      });
    },
    withLastNumbers(numbers) {
      const nextOf = ({ identities }: TableWriter): string => identities.map(({ next }) => next).join();
      return altered(writer.withLastNumbers!(numbers), (later) => {
        if (nextOf(later) === nextOf(writer)) return later.withLastNumbers!(numbers);
        throw conflict("another commit has given out the same identity numbers", writer.root);
      });
    },
    async prepare(change, staging, work) {
      if (state === base && !changesRows(change) && !change.jobMarks?.size) return undefined;
      if (state.isSealed && changesRows(change))
        throw unsupported("a transaction cannot change rows once it has given them a branch or a tag; make that last");
      const next = await afterChange(state, change, staging, work);
      return {
        async commit() {
          if (head.state !== base) throw new LakeError("conflict", "another write of the transaction came first");
          head.state = next;
          return { snapshot: pendingSnapshot(head, next), state: "pending" };
        },
        outcome: async () => "lost",
      };
    },
  };
}

export function pendingSnapshot(head: PendingHead, state: PendingState): Snapshot {
  const { commitsAfter: _, audit: __, keeper: ___, ...stored } = state.writer.snapshot;
  return {
    ...stored,
    plan: (request) => planPending(state, request),
    jobMarks: async (store) =>
      new Map([...(await stored.jobMarks!(store)), ...state.jobMarks].filter(([, mark]) => mark !== NO_MARK)),
    refresh: async () => pendingSnapshot(head, head.state),
    writer: async () => pendingWriter(head, state, state),
  };
}

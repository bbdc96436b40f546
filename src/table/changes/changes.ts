// The rows that commits inserted and deleted. A format tells which files each commit changed, and they are read as
// ordinary scan tasks.
import { LONG, TIMESTAMPTZ } from "../../base/data-type.ts";
import { field } from "../../base/field.ts";
import { LakeError, unsupported } from "../../base/lake-error.ts";
import { onAbort } from "../../base/on-abort.ts";
import { constantColumn } from "../../columns/build-column.ts";
import type { Batch } from "../../columns/column.ts";
import { resourcesFor } from "../../engine/scheduler/resources.ts";
import { parseFilter } from "../../expr/parse-filter.ts";
import { selectFields } from "../../expr/select-fields.ts";
import { integerCell, millisecondsCell } from "../../rows/out/cells.ts";
import { BatchStream, type RowStream } from "../../rows/out/row-stream.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import { CHANGE_TYPE, type OpenContext, type Snapshot, type Source } from "../format.ts";
import { PlannedScan } from "../planned-scan.ts";
import { checkScanOptions, checkWholeNumber, invalidArgument, type ScanOptions } from "../scan-options.ts";
import type { StateName } from "../write/alteration.ts";

const POLL_MILLISECONDS = 1000;
const START = "start";

/** Which commits `table.changes()` covers, and which of their rows and columns. */
export interface ChangesOptions<Name extends string = string>
  extends Omit<ScanOptions<Name>, "limit" | "orderBy" | "unordered"> {
  /** The changes after this snapshot, ref or version; `"start"` means all. By default, after the table's own state. */
  from?: StateName | undefined;
  /** Waits for new commits, until the loop is left or the signal aborts. */
  follow?: boolean | undefined;
  /** Milliseconds between two looks for new commits; 1,000 by default. */
  interval?: number | undefined;
}

const stateOf = ({ snapshotId, version }: Snapshot): StateName | undefined => snapshotId ?? version;

/** As `commitsAfter` takes it. */
function parseFrom({ format, version = -1 }: Snapshot, from: StateName | undefined): StateName | undefined {
  if (format !== "delta") return from === START ? undefined : from;
  if (from === START || from === undefined) return -1;
  if (!/^(\d{1,15}|-1)$/.test(String(from))) throw invalidArgument(`a Delta version is a whole number, not ${from}`);
  if (Number(from) > version)
    throw new LakeError("not-found", `changes end at version ${version}, so they cannot start after ${from}`);
  return Number(from);
}

function pause(milliseconds: number, signals: readonly AbortSignal[]): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      for (const stop of stops) stop();
      resolve();
    };
    const timer = setTimeout(end, milliseconds);
    const stops = signals.map((signal) => onAbort(signal, end));
  });
}

export function openChanges(source: Source, context: OpenContext, location: string, given: ChangesOptions): RowStream {
  const { from, follow, interval = POLL_MILLISECONDS, ...options } = given;
  const first = source.snapshot;
  checkScanOptions(options);
  checkWholeNumber("the interval", interval, 1);
  if (["limit", "orderBy", "unordered"].some((name) => name in options))
    throw invalidArgument("changes take no limit or ordering");
  if (!first.commitsAfter)
    throw unsupported("Parquet files have no changes; only Iceberg and Delta tables do", location);
  if (from === undefined && !follow) throw invalidArgument('the option from is needed; "start" means all changes');
  const start = parseFrom(first, from ?? stateOf(first));
  const scope = { fields: first.scope.fields, hidden: [] };
  const [fields, where] = [selectFields(options.select, scope), parseFilter(options.where, scope)];
  const added = [
    CHANGE_TYPE,
    field(first.format === "delta" ? "_commit_version" : "_commit_snapshot_id", LONG, false),
    field("_commit_timestamp", TIMESTAMPTZ),
  ];
  const taken = fields.find(({ name }) => added.some((other) => other.name === name));
  if (taken) throw invalidArgument(`the table has a column ${taken.name} of its own; select the others`);
  const signals = options.signal ? [source.closed, options.signal] : [source.closed];

  async function* batches(): AsyncGenerator<Batch> {
    const [{ commitChanges }, { describeFields }] = await Promise.all([
      import("./commit-changes.ts"),
      import("../write/read-set.ts"),
    ]);
    const query = { all: scope.fields, fields, filter: where.filter, memory: (await resourcesFor(options)).memory };
    const store = new CheckedStorage(source.storage, options.signal ?? source.closed);
    for (let [snapshot, after] = [first, start]; ; ) {
      for await (const commit of snapshot.commitsAfter!(after, store)) {
        const run = new PlannedScan({ ...source, snapshot }, where, options);
        const cells = [integerCell(commit.version), millisecondsCell(commit.timestamp)];
        try {
          for await (const { rows, columns } of commitChanges(run, commit, query))
            yield {
              rows,
              columns: [...columns, ...cells.map((cell, at) => constantColumn(added[at + 1]!.type, cell, rows))],
            };
        } finally {
          run.close();
        }
      }
      if (!follow) return;
      after = parseFrom(snapshot, stateOf(snapshot));
      await pause(interval, signals);
      snapshot = await snapshot.refresh({
        ...context,
        store: source.closed.aborted ? new CheckedStorage(source.storage, source.closed) : store,
      });
      if (describeFields(snapshot.scope.fields) !== describeFields(scope.fields))
        throw new LakeError(
          "schema-mismatch",
          `the table's columns have changed, and a stream has one schema; follow it again from ${after ?? START}`,
          { file: location },
        );
    }
  }
  return new BatchStream([...fields, ...added], batches, options.largeLists);
}

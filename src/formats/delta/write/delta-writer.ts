// Delta's `TableWriter`. A commit is the next file of the log, put only if it is absent. A table with a writer feature
// that lakekit cannot keep is refused.

import type { Field } from "../../../base/field.ts";
import { walkFields } from "../../../base/field.ts";
import { LakeError, unsupported } from "../../../base/lake-error.ts";
import type { DataLayout } from "../../../engine/write/data-layout.ts";
import type { Staging } from "../../../engine/write/staging.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import type { Attempt, CommitWork, OpenContext, Snapshot, TableWriter } from "../../../table/format.ts";
import type { Plannable } from "../../../table/plannable.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import type { Alteration, StateName, TableAlteration } from "../../../table/write/alteration.ts";
import { addsRows, type Change, type Operation, removesRows, type TypeRules } from "../../../table/write/change.ts";
import { describeFields } from "../../../table/write/read-set.ts";
import { type Definition, definitionOf } from "../definition.ts";
import { physicalPath } from "../file-stats.ts";
import type { Log } from "../log.ts";
import type { LogState } from "../log-state.ts";
import { withFields, withProperty } from "./alter-metadata.ts";
import { appendedState } from "./appended-since.ts";
import { generatedColumnsOf, identityColumnsOf, withHighWaterMarks } from "./computed.ts";
import { type DeltaLayout, deltaLayout, rewritingLayout, termsOf } from "./delta-layout.ts";
import { Ledger } from "./ledger.ts";
import { type Pending, prepareCommit } from "./prepare-commit.ts";
import { checkRulesKnown } from "./row-rules.ts";
import { checkProperty, FEATURE_PREFIX, MAPPING_MODE } from "./table-properties.ts";
import { typeRules } from "./type-rules.ts";
import { hasUndoneMarks } from "./undone-marks.ts";
import { checkNoSymlinks, checkWritable, isActive } from "./writer-features.ts";

const RESTORE_ALONE =
  "a rollback of a Delta table also restores its columns and properties, so it must be the only alteration";

class DeltaWriter implements TableWriter {
  readonly snapshot: Snapshot;
  readonly root: string;
  readonly types: TypeRules;
  readonly generated: TableWriter["generated"];
  readonly identities: TableWriter["identities"];
  readonly recordsChanges: boolean;
  readonly lineage: Definition["lineage"];
  readonly retries = undefined;
  readonly identifierKeys = [];
  readonly #pending: Pending;
  readonly #definition: Definition;

  constructor(pending: Pending) {
    this.#pending = pending;
    this.#definition = definitionOf(pending.state, pending.log.isRatified);
    checkWritable(this.#definition, pending.log.root);
    this.snapshot = pending.log.snapshotOf(pending.state, true);
    this.types = typeRules(isActive(this.#definition, "typeWidening"));
    this.lineage = this.#definition.lineage;
    this.root = pending.log.root;
    this.generated = generatedColumnsOf(this.#definition);
    this.identities = identityColumnsOf(this.#definition);
    this.recordsChanges = isActive(this.#definition, "changeDataFeed");
  }

  mark(name: string): string | undefined {
    return this.#pending.ledger.mark(name);
  }

  markNames(): Iterable<string> {
    return this.#pending.ledger.markNames;
  }

  hasUndoneMarks(prefix: string, sound: number | undefined, store: CheckedStorage): Promise<boolean> {
    return hasUndoneMarks(store, this.#pending.log, this.#pending.base.version, prefix, sound);
  }

  isAt(state: string): boolean {
    return state === String(this.#pending.base.version);
  }

  check(operation: Operation): void {
    if (operation !== "alter" && operation !== "transaction") checkNoSymlinks(this.#definition, this.#pending.log.root);
    if (removesRows(operation)) this.#checkRemovable();
    if (addsRows(operation)) checkRulesKnown(this.#definition, this.#pending.log.root);
  }

  #checkRemovable(): void {
    if (isActive(this.#definition, "appendOnly"))
      throw unsupported(
        "rows cannot be removed or changed while the property delta.appendOnly is true",
        this.#pending.log.root,
      );
  }

  /** A change data feed needs to know which rows go, so such a table's files are rewritten only in `prepare`. */
  isCopyOnWrite(): boolean {
    return !isActive(this.#definition, "deletionVectors") && !this.recordsChanges;
  }

  layout(withLineage: boolean): DataLayout {
    const { root } = this.#pending.log;
    const layout = withLineage ? rewritingLayout(this.#definition, root) : deltaLayout(this.#definition, root, []);
    const paths = new Map(Array.from(walkFields(layout.fields), (path) => [physicalPath(path).join("\0"), path]));
    return {
      ...layout,
      clusterBy: this.#pending.ledger.clustering.flatMap((names) =>
        [paths.get(names.join("\0"))].filter((path) => path !== undefined),
      ),
    };
  }

  takes(layout: DataLayout): boolean {
    return termsOf((layout as DeltaLayout).definition) === termsOf(this.#definition);
  }

  withLastNumbers(numbers: ReadonlyMap<number, bigint>): TableWriter {
    return this.#with(withHighWaterMarks(this.#pending.state, this.#definition, numbers));
  }

  static withState(writer: TableWriter, state: LogState): TableWriter {
    return (writer as DeltaWriter).#with(state);
  }

  #with(state: LogState): TableWriter {
    if (this.#pending.restored !== undefined) throw invalidArgument(RESTORE_ALONE);
    return state === this.#pending.state ? this : new DeltaWriter({ ...this.#pending, state });
  }

  withFields(fields: readonly Field[]): TableWriter {
    if (describeFields(fields) === describeFields(this.#definition.fields)) return this;
    return this.#with(withFields(this.#pending.state, this.#definition, fields, this.#pending.ledger.clustering));
  }

  alter(alteration: TableAlteration): { writer: TableWriter; undo: Alteration | undefined } {
    if ("rollback" in alteration)
      return { writer: this.#restore(alteration.rollback), undo: { rollback: this.#pending.base.version } };
    if ("setProperty" in alteration) return this.#setProperty(alteration.setProperty, alteration.to);
    if ("unsetProperty" in alteration) return this.#setProperty(alteration.unsetProperty, undefined);
    if ("partitionBy" in alteration)
      throw unsupported("a Delta table's partitioning cannot be changed; copy it into a new table instead");
    if ("sortBy" in alteration)
      throw unsupported("a Delta table has no sort order; `compact` sorts or clusters its files");
    if ("formatVersion" in alteration)
      throw unsupported("a Delta table has no format version; its protocol follows the properties that are set");
    throw unsupported("Delta tables have no branches or tags");
  }

  #setProperty(given: string, value: string | undefined): { writer: TableWriter; undo: Alteration | undefined } {
    const name = checkProperty(given, value);
    const writer = this.#with(withProperty(this.#pending.state, this.#definition, name, value));
    const to = this.#definition.properties.get(name);
    if (name === MAPPING_MODE || name.startsWith(FEATURE_PREFIX)) return { writer, undo: undefined };
    return { writer, undo: to === undefined ? { unsetProperty: name } : { setProperty: name, to } };
  }

  #restore(name: StateName): TableWriter {
    const { base, state, restored, log } = this.#pending;
    if (state !== base || restored !== undefined) throw invalidArgument(RESTORE_ALONE);
    if (!/^\d+$/.test(String(name)))
      throw invalidArgument("a Delta table is rolled back to a version, which is a whole number");
    if (Number(name) > base.version)
      throw new LakeError("not-found", `the table has no version ${name}; its latest is ${base.version}`, {
        file: log.root,
      });
    this.#checkRemovable();
    checkNoSymlinks(this.#definition, log.root);
    return new DeltaWriter({ ...this.#pending, restored: Number(name) });
  }

  prepare(change: Change, staging: Staging, work: CommitWork): Promise<Attempt | undefined> {
    return prepareCommit(this.#pending, change, staging, work);
  }

  async appendedSince(earlier: Snapshot, store: CheckedStorage): Promise<Plannable | undefined> {
    const { log, state } = this.#pending;
    const appended = await appendedState(log, state, earlier.version ?? -1, store);
    return appended && log.snapshotOf(appended);
  }

  rebase(lost: Attempt, change: Change, staging: Staging, work: CommitWork): Promise<Attempt | undefined> {
    return prepareCommit(this.#pending, change, staging, work, lost);
  }
}

export const { withState } = DeltaWriter;

export function checkNewest({ state }: OpenContext, root: string): void {
  if (state.version !== undefined || state.asOf !== undefined)
    throw new LakeError("invalid-argument", "the table was opened at an earlier state; open its newest to change it", {
      file: root,
    });
}

export async function openWriter(log: Log, state: LogState, context: OpenContext): Promise<TableWriter> {
  checkNewest(context, log.root);
  // A snapshot that a commit gave is not in its own listing.
  if (log.written) return (await log.reopen(context, state)).writer!(context);
  return new DeltaWriter({ log, base: state, state, ledger: await Ledger.load(context.store, state) });
}

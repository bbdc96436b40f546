// Runs a `ChangePlan`, and turns its rows into the files and deletes of a commit. Only a bit is kept for each stored row
// that goes, so the memory is the query's and the writer's, whatever the sizes of the source and the table.
import { INT } from "../../base/data-type.ts";
import { type Field, field } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import { constantColumn } from "../../columns/build-column.ts";
import type { Batch, Column } from "../../columns/column.ts";
import { gatherRows, rowRange } from "../../columns/gather-rows.ts";
import type { DataLayout, WrittenFile } from "../../engine/write/data-layout.ts";
import type { Staging } from "../../engine/write/staging.ts";
import type { ColumnRef } from "../../expr/expression.ts";
import { EVERY_ROW } from "../../expr/parse-filter.ts";
import { convertBatch } from "../../rows/in/convert-batch.ts";
import type { TableWriter } from "../../table/format.ts";
import { ComputedColumns, withOptionalComputed } from "../../table/write/computed-columns.ts";
import type { RowChanges } from "../../table/write/reusable.ts";
import { RowRemoval, type TakenRows } from "../../table/write/row-removal.ts";
import type { Transaction } from "../../table/write/transaction.ts";
import { PreparedQuery, type RunOptions } from "../prepared-query.ts";
import { type ChangePlan, RowKind } from "./change-plan.ts";

const KIND: Field = { key: -5, name: "_kind", type: INT, nullable: false };

export interface ChangeRules {
  /** Whether a stored row may be met several times, as in a DELETE with USING. */
  readonly allowsRepeats?: boolean;
  /** For rows that come from a numbered input. */
  readonly input?: {
    readonly column: ColumnRef;
    /** May turn updates into deletes. */
    review(numbers: Column, kinds: Int32Array): void;
    locate(numbers: Column, row: number): string;
  };
}

/** The query and the files that it feeds share the write's memory. */
export function runOptionsOf({ resources: { threads, memory }, signal, context }: Transaction): RunOptions {
  return { threads, memory: Math.max(MIB, Math.floor(memory / 2)), signal, onWarning: context.warn };
}

export function prepareChanges(
  transaction: Transaction,
  { plan, kind, target, values }: ChangePlan,
  { input }: ChangeRules,
): Promise<PreparedQuery> {
  const columns = [...values, kind, ...(target ? [target.place] : []), ...(input ? [input.column] : [])];
  return PreparedQuery.ofPlan(plan, columns, runOptionsOf(transaction), target?.scan.table);
}

/** Little-endian words, as every column of a query is aligned for. */
const wordsOf = ({ values, length }: Column, perRow: number): Int32Array =>
  new Int32Array(values!.buffer, values!.byteOffset, length * perRow);

/** Writes updated and inserted rows to files of their own, by taking the last column of a batch for a partition. */
function byKind(layout: DataLayout): DataLayout {
  return {
    ...layout,
    fields: [...layout.fields, KIND],
    partitionBy: [...layout.partitionBy, { source: [KIND], type: INT, transform: (column) => column }],
    newFile: (partition) => layout.newFile(partition.slice(0, -1)),
  };
}

class ChangeRun {
  readonly rows = { rowsAdded: 0, rowsUpdated: 0, rowsDeleted: 0 };
  readonly computed: ComputedColumns;
  readonly removal: RowRemoval;
  readonly #writer: TableWriter;
  readonly #plan: ChangePlan;
  readonly #rules: ChangeRules;
  /** By file number. */
  readonly #taken: TakenRows[] = [];

  constructor(transaction: Transaction, writer: TableWriter, plan: ChangePlan, rules: ChangeRules) {
    const [run, { fields }] = [transaction.scan(writer.snapshot, EVERY_ROW), writer.layout(true)];
    this.computed = new ComputedColumns(writer);
    this.removal = new RowRemoval({ transaction, writer, run, files: plan.target?.files ?? [], fields });
    this.#writer = writer;
    this.#plan = plan;
    this.#rules = rules;
  }

  #note(kinds: Int32Array, places: Int32Array | undefined): void {
    const [{ recordsChanges }, counts] = [this.#writer, [0, 0, 0]];
    for (let row = 0; row < kinds.length; row++) {
      const kind = kinds[row]!;
      if (kind !== RowKind.Insert) {
        const position = places![row * 2]! >>> 0;
        const number = places![row * 2 + 1]!;
        this.#taken[number] ??= this.removal.rowsOf(this.#plan.target!.files[number]!);
        const { file, taken, updated } = this.#taken[number];
        if (!taken.add(position)) {
          if (this.#rules.allowsRepeats) continue;
          const reason = `several rows of the source would change one row of the table, whose _pos in this file is ${position}; nothing was committed. Leave one for each key, as DISTINCT ON does`;
          throw new LakeError("invalid-input", reason, { file: file.file });
        }
        if (recordsChanges && kind === RowKind.Update) updated.add(position);
      }
      counts[kind]!++;
    }
    this.rows.rowsAdded += counts[RowKind.Insert]!;
    this.rows.rowsUpdated += counts[RowKind.Update]!;
    this.rows.rowsDeleted += counts[RowKind.Delete]!;
  }

  /** The new rows, with their kind as one more column. Without `areApart`, that is only the kind of some of them. */
  async *batches(query: PreparedQuery, areApart: boolean): AsyncGenerator<Batch> {
    const [writer, { values, target }, { input }] = [this.#writer, this.#plan, this.#rules];
    const fields = withOptionalComputed(writer, writer.snapshot.scope.fields);
    const given = values.map(({ name, type }) => field(name, type));
    const groups = areApart ? [[RowKind.Insert], [RowKind.Update]] : [[RowKind.Insert, RowKind.Update]];
    for await (const batch of query.batches()) {
      const [kindColumn, places, numbers] = batch.columns.slice(values.length);
      const kinds = wordsOf(kindColumn!, 1);
      input?.review(numbers!, kinds);
      this.#note(kinds, target && wordsOf(places!, 2));
      const present = [RowKind.Insert, RowKind.Update, RowKind.Delete].filter((kind) => kinds.includes(kind));
      for (const group of groups.filter((wanted) => wanted.some((kind) => present.includes(kind)))) {
        const isWhole = present.every((kind) => group.includes(kind));
        const indexes = isWhole ? undefined : rowRange(0, batch.rows).filter((row) => group.includes(kinds[row]!));
        const { rows, columns } = indexes ? gatherRows(given, [{ batch, indexes }]) : batch;
        const locate = (row: number): string => input?.locate(numbers!, indexes?.[row] ?? row) ?? "a row to be written";
        // An expression's type allows null everywhere, and the field's may not.
        const own = convertBatch(given.slice(0, fields.length), { rows, columns }, fields, {}, locate).columns;
        const kind = constantColumn(INT, BigInt(group[0]!), rows);
        yield await this.computed.fill(
          { rows, columns: [...own, ...columns.slice(fields.length, values.length), kind] },
          group[0] === RowKind.Insert,
        );
      }
    }
    yield* this.removal.survivors();
  }
}

export async function applyChanges(
  transaction: Transaction,
  writer: TableWriter,
  plan: ChangePlan,
  query: PreparedQuery,
  rules: ChangeRules,
  staging: Staging,
): Promise<RowChanges> {
  const [run, layout] = [new ChangeRun(transaction, writer, plan, rules), writer.layout(plan.target !== undefined)];
  const { recordsChanges, identities } = writer;
  const batches = run.batches(query, recordsChanges || identities.length > 0);
  const written = await transaction.write(batches, recordsChanges ? byKind(layout) : layout, staging, {
    share: 1 / 2,
    ownsBatches: true,
  });
  const plain = (file: WrittenFile): WrittenFile =>
    recordsChanges ? { ...file, layout, partition: file.partition.slice(0, -1) } : file;
  const postimages = written.filter(({ partition }) => recordsChanges && partition.at(-1) === BigInt(RowKind.Update));
  return { ...run.removal.changes(written.map(plain), postimages), rows: run.rows, computed: run.computed };
}

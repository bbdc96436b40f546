import { type Field, type FieldPath, pathName } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import { constantColumn } from "../../columns/build-column.ts";
import type { Batch, Column } from "../../columns/column.ts";
import { gatherRows, rowRange } from "../../columns/gather-rows.ts";
import type { Staging } from "../../engine/write/staging.ts";
import { projectFields } from "../../expr/select-fields.ts";
import type { InputBatch } from "../../rows/in/input.ts";
import type { PlannedFile } from "../plannable.ts";
import { POSITION } from "../planned-scan.ts";
import type { KeyedRows } from "./keyed-rows.ts";
import type { ReadSet, RowChanges } from "./read-set.ts";
import { countFileRows, onlyPositions, positionReader, RowRemoval } from "./row-removal.ts";

/** The stored rows of one file whose values an input row keeps. */
interface Donors {
  readonly positions: number[];
  /** Of the input rows. */
  readonly numbers: number[];
}

function lacks({ absent }: InputBatch, place: number, row: number): boolean {
  return ((absent?.[place]?.[row >>> 3] ?? 0) & (1 << (row & 7))) !== 0;
}

class Replacement {
  readonly removal: RowRemoval;
  readonly counts = { rowsAdded: 0, rowsUpdated: 0, rowsDeleted: 0 };
  readonly #readSet: ReadSet;
  readonly #input: KeyedRows;
  /** The places of the columns that some input row lacks. */
  readonly #lacking: readonly number[];
  /** What is fetched from a donor. */
  readonly #kept: readonly Field[];
  readonly #isStored: Uint8Array;
  readonly #donors = new Map<PlannedFile, Donors>();

  constructor(readSet: ReadSet, input: KeyedRows) {
    const { fields, writer } = readSet;
    this.removal = new RowRemoval(readSet);
    this.#readSet = readSet;
    this.#input = input;
    this.#lacking = [...fields.keys()].filter((place) => input.batches.some(({ absent }) => absent?.[place]));
    // Other hidden fields describe stored values, and so matter only where some of those stay.
    const hidden = fields
      .slice(writer.snapshot.scope.fields.length)
      .filter(
        (field) =>
          field === writer.lineage?.rowId || (field !== writer.lineage?.lastUpdated && this.#lacking.length > 0),
      );
    this.#kept = [...this.#lacking.map((place) => fields[place]!), ...hidden];
    this.#isStored = new Uint8Array(input.count);
  }

  /** The places of the columns that a row lacks. */
  #lackedBy(batch: InputBatch, row: number): number[] {
    return this.#lacking.filter((place) => lacks(batch, place, row));
  }

  async match(key: readonly FieldPath[]): Promise<void> {
    const { run, files } = this.#readSet;
    const fields = [...projectFields(key), POSITION];
    for await (const { task, batch } of run.read(fields, [files], {})) {
      const numbers = this.#input.find(fields, batch);
      const positions = batch.columns.at(-1)!;
      const positionOf = positionReader(positions);
      const found: number[] = [];
      for (let row = 0; row < batch.rows; row++) {
        if (numbers[row]! < 0) continue;
        found.push(row);
        this.#noteMatch(task, positionOf(row), numbers[row]!);
      }
      if (found.length > 0) await this.removal.remove(task, positions, found);
    }
    this.counts.rowsAdded = this.#input.count - this.counts.rowsUpdated;
  }

  /** Several stored rows with one key are all replaced by the one input row. */
  #noteMatch(file: PlannedFile, position: number, number: number): void {
    const input = this.#input;
    if (this.#isStored[number]) {
      const at = input.batchOf(number);
      if (this.#lackedBy(input.batches[at]!, number - input.starts[at]!).length > 0)
        throw new LakeError(
          "invalid-input",
          `the table has several rows with the key of ${input.locate(number)}, so it is unclear whose values to keep; give every column`,
        );
      this.counts.rowsDeleted++;
      return;
    }
    this.#isStored[number] = 1;
    this.counts.rowsUpdated++;
    if (this.#kept.length === 0) return;
    const donors = remember(this.#donors, file, () => ({ positions: [], numbers: [] }));
    donors.positions.push(position);
    donors.numbers.push(number);
  }

  async *rows(): AsyncGenerator<Batch> {
    yield* this.#withoutDonors();
    yield* this.#withDonors();
    yield* this.removal.survivors();
  }

  *#withoutDonors(): Generator<Batch> {
    for (const [at, batch] of this.#input.batches.entries()) {
      const start = this.#input.starts[at]!;
      const rows = rowRange(0, batch.rows).filter((row) => this.#kept.length === 0 || !this.#isStored[start + row]);
      const groups = new Map<string, number[]>();
      for (const row of rows)
        remember(groups, batch.absent ? this.#lackedBy(batch, row).join() : "", () => []).push(row);
      for (const group of groups.values()) yield this.#assemble(batch, group, undefined);
    }
  }

  async *#withDonors(): AsyncGenerator<Batch> {
    const input = this.#input;
    const tasks = new Map<PlannedFile, { numbers: number[]; next: number }>();
    for (const [file, { positions, numbers }] of this.#donors) {
      const rows = await countFileRows(this.#readSet, file);
      tasks.set({ ...onlyPositions(file, rows, positions), equalityDeletes: undefined }, { numbers, next: 0 });
    }
    for await (const { task, batch: stored } of this.#readSet.run.read(this.#kept, [[...tasks.keys()]], {})) {
      const donors = tasks.get(task)!;
      const groups = new Map<string, { batch: InputBatch; rows: number[]; storedRows: number[] }>();
      for (let storedRow = 0; storedRow < stored.rows; storedRow++) {
        const number = donors.numbers[donors.next++]!;
        const at = input.batchOf(number);
        const [batch, row] = [input.batches[at]!, number - input.starts[at]!];
        const group = remember(groups, `${at} ${this.#lackedBy(batch, row)}`, () => ({
          batch,
          rows: [],
          storedRows: [],
        }));
        group.rows.push(row);
        group.storedRows.push(storedRow);
      }
      for (const { batch, rows, storedRows } of groups.values())
        yield this.#assemble(
          batch,
          rows,
          gatherRows(this.#kept, [{ batch: stored, indexes: Uint32Array.from(storedRows) }]),
        );
    }
  }

  /** The rows all lack the same columns. Those come from the stored rows, or else from defaults. */
  #assemble(batch: InputBatch, rows: readonly number[], stored: Batch | undefined): Batch {
    const { fields, writer } = this.#readSet;
    const isWhole = !stored && rows.length === batch.rows;
    const given = isWhole
      ? batch
      : gatherRows(writer.snapshot.scope.fields, [{ batch, indexes: Uint32Array.from(rows) }]);
    const columns = fields.map((field, place): Column => {
      if (place < given.columns.length && !lacks(batch, place, rows[0]!)) return given.columns[place]!;
      const kept = stored?.columns[this.#kept.indexOf(field)];
      if (kept) return kept;
      if (!field.nullable && (field.writeDefault ?? null) === null)
        throw new LakeError(
          "invalid-input",
          `${batch.locate(rows[0]!)} is a new row, and lacks the required column ${pathName([field])}`,
        );
      return constantColumn(field.type, field.writeDefault ?? null, rows.length);
    });
    return { rows: rows.length, columns };
  }
}

export async function replaceRows(
  readSet: ReadSet,
  staging: Staging,
  input: KeyedRows,
  key: readonly FieldPath[],
): Promise<RowChanges> {
  const replacement = new Replacement(readSet, input);
  await replacement.match(key);
  const added = await readSet.transaction.write(replacement.rows(), readSet.writer.layout(true), staging);
  return { added, deleted: replacement.removal.deleted, rows: replacement.counts };
}

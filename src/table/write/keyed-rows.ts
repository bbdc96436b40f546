import { isNested, typeName } from "../../base/data-type.ts";
import { type Field, type FieldPath, isSingular, leafOf, pathName } from "../../base/field.ts";
import { firstIndex } from "../../base/first-index.ts";
import { LakeError } from "../../base/lake-error.ts";
import { pause } from "../../base/pause.ts";
import { compareScalars, type Scalar } from "../../base/scalar.ts";
import { type Batch, byteSizeOf, isValid } from "../../columns/column.ts";
import { Arena } from "../../columns/kernels/arena.ts";
import { acquireHeap, releaseHeap } from "../../columns/kernels/instances.ts";
import { createKeySet, encodeKeys, type KeyColumn, numberKeys } from "../../columns/key-set.ts";
import { columnAt } from "../../columns/project-batch.ts";
import { scalarReader } from "../../columns/read-value.ts";
import { combine, EQUAL, type Filter, GREATER, LESS } from "../../expr/filter.ts";
import type { BoundFilter } from "../../expr/parse-filter.ts";
import { resolveColumn } from "../../expr/resolve-column.ts";
import { Tokens } from "../../expr/tokens.ts";
import type { InputBatch } from "../../rows/in/input.ts";
import { invalidArgument } from "../scan-options.ts";

/** Up to this many rows, files and pages are pruned by the keys themselves, and beyond by their range. */
const LISTED_KEYS = 2000;
/** A key's flag and length, beside its bytes. */
const KEY_OVERHEAD = 5;

export function parseKey(key: string | readonly string[], fields: readonly Field[]): FieldPath[] {
  const paths = [key].flat().flatMap((item) => {
    if (typeof item !== "string") throw invalidArgument("the key is a column's name, or an array of them");
    const exact = fields.find(({ name }) => name === item);
    if (exact) return [[exact]];
    const tokens = new Tokens([item], "key");
    const found = tokens.list(() => resolveColumn(tokens.path(), { fields, hidden: [] }, tokens));
    tokens.expectEnd('a comma; put a name with spaces in "double quotes"');
    return found;
  });
  if (paths.length === 0) throw invalidArgument("the key needs a column");
  for (const path of paths) {
    const { type } = leafOf(path);
    if (!isSingular(path) || isNested(type) || ["float", "null", "geometry"].includes(type.kind))
      throw invalidArgument(
        `${pathName(path)} cannot be a key: ${isSingular(path) ? `it is of type ${typeName(type)}` : "it is inside a list or map"}`,
      );
  }
  return paths;
}

/** An input's rows, held in memory, numbered in order and found by key. */
export class KeyedRows {
  readonly batches: readonly InputBatch[];
  readonly count: number;
  /** The number of each batch's first row. */
  readonly starts: readonly number[];
  readonly #paths: readonly FieldPath[];
  readonly #keys: readonly (readonly KeyColumn[])[];
  readonly #arena = new Arena(acquireHeap());
  readonly #set: number;

  /** Refuses a null or repeated key. */
  static async of(
    fields: readonly Field[],
    batches: readonly InputBatch[],
    paths: readonly FieldPath[],
  ): Promise<KeyedRows> {
    const rows = new KeyedRows(fields, batches, paths);
    await rows.#index();
    return rows;
  }

  private constructor(fields: readonly Field[], batches: readonly InputBatch[], paths: readonly FieldPath[]) {
    let count = 0;
    this.batches = batches;
    this.starts = batches.map(({ rows }) => {
      count += rows;
      return count - rows;
    });
    this.count = count;
    this.#paths = paths;
    this.#keys = batches.map((batch) => paths.map((path) => columnAt(fields, batch, path)));
    const columns = this.#keys.flat().map(({ column }) => column);
    this.#set = createKeySet(this.#arena, count, byteSizeOf(columns) + count * paths.length * KEY_OVERHEAD);
  }

  async #index(): Promise<void> {
    for (const [at, batch] of this.batches.entries()) {
      await pause();
      this.#refuseNulls(batch, this.#keys[at]!);
      const start = this.starts[at]!;
      const numbers = this.#number(this.#keys[at]!, batch.rows, start);
      const repeat = numbers.findIndex((number, row) => number !== start + row);
      if (repeat >= 0)
        throw new LakeError(
          "invalid-input",
          `${this.locate(numbers[repeat]!)} and ${batch.locate(repeat)} have the same key; keep one of them`,
        );
    }
  }

  #refuseNulls(batch: InputBatch, keys: readonly KeyColumn[]): void {
    for (const [at, { column, parents }] of keys.entries()) {
      const nullable = [...parents, column].filter(({ nullCount }) => nullCount > 0);
      for (let row = 0; nullable.length > 0 && row < batch.rows; row++) {
        if (!nullable.every((level) => isValid(level, row)))
          throw new LakeError(
            "invalid-input",
            `${batch.locate(row)} has no value for the key ${pathName(this.#paths[at]!)}`,
          );
      }
    }
  }

  #number(keys: readonly KeyColumn[], rows: number, next?: number): Int32Array {
    const arena = this.#arena;
    return arena.scoped(() => numberKeys(this.#set, encodeKeys(keys, rows, arena), arena, next));
  }

  /** The place in `batches` of the one that holds a row. */
  batchOf(number: number): number {
    return firstIndex(this.starts.length, (at) => this.starts[at]! > number) - 1;
  }

  locate(number: number): string {
    const at = this.batchOf(number);
    return this.batches[at]!.locate(number - this.starts[at]!);
  }

  /** For each row of a batch that holds the key's columns, the number of the row with its key, or -1. */
  find(fields: readonly Field[], batch: Batch): Int32Array {
    return this.#number(
      this.#paths.map((path) => columnAt(fields, batch, path)),
      batch.rows,
    );
  }

  /** A filter that every row with one of the keys passes. */
  async filter(): Promise<BoundFilter> {
    const filters = this.#paths.map(async (path, place): Promise<Filter> => {
      const listed: Scalar[] = [];
      let least: Scalar | undefined;
      let greatest: Scalar | undefined;
      for (const keys of this.#keys) {
        await pause();
        const { type, column } = keys[place]!;
        const read = scalarReader(type, column);
        for (let row = 0; row < column.length; row++) {
          const value = read(row);
          if (this.count <= LISTED_KEYS) listed.push(value);
          if (least === undefined || compareScalars(value, least) < 0) least = value;
          if (greatest === undefined || compareScalars(value, greatest) > 0) greatest = value;
        }
      }
      if (least === undefined || greatest === undefined) return false;
      // A view would take its whole column along to each worker.
      const own = (value: Scalar): Scalar => (typeof value === "object" ? value.slice() : value);
      const test = { key: leafOf(path).key, type: this.#keys[0]![place]!.type, id: place * 2 };
      if (listed.length > 0) return { op: "in", ...test, values: listed.sort(compareScalars).map(own), negated: false };
      return combine("and", [
        { op: "compare", ...test, accept: GREATER | EQUAL, value: own(least) },
        { op: "compare", ...test, id: test.id + 1, accept: LESS | EQUAL, value: own(greatest) },
      ]);
    });
    return { filter: combine("and", await Promise.all(filters)), paths: this.#paths };
  }

  close(): void {
    releaseHeap(this.#arena.heap);
  }
}

// The input of an upsert, read to its end and kept, so that the plan can follow from which columns its rows have.
import { BOOLEAN, LONG } from "../../base/data-type.ts";
import { type Field, type FieldPath, field, pathName } from "../../base/field.ts";
import { firstIndex } from "../../base/first-index.ts";
import { checkLimit } from "../../base/limits.ts";
import { constantColumn } from "../../columns/build-column.ts";
import { type Batch, type Column, isValid } from "../../columns/column.ts";
import { columnAt } from "../../columns/project-batch.ts";
import { Spool } from "../../engine/query/spool.ts";
import type { InputBatch } from "../../rows/in/input.ts";
import type { Locate } from "../../rows/in/locate.ts";
import { BadRow } from "../../rows/in/misfit.ts";
import { withoutBadRows } from "../../rows/in/rejects.ts";
import type { RowsInput } from "../plan/plan.ts";

const MOST_ROWS = 2 ** 32 - 1;
/** In the spool, in place of a column that no row of a batch has, or of a bitmap without a bit. */
const NONE: Column = { length: 0, nullCount: 0 };

/** Twice the row's number in the input, and one more if it lacks a column. */
export const TAG = field("tag", LONG, false);

export function tagAt({ values }: Column, row: number): number {
  return Number(new DataView(values!.buffer, values!.byteOffset).getBigInt64(row * 8, true));
}

function tags(first: number, rows: number, absent: readonly Column[]): Column {
  const words = new Uint32Array(rows * 2);
  for (let row = 0; row < rows; row++) {
    words[row * 2] = (first + row) * 2;
    words[row * 2 + 1] = (first + row) >>> 31;
  }
  for (const { values } of absent)
    for (let row = 0; values && row < rows; row++) words[row * 2]! |= (values[row >>> 3]! >>> (row & 7)) & 1;
  return { length: rows, nullCount: 0, values: new Uint8Array(words.buffer) };
}

function hasAll(bits: Uint8Array, rows: number): boolean {
  const rest = (1 << (rows % 8)) - 1;
  return bits.subarray(0, rows >>> 3).every((byte) => byte === 255) && ((bits[rows >>> 3] ?? 0) & rest) === rest;
}

export class KeyedInput {
  readonly #fields: readonly Field[];
  readonly #key: readonly FieldPath[];
  /** The places of the columns that the key lies in. */
  readonly #keyPlaces: readonly number[];
  /** Each batch has the table's columns, and then a bitmap for each of the rows that lack it. */
  readonly #rows: Spool;
  readonly #keys: Spool;
  readonly #origins: { readonly first: number; readonly locate: Locate }[] = [];
  readonly #given = new Set<number>();
  readonly #lacked = new Set<number>();

  constructor(fields: readonly Field[], key: readonly FieldPath[], memory: number) {
    this.#fields = fields;
    this.#key = key;
    this.#keyPlaces = [...new Set(key.map(([top]) => fields.indexOf(top!)))];
    [this.#rows, this.#keys] = [new Spool(memory * 0.75), new Spool(memory * 0.25)];
  }

  get count(): number {
    return this.#rows.rows;
  }

  readonly #checkKeys = (batch: Batch): void => {
    for (const path of this.#key) {
      const { column, parents } = columnAt(this.#fields, batch, path);
      const nullable = [...parents, column].filter(({ nullCount }) => nullCount > 0);
      for (let row = 0; nullable.length > 0 && row < batch.rows; row++)
        if (!nullable.every((level) => isValid(level, row)))
          throw new BadRow(`has no value for the key ${pathName(path)}`, row);
    }
  };

  add(given: InputBatch): void {
    const { rows, columns, absent, locate } = withoutBadRows(this.#fields, given, this.#checkKeys);
    if (rows === 0) return;
    checkLimit("the number of rows in an upsert", this.count + rows, MOST_ROWS);
    const lacking = columns.map(
      (_, at): Column => (absent?.[at] ? { length: rows, nullCount: 0, values: absent[at] } : NONE),
    );
    const stored = columns.map((column, at) => (absent?.[at] && hasAll(absent[at], rows) ? NONE : column));
    for (const at of columns.keys()) {
      if (stored[at] !== NONE) this.#given.add(at);
      if (lacking[at] !== NONE) this.#lacked.add(at);
    }
    this.#origins.push({ first: this.count, locate });
    this.#rows.add({ rows, columns: [...stored, ...lacking] });
    this.#keys.add({ rows, columns: this.#keyPlaces.map((at) => columns[at]!) });
  }

  locate(tag: number): string {
    const number = Math.floor(tag / 2);
    const { first, locate } =
      this.#origins[firstIndex(this.#origins.length, (at) => this.#origins[at]!.first > number) - 1]!;
    return locate(number - first);
  }

  /** The columns that the key lies in, and the tag. */
  keys(): RowsInput {
    const spool = this.#keys;
    async function* batches(): AsyncGenerator<Batch> {
      let first = 0;
      for await (const { rows, columns } of spool.batches()) {
        yield { rows, columns: [...columns, tags(first, rows, [])] };
        first += rows;
      }
    }
    return {
      name: "the keys",
      fields: [...this.#keyPlaces.map((at) => this.#fields[at]!), TAG],
      rows: this.count,
      batches,
    };
  }

  /** The columns that any row has, then the tag, and then a flag for each of those that some rows lack. */
  rows(): { input: RowsInput; flags: ReadonlyMap<Field, Field> } {
    const [fields, spool] = [this.#fields, this.#rows];
    const given = [...fields.keys()].filter((at) => this.#given.has(at) || this.#keyPlaces.includes(at));
    const mixed = given.filter((at) => this.#lacked.has(at));
    const flags = new Map(mixed.map((at) => [fields[at]!, field(`lacks ${fields[at]!.name}`, BOOLEAN, false)]));
    async function* batches(): AsyncGenerator<Batch> {
      let first = 0;
      for await (const { rows, columns } of spool.batches()) {
        const absent = columns.slice(fields.length);
        const values = given.map((at) =>
          columns[at]!.length > 0 ? columns[at]! : constantColumn(fields[at]!.type, null, rows),
        );
        const lacks = mixed.map((at) => (absent[at]!.length > 0 ? absent[at]! : constantColumn(BOOLEAN, 0n, rows)));
        yield { rows, columns: [...values, tags(first, rows, absent), ...lacks] };
        first += rows;
      }
    }
    const all = [...given.map((at) => fields[at]!), TAG, ...flags.values()];
    return { input: { name: "the input", fields: all, rows: this.count, batches }, flags };
  }

  close(): void {
    this.#rows.close();
    this.#keys.close();
  }
}

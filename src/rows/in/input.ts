// Rows on their way into a table, from files, Arrow data or plain objects. A value is stored exactly or refused, with
// its line or row, and none is rounded or dropped in silence.
import type { Field } from "../../base/field.ts";
import type { Batch } from "../../columns/column.ts";

/** Rows in a table's own layout: one column for each of its fields, of exactly that type at every depth. */
export interface InputBatch extends Batch {
  /** Where a row came from, such as `line 12 of orders.csv` or `row 7`. */
  locate(row: number): string;
  /** Only with `partial`: by column, a bitmap of the rows that lack it, whose cells are null. */
  readonly absent?: readonly (Uint8Array | undefined)[] | undefined;
}

export interface InputRequest {
  /**
   * A top-level column that a row lacks is reported in `absent`. Otherwise it takes its `writeDefault`, or null, and
   * a null in a required field is refused.
   */
  readonly partial?: boolean | undefined;
  /** For decoding files. 1, the default, starts no worker. */
  readonly threads?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  onWarning(message: string): void;
}

/** Whatever a user gives to be written. `describe` is called at most once, and then `batches` once. */
export interface Input {
  /**
   * The input's fields, declared or inferred, with meaningless keys. One that matches a field of `known` has that
   * field's name, and for untyped input its type too, unless only a wider one holds its values.
   */
  describe(known: readonly Field[], request: InputRequest): Promise<readonly Field[]>;
  /** Refuses, as `invalid-input`, a column that `fields` lacks and a value that does not fit exactly. */
  batches(fields: readonly Field[], request: InputRequest): AsyncIterable<InputBatch>;
}

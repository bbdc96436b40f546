// Rows on their way into a table, from files, Arrow data or plain objects. A value is stored exactly or refused, with
// its line or row, and none is rounded or dropped in silence.

import type { Field } from "../../base/field.ts";
import type { Batch } from "../../columns/column.ts";
import type { InputFile } from "./input-file.ts";
import type { RejectedRow } from "./input-options.ts";
import type { Locate } from "./locate.ts";

/** Rows in a table's own layout: one column for each of its fields, of exactly that type at every depth. */
export interface InputBatch extends Batch {
  readonly locate: Locate;
  /** Sets a row aside, if the input allows that. The caller then leaves it out. */
  readonly reject?: ((row: number, reason: string) => void) | undefined;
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
  /** With this, a bad row of a file is handed over and left out. */
  readonly reject?: ((row: Omit<RejectedRow, "file">) => void) | undefined;
  onWarning(message: string): void;
}

/** A stored file of an input, as `once` knows it. */
export interface ListedInput {
  readonly name: string;
  /** The same however the file is named. */
  readonly location: string;
  /** The path that it was found by, if that leads through a symbolic link. */
  readonly link: string | undefined;
  /** Changes when the file does. */
  readonly version: string;
  readonly input: InputFile;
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
  /** If it comes from `readInput`: its files, and an input of some of them. */
  readonly files?:
    | { list(request: InputRequest): Promise<ListedInput[]>; only(files: readonly ListedInput[]): Input }
    | undefined;
}

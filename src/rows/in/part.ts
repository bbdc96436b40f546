import type { Field } from "../../base/field.ts";
import { MIB } from "../../base/limits.ts";
import type { InputBatch, InputRequest, ListedInput } from "./input.ts";
import type { Survey } from "./survey.ts";

export const BATCH_ROWS = 65_536;
export const BATCH_BYTES = 16 * MIB;

/** A stretch of an input that is all of one kind: a file, a scan, an Arrow batch or a run of plain objects. */
export interface Part {
  /** How many rows it keeps in memory. */
  readonly heldRows: number;
  /** Shows its fields or values to the survey of the whole input. */
  survey(survey: Survey, request: InputRequest): Promise<void> | void;
  batches(fields: readonly Field[], request: InputRequest): AsyncIterable<InputBatch> | Iterable<InputBatch>;
}

/** The files of a `FileInput`. */
export interface FileSet {
  /** Of all of them, or of `only` some that `list` gave. */
  parts(request: InputRequest, only?: readonly ListedInput[]): AsyncIterable<Part>;
  list(request: InputRequest): Promise<ListedInput[]>;
}

/** What `readInput` returns. Pass it to a method that writes rows. */
export class FileInput {
  readonly #files: FileSet;

  /** @internal */
  constructor(files: FileSet) {
    this.#files = files;
  }

  /** @internal */
  static filesOf(input: FileInput): FileSet {
    return input.#files;
  }
}

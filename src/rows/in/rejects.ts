// Setting bad rows aside. Without `onReject`, none of this runs, and the first bad row fails the write.
import type { Field } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import type { Batch } from "../../columns/column.ts";
import { gatherRows, rowRange } from "../../columns/gather-rows.ts";
import { bitsWhere } from "./bitmaps.ts";
import type { InputBatch, InputRequest } from "./input.ts";
import type { RejectedRow } from "./input-options.ts";
import { pickedLocator } from "./locate.ts";
import { BadRow, optionName } from "./misfit.ts";
import type { Part } from "./part.ts";

/** So many rows are tried after a bad one, and twice as many after each stretch that is good. */
export const ROWS_AFTER_REJECT = 32;

/** By default a tenth may be bad. In a small input that would be too few, so there it is ten, but at most half. */
const mostBad = (rows: number): number => Math.max(rows / 10, Math.min(10, rows / 2));

/** The rows in which `check` finds no fault. It throws a `BadRow` for the first that it meets. */
export function goodRows(
  fields: readonly Field[],
  batch: Batch,
  check: (rows: Batch) => unknown,
  reject: (row: number, reason: string) => void,
): Uint32Array {
  const isBad = new Uint8Array(batch.rows);
  for (let [start, size] = [0, batch.rows]; start < batch.rows; ) {
    const indexes = rowRange(start, Math.min(batch.rows, start + size));
    try {
      check(indexes.length === batch.rows ? batch : gatherRows(fields, [{ batch, indexes }]));
      [start, size] = [start + indexes.length, size * 2];
    } catch (error) {
      if (!(error instanceof BadRow)) throw error;
      size = Math.max(1, error.row);
      if (indexes.length > 1) continue;
      reject(start, error.fault);
      [isBad[start++], size] = [1, ROWS_AFTER_REJECT];
    }
  }
  return rowRange(0, batch.rows).filter((row) => !isBad[row]);
}

/** For the rules of a table or an operation. Unless the batch can `reject` a row, the first bad one is an error. */
export function withoutBadRows(fields: readonly Field[], batch: InputBatch, check: (rows: Batch) => void): InputBatch {
  const { locate, absent, reject } = batch;
  const refuse = (row: number, fault: string): never => {
    throw new LakeError("invalid-input", `${locate(row)} ${fault}`);
  };
  const indexes = goodRows(fields, batch, check, reject ? (row, fault) => reject(row, `the row ${fault}`) : refuse);
  if (indexes.length === batch.rows) return batch;
  const pick = (bits: Uint8Array): Uint8Array =>
    bitsWhere(indexes.length, (at) => (bits[indexes[at]! >>> 3]! & (1 << (indexes[at]! & 7))) !== 0);
  return {
    ...gatherRows(fields, [{ batch, indexes }]),
    locate: pickedLocator(locate, indexes),
    absent: absent?.map((bits) => bits && pick(bits)),
    reject: (row, reason) => reject!(indexes[row]!, reason),
  };
}

/** Counts the rows of one input, and fails it at its end if too many were bad. */
export class Rejects {
  readonly #onReject: (row: RejectedRow) => void;
  readonly #mostShare: number | undefined;
  #good = 0;
  #bad = 0;
  #first: RejectedRow | undefined;

  constructor(onReject: (row: RejectedRow) => void, mostShare: number | undefined) {
    this.#onReject = onReject;
    this.#mostShare = mostShare;
  }

  counting(part: Part, file: string): Part {
    const rejects = this;
    const reject: InputRequest["reject"] = (row) => {
      this.#bad++;
      this.#first ??= { file, ...row };
      this.#onReject({ file, ...row });
    };
    return {
      ...part,
      async *batches(fields, request) {
        for await (const batch of part.batches(fields, { ...request, reject })) {
          rejects.#good += batch.rows;
          yield {
            ...batch,
            reject(row, reason) {
              rejects.#good--;
              batch.reject!(row, reason);
            },
          };
        }
      },
    };
  }

  /** A last part without rows, whose turn comes once every row has been judged. */
  end(): Part {
    return { heldRows: 0, survey() {}, batches: (_, { onWarning }) => this.#judge(onWarning) };
  }

  #judge(warn: (message: string) => void): [] {
    if (!this.#first) return [];
    const [rows, { file, line, reason }] = [this.#good + this.#bad, this.#first];
    const tally = `${this.#bad} of ${rows} rows`;
    if (this.#bad > (this.#mostShare === undefined ? mostBad(rows) : rows * this.#mostShare))
      throw new LakeError(
        "invalid-input",
        `${tally} are bad, which is more than ${optionName("maxRejects")} allows, so nothing was written. The first is line ${line} of ${file}: ${reason}`,
      );
    warn(`set aside ${tally}`);
    return [];
  }
}

import { platform } from "#platform";
import { LakeError, messageOf } from "../../base/lake-error.ts";
import type { ScratchFile } from "../../base/platform/platform.ts";
import type { Batch } from "../../columns/column.ts";
import { flatten, unflatten } from "../../columns/flat-batch.ts";

export function usingScratch<T>(use: () => T): T {
  try {
    return use();
  } catch (cause) {
    const reason = `the rows do not fit the memory, and a temporary file failed (${messageOf(cause)}); set TMPDIR to a folder with room, or give more memory`;
    throw new LakeError("io", reason, { cause });
  }
}

/** Batches in a temporary file, as they lie in memory. They are all written, and then read in the same order. */
export class SpilledRun {
  rows = 0;
  /** How many merges its rows have been through. */
  readonly level: number;
  readonly #file: ScratchFile = usingScratch(() => platform.openScratch());

  constructor(level: number) {
    this.level = level;
  }

  write(batch: Batch): void {
    const { rows, layout, buffers } = flatten(batch);
    const head = Float64Array.of(rows, layout.length, buffers.length);
    const sizes = Float64Array.from(buffers, ({ byteLength }) => byteLength);
    usingScratch(() => {
      for (const buffer of [head.buffer, layout.buffer, sizes.buffer, ...buffers])
        this.#file.write(new Uint8Array(buffer));
    });
    this.rows += rows;
  }

  *read(): Generator<Batch> {
    let position = 0;
    const bytes = (length: number): ArrayBuffer => {
      position += length;
      return usingScratch(() => this.#file.readAt(position - length, length));
    };
    const numbers = (count: number): Float64Array => new Float64Array(bytes(count * Float64Array.BYTES_PER_ELEMENT));
    for (let left = this.rows; left > 0; ) {
      const [rows = 0, layoutLength = 0, buffers = 0] = numbers(3);
      left -= rows;
      yield unflatten({ rows, layout: numbers(layoutLength), buffers: Array.from(numbers(buffers), bytes) });
    }
  }

  close(): void {
    this.#file.close();
  }
}

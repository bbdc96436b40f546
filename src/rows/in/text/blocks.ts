// Text is cut at line ends in the hope that records end there too, so that blocks can be parsed side by side.

import { concatBytes } from "../../../base/bytes.ts";
import { LakeError } from "../../../base/lake-error.ts";
import { KIB, MIB } from "../../../base/limits.ts";
import { pause } from "../../../base/pause.ts";
import { atLine } from "../locate.ts";

export const BLOCK_BYTES = 4 * MIB;
/** A block that the calling thread parses is one step of it. */
export const STEP_BYTES = MIB;
/** With a block behind it, this still fits the length of a cell. */
const RECORD_BYTES = 128 * MIB;
const FIRST_BYTES = 32 * KIB;
const [LF, CR] = [10, 13];

export interface Block {
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly isLast: boolean;
}

/** How far a parser got. Lines count from 0 at the start of its block. */
export interface Progress {
  readonly consumed: number;
  readonly lines: number;
  /** It stopped for the size of its result, and not for want of a whole record. */
  readonly isFull?: boolean | undefined;
  /** Only where bad records are set aside. */
  readonly rejected?: readonly { readonly line: number; readonly reason: string; readonly text: string }[];
  readonly failure?: { readonly line: number; readonly reason: string } | undefined;
}

/** Never between a carriage return and its line feed. */
function cutOf(bytes: Uint8Array): number {
  return bytes.lastIndexOf(LF) + 1 || bytes.lastIndexOf(CR, -2) + 1 || bytes.length - 1;
}

/** Leaves out the first `skip` bytes. Buffers are taken from `spare`, where their last user may put them back. */
export async function* blocksOf(
  chunks: AsyncIterable<Uint8Array>,
  skip: number,
  spare: ArrayBuffer[],
  size = BLOCK_BYTES,
): AsyncGenerator<Block> {
  const fresh = (): Uint8Array<ArrayBuffer> => {
    const used = spare.pop();
    return new Uint8Array(used && used.byteLength >= size ? used : new ArrayBuffer(size));
  };
  // A folder may have very many small files, and a whole block for each would keep the collector busy.
  let bytes = new Uint8Array(Math.min(size, FIRST_BYTES));
  let filled = 0;
  for await (const chunk of chunks) {
    let at = Math.min(skip, chunk.length);
    skip -= at;
    while (at < chunk.length) {
      const piece = chunk.subarray(at, at + size - filled);
      if (filled + piece.length > bytes.length) {
        const start = bytes.subarray(0, filled);
        bytes = fresh();
        bytes.set(start);
      }
      bytes.set(piece, filled);
      at += piece.length;
      filled += piece.length;
      if (filled < size) break;
      const block = bytes.subarray(0, cutOf(bytes));
      const tail = bytes.subarray(block.length);
      bytes = fresh();
      bytes.set(tail);
      filled = tail.length;
      yield { bytes: block, isLast: false };
    }
  }
  yield { bytes: bytes.subarray(0, filled), isLast: true };
}

/**
 * The result of each block, with the number of its first line. One that was parsed `early` counts only if the block
 * before it ended with a record; otherwise it is parsed again, behind what that one left.
 */
export async function* inSequence<R extends Progress>(
  blocks: AsyncIterable<Block & { readonly early?: R | undefined }>,
  parse: (block: Block, line: number) => R,
  { file, line, spare }: { file: string; line: number; spare: ArrayBuffer[] },
): AsyncGenerator<[result: R, line: number]> {
  let left = new Uint8Array();
  for await (const { bytes, isLast, early } of blocks) {
    let result = left.length === 0 ? early : undefined;
    left = left.length === 0 ? bytes : (concatBytes([left, bytes]) as typeof left);
    for (let isFull = true; isFull; result = undefined) {
      await pause();
      result ??= parse({ bytes: left, isLast }, line);
      const { failure } = result;
      if (failure) throw new LakeError("invalid-input", `${atLine(line + failure.line, file)}: ${failure.reason}`);
      yield [result, line];
      line += result.lines;
      left = left.subarray(result.consumed);
      isFull = result.isFull === true;
    }
    if (left.length > RECORD_BYTES) {
      const reason = `the record is longer than the limit of ${RECORD_BYTES} bytes; a quote may have been left open`;
      throw new LakeError("limit-exceeded", `${atLine(line, file)}: ${reason}`);
    }
    left = left.slice();
    spare.push(bytes.buffer);
  }
}

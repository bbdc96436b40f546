import { corrupt } from "../../base/lake-error.ts";
import type { Arena, Region } from "../../columns/kernels/arena.ts";
import type { Decoding } from "../reader/decoding.ts";
import type { ByteStream, Positions } from "./byte-stream.ts";

/** No run takes more bytes, or gives more values. */
const RUN_BYTES = 4608;
const RUN_VALUES = 1040;

/** Integers come as 8 bytes each, and the others as one. */
export type RunKind = "signed" | "unsigned" | "byte" | "boolean";

/**
 * Lets a kernel decode what is ready of a stream, again and again, until it has given `wanted` values. The kernel starts
 * no value at or after `stop`, behind which `margin` bytes are ready unless the stream ends.
 */
export function* drain(
  stream: ByteStream,
  wanted: number,
  margin: number,
  decode: (stop: number, done: number) => number,
): Decoding<number> {
  let done = 0;
  while (done < wanted) {
    if (stream.end - stream.at <= margin) yield* stream.fill(margin + 1);
    if (stream.at === stream.end) throw corrupt("a stream ends before its values do");
    done += decode(stream.isLast ? stream.end : stream.end - margin, done);
    stream.at = stream.heap.kernels.cursor();
  }
  return done;
}

/** The values of a run length encoded stream. */
export class RunReader {
  readonly #stream: ByteStream;
  readonly #kind: RunKind;
  readonly #isV2: boolean;
  readonly #width: number;
  readonly #values: Region;
  /** Of the values in the region, how many were handed out, and how many there are. */
  #taken = 0;
  #count = 0;

  constructor(stream: ByteStream, kind: RunKind, isV2: boolean, arena: Arena) {
    this.#stream = stream;
    this.#kind = kind;
    this.#isV2 = isV2;
    this.#width = kind === "signed" || kind === "unsigned" ? 8 : 1;
    this.#values = arena.region();
  }

  *seek(positions: Positions | undefined): Decoding<void> {
    yield* this.#stream.seek(positions);
    this.#taken = this.#count = 0;
    if (!positions) return;
    const passed = this.#kind === "boolean" ? positions() * 8 + positions() : positions();
    if (passed > RUN_VALUES * 2) throw corrupt("the row index points outside a run");
    yield* this.take(passed);
  }

  /** The address of the next values, good until the next call. */
  *take(count: number): Decoding<number> {
    const stream = this.#stream;
    const { heap } = stream;
    const { kernels } = heap;
    const [kind, width, values] = [this.#kind, this.#width, this.#values];
    const left = this.#count - this.#taken;
    if (left < count || values.address === 0) {
      heap.bytes.copyWithin(values.address, values.address + this.#taken * width, values.address + this.#count * width);
      const start = values.reserve((count + RUN_VALUES + 8) * width, left * width) + left * width;
      const decode = (stop: number, done: number): number => {
        const [to, wanted] = [start + done * width, count - left - done];
        if (width === 8)
          return kernels.readIntegerRuns(stream.at, stop, stream.end, to, wanted, this.#isV2, kind === "signed");
        return (kind === "byte" ? kernels.readByteRuns : kernels.readBooleanRuns)(
          stream.at,
          stop,
          stream.end,
          to,
          wanted,
        );
      };
      this.#taken = 0;
      this.#count = left + (yield* drain(stream, count - left, RUN_BYTES, decode));
    }
    this.#taken += count;
    return values.address + (this.#taken - count) * width;
  }
}

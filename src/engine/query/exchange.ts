// Where rows wait between the stages of a query. This is the one place that spills: whatever does not fit a worker is
// dealt into parts that do, and parts beyond the memory go to a temporary file.
import { platform } from "#platform";
import type { ScratchFile } from "../../base/platform/platform.ts";
import type { Chunk } from "../../columns/vectors/chunk.ts";
import { usingScratch } from "../sort/spilled-run.ts";
import type { ChunkOutput } from "./pipeline.ts";

/** What a chunk costs besides its buffer. */
const CHUNK_OVERHEAD = 256;

export interface Piece {
  readonly rows: number;
  readonly bytes: number;
  /** Some values of the column that it is to be sorted by. */
  readonly samples: readonly Uint8Array[];
  /** Its buffer stays the piece's. */
  peek(): Chunk;
  /** For its last reader, to whom its buffer then belongs. */
  take(): Chunk;
}

export const rowsIn = (pieces: readonly Piece[]): number => pieces.reduce((rows, piece) => rows + piece.rows, 0);
export const bytesIn = (pieces: readonly Piece[]): number => pieces.reduce((bytes, piece) => bytes + piece.bytes, 0);

/** The memory that all the exchanges of one query share. */
export class ExchangeMemory {
  free: number;
  spilledBytes = 0;
  readonly open = new Set<Exchange>();

  constructor(bytes: number) {
    this.free = bytes;
  }

  close(): void {
    for (const exchange of this.open) exchange.close();
  }
}

export class Exchange {
  /** By part. */
  readonly parts = new Map<number, Piece[]>();
  readonly #memory: ExchangeMemory;
  readonly #held = new Set<ArrayBuffer>();
  #file: ScratchFile | undefined;
  #fileBytes = 0;

  constructor(memory: ExchangeMemory) {
    this.#memory = memory;
    memory.open.add(this);
  }

  get pieces(): Piece[] {
    return [...this.parts.values()].flat();
  }

  add({ chunk, part, samples = [] }: ChunkOutput): void {
    const bytes = chunk.buffer.byteLength;
    const piece = {
      rows: chunk.rows,
      samples,
      bytes: bytes + CHUNK_OVERHEAD,
      ...(bytes <= this.#memory.free || bytes === 0 ? this.#hold(chunk) : this.#spill(chunk)),
    };
    this.parts.get(part)?.push(piece) ?? this.parts.set(part, [piece]);
  }

  #hold(given: Chunk): Pick<Piece, "peek" | "take"> {
    let chunk: Chunk | undefined = given;
    this.#held.add(chunk.buffer);
    this.#memory.free -= chunk.buffer.byteLength;
    const take = (): Chunk => {
      const taken = chunk!;
      if (this.#held.delete(taken.buffer)) this.#memory.free += taken.buffer.byteLength;
      chunk = undefined;
      return taken;
    };
    return { peek: () => chunk!, take };
  }

  #spill({ buffer, ...rest }: Chunk): Pick<Piece, "peek" | "take"> {
    const [position, length] = [this.#fileBytes, buffer.byteLength];
    const file = usingScratch(() => this.#file ?? platform.openScratch());
    this.#file = file;
    usingScratch(() => file.write(new Uint8Array(buffer)));
    platform.free([buffer]);
    this.#fileBytes += length;
    this.#memory.spilledBytes += length;
    const read = (): Chunk => {
      if (!this.#file) throw new Error("the query has ended");
      return { ...rest, buffer: usingScratch(() => file.readAt(position, length)) };
    };
    return { peek: read, take: read };
  }

  close(): void {
    for (const { byteLength } of this.#held) this.#memory.free += byteLength;
    platform.free([...this.#held]);
    this.#held.clear();
    this.#file?.close();
    this.#file = undefined;
    this.#memory.open.delete(this);
  }
}

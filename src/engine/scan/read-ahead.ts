import { concatBytes } from "../../base/bytes.ts";
import { KIB, MIB } from "../../base/limits.ts";
import type { ByteRange } from "../../files/reader/decoding.ts";
import type { Part } from "./job.ts";

/** Ranges this close are fetched together, since a request costs more than the bytes between them. */
export const MERGE_GAP = 64 * KIB;
/** One connection is slower than several, so a longer stretch is split. */
const BLOCK_BYTES = 8 * MIB;
const MOST_BLOCKS = 64;

interface Block extends ByteRange {
  bytes?: Promise<Uint8Array>;
}

/** What the jobs of one row group will read between them. */
interface Group {
  readonly file: string;
  readonly task: number;
  readonly rowGroup: number;
  readonly blocks: readonly Block[];
  readonly bytes: number;
  unfinishedParts: number;
}

function toBlocks(ranges: readonly ByteRange[], size: number): Block[] {
  const stretches: { from: number; to: number }[] = [];
  for (const { offset, length } of ranges.toSorted((left, right) => left.offset - right.offset)) {
    const [last, to] = [stretches.at(-1), Math.min(offset + length, size)];
    if (last && offset - last.to <= MERGE_GAP) last.to = Math.max(last.to, to);
    else if (to > offset) stretches.push({ from: offset, to });
  }
  return stretches.flatMap(({ from, to }) => {
    const step = Math.ceil((to - from) / Math.ceil((to - from) / BLOCK_BYTES));
    const offsets = Array.from({ length: Math.ceil((to - from) / step) }, (_, at) => from + at * step);
    return offsets.map((offset) => ({ offset, length: Math.min(step, to - offset) }));
  });
}

/** The blocks that hold a range between them, if they do. */
function blocksOf({ blocks }: Group, offset: number, length: number): Block[] | undefined {
  const end = offset + length;
  const touched = blocks.filter((block) => block.offset < end && offset < block.offset + block.length);
  const held = touched.map((block) => Math.min(end, block.offset + block.length) - Math.max(offset, block.offset));
  return length > 0 && held.reduce((sum, count) => sum + count, 0) === length ? touched : undefined;
}

/**
 * Fetches the row groups that will be read whole, in a few large requests and before their jobs start, as far as they
 * fit the budget. The jobs of any other row group fetch their own pages.
 */
export class ReadAhead {
  readonly #budget: number;
  readonly #fetch: (file: string, offset: number, length: number) => Promise<Uint8Array>;
  /** In the order of the scan. */
  #waiting: Group[] = [];
  #held: Group[] = [];

  constructor(budget: number, fetch: (file: string, offset: number, length: number) => Promise<Uint8Array>) {
    this.#budget = budget;
    this.#fetch = fetch;
  }

  /** Takes the parts that a file's first job has named. */
  add(task: number, file: string, size: number, parts: readonly Part[]): void {
    const groups = new Map<number, Group>();
    for (const { rowGroup, stored } of parts) {
      if (stored && !groups.has(rowGroup)) {
        const blocks = toBlocks(stored, size);
        const bytes = blocks.reduce((sum, { length }) => sum + length, 0);
        groups.set(rowGroup, { file, task, rowGroup, blocks, bytes, unfinishedParts: 0 });
      }
      if (stored) groups.get(rowGroup)!.unfinishedParts++;
    }
    const fitting = [...groups.values()].filter(({ bytes }) => bytes <= this.#budget);
    this.#waiting = [...this.#waiting, ...fitting].sort((left, right) => left.task - right.task);
    this.#fill();
  }

  /** A job starts on these parts. If their row group has found no room by now, it would be fetched twice. */
  start(task: number, parts: readonly Part[]): void {
    const isStarted = (group: Group): boolean =>
      group.task === task && parts.some(({ rowGroup }) => rowGroup === group.rowGroup);
    this.#waiting = this.#waiting.filter((group) => !isStarted(group));
  }

  /** A job has ended, and handed back the `rest` of its parts. */
  finish(task: number, parts: readonly Part[], rest: readonly Part[]): void {
    for (const group of this.#held) {
      const count = (some: readonly Part[]): number =>
        some.filter(({ rowGroup }) => rowGroup === group.rowGroup).length;
      if (group.task === task) group.unfinishedParts += count(rest) - count(parts);
    }
    this.#held = this.#held.filter(({ unfinishedParts }) => unfinishedParts > 0);
    this.#fill();
  }

  /** A copy of the range, if it has been fetched or is on its way. */
  read(file: string, offset: number, length: number): Promise<Uint8Array> | undefined {
    for (const group of this.#held) {
      const pieces = (group.file === file ? blocksOf(group, offset, length) : undefined)?.map(async (block) =>
        (await block.bytes!).subarray(Math.max(0, offset - block.offset), offset + length - block.offset),
      );
      if (pieces) return Promise.all(pieces).then(concatBytes);
    }
    return undefined;
  }

  #fill(): void {
    let bytes = this.#held.reduce((sum, group) => sum + group.bytes, 0);
    let blocks = this.#held.reduce((sum, group) => sum + group.blocks.length, 0);
    while (this.#waiting.length > 0 && blocks < MOST_BLOCKS && bytes + this.#waiting[0]!.bytes <= this.#budget) {
      const group = this.#waiting.shift()!;
      this.#held.push(group);
      bytes += group.bytes;
      blocks += group.blocks.length;
      for (const block of group.blocks) {
        block.bytes = this.#fetch(group.file, block.offset, block.length);
        // It surfaces if a job gets that far.
        block.bytes.catch(() => {});
      }
    }
  }
}

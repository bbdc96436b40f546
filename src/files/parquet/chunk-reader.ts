import { corrupt, LakeError, unsupported } from "../../base/lake-error.ts";
import type { Scalar } from "../../base/scalar.ts";
import { BatchBudget } from "../../columns/batch-budget.ts";
import { Arena } from "../../columns/kernels/arena.ts";
import { ValueBuffer } from "../../columns/value-buffer.ts";
import { type LeafReader, type ReadTarget, type SliceStats, sliceAt } from "../reader/data-file.ts";
import type { ByteRange, Decoding } from "../reader/decoding.ts";
import { type Dictionary, dictionaryOf } from "../reader/leaf-batch.ts";
import { bloomMayContain } from "./bloom-filter.ts";
import { DataPage } from "./data-page.ts";
import type { Chunk, ParquetFile } from "./footer.ts";
import { type ColumnMetaData, Encoding, isDictionaryEncoding, type PageLocation, PageType } from "./format.ts";
import { readOffsetIndex, readPageStats } from "./page-index.ts";
import { HEADER_GUESS, type Page, PageReader, SMALL_CHUNK } from "./page-reader.ts";
import { statsReader } from "./statistics.ts";
import { createValueDecoder } from "./value-decoders.ts";

function isWhollyCoded({ encodingStats, encodings }: ColumnMetaData): boolean {
  if (encodingStats?.length) {
    return encodingStats.every(
      ({ pageType, encoding }) => pageType === PageType.DICTIONARY_PAGE || isDictionaryEncoding(encoding),
    );
  }
  // With the newer name, PLAIN is listed for the dictionary itself, and so a fallback cannot be told.
  const levels = [Encoding.RLE, Encoding.BIT_PACKED];
  return (
    encodings.includes(Encoding.PLAIN_DICTIONARY) &&
    encodings.every((used) => used === Encoding.PLAIN_DICTIONARY || levels.includes(used))
  );
}

function valuesOf({ header }: Page): { numValues: number; encoding: Encoding } | undefined {
  if (header.type !== PageType.DATA_PAGE && header.type !== PageType.DATA_PAGE_V2) return undefined;
  const values = header.dataPageV2 ?? header.dataPage;
  if (!values) throw corrupt("a data page has no header of its own");
  return values;
}

/** Reads any rows of one column chunk. Going forward is cheapest, and pages that are passed over are not decompressed. */
export class ChunkReader implements LeafReader {
  pagesRead = 0;
  readonly chunk: Chunk;
  readonly #file: ParquetFile;
  readonly #arena: Arena;
  readonly #pageArena: Arena;
  readonly #pages: PageReader;
  /** Pages that start with a row: all of them from the offset index, or else those met so far. */
  #known: PageLocation[];
  #indexed: boolean | undefined;
  #dictionary: Dictionary | null | undefined;
  #page: DataPage | undefined;
  #nextPage: number;
  /** How many rows have been started. NaN after a read that was cut off. */
  #row = 0;

  constructor(chunk: Chunk, file: ParquetFile, arena: Arena) {
    this.#file = file;
    this.chunk = chunk;
    this.#arena = arena;
    this.#pageArena = new Arena(arena.heap);
    this.#pages = new PageReader(chunk, file.size, arena);
    this.#known = [{ offset: chunk.start, size: 0, firstRow: 0 }];
    this.#nextPage = chunk.start;
  }

  get size(): { levels: number; bytes: number } {
    const { numValues, totalUncompressedSize, sizeStatistics } = this.chunk.meta;
    return { levels: numValues, bytes: sizeStatistics?.unencodedByteArrayDataBytes ?? totalUncompressedSize };
  }

  *sliceStats(): Decoding<SliceStats[] | undefined> {
    const { chunk } = this;
    const pages = chunk.columnIndex && (yield* this.offsetIndex());
    if (pages && pages.length > 1) return yield* readPageStats(chunk, pages, statsReader(this.#file, chunk.leaf));
    return undefined;
  }

  mayContain(values: readonly Scalar[]): Decoding<boolean> {
    return bloomMayContain(this.#file, this.chunk, values, this.#arena);
  }

  *wholeDictionary(): Decoding<Dictionary | null> {
    return isWhollyCoded(this.chunk.meta) ? yield* this.dictionary() : null;
  }

  /** Where the offset index is, unless there is none or it is loaded. */
  get missingIndex(): ByteRange | undefined {
    return this.#indexed === undefined ? this.chunk.offsetIndex : undefined;
  }

  /** Loads the offset index, if there is a sound one, so that any page can be reached directly. */
  *offsetIndex(): Decoding<readonly PageLocation[] | undefined> {
    if (this.#indexed === undefined) {
      const pages = yield* readOffsetIndex(this.chunk);
      this.#indexed = pages !== undefined;
      this.#known = pages ?? this.#known;
    }
    return this.#indexed ? this.#known : undefined;
  }

  /** The bytes that reading these row ranges will ask for. */
  bytesFor(ranges: readonly number[]): ByteRange[] {
    const known = this.#known;
    const { start, end } = this.chunk;
    const between = (from: number, to: number): ByteRange => ({
      offset: from,
      length: Math.min(to + HEADER_GUESS, end) - from,
    });
    const needed =
      this.#indexed && this.#dictionary === undefined && known[0]!.offset > start
        ? [between(start, known[0]!.offset)]
        : [];
    for (let at = 0; at < ranges.length; at += 2) {
      const from = ranges[at] === this.#row ? this.#nextPage : known[sliceAt(known, ranges[at]!)]!.offset;
      needed.push(between(from, known[sliceAt(known, ranges[at + 1]! - 1) + 1]?.offset ?? end));
    }
    return end - start <= SMALL_CHUNK ? [between(start, end)] : needed;
  }

  close(): void {
    this.#pageArena.release();
  }

  /** `null` if the chunk has none. It must not be loaded while a page is being read, whose bytes it would replace. */
  *dictionary(): Decoding<Dictionary | null> {
    if (this.#dictionary !== undefined) return this.#dictionary;
    const page = yield* this.#pages.header(this.chunk.start);
    const { type, dictionaryPage } = page.header;
    this.#dictionary = null;
    if (type !== PageType.DICTIONARY_PAGE || !dictionaryPage) return null;
    const { encoding, numValues: count } = dictionaryPage;
    if (encoding !== Encoding.PLAIN && encoding !== Encoding.PLAIN_DICTIONARY) {
      throw unsupported(`a dictionary in the encoding ${Encoding[encoding] ?? encoding} is not supported`);
    }
    const { start, end } = yield* this.#pages.body(page);
    const { leaf } = this.chunk;
    const arena = this.#arena;
    if (count * (leaf.width || 4) > (end - start) * (leaf.width === 1 ? 8 : 1))
      throw corrupt("a dictionary ends before its values do");
    const buffer = new ValueBuffer(arena, leaf.width);
    const budget = new BatchBudget();
    budget.start(2, Infinity);
    buffer.reserveData(end - start);
    createValueDecoder(Encoding.PLAIN, leaf, { start, end, capacity: count, arena }).read(count, buffer, budget);
    this.#dictionary = dictionaryOf(buffer.values, arena);
    return this.#dictionary;
  }

  /** Finds the pages of a column that is not repeated by walking their headers. */
  *walkPages(): Decoding<readonly PageLocation[]> {
    yield* this.#advance(this.chunk.rows - this.#row, undefined);
    return this.#known;
  }

  *read(first: number, rows: number, target: ReadTarget): Decoding<void> {
    try {
      const known = this.#known[sliceAt(this.#known, first)]!;
      if (!(this.#row <= first) || known.firstRow > this.#row) {
        this.#page = undefined;
        this.#nextPage = known.offset;
        this.#row = known.firstRow;
      }
      if (first > this.#row) yield* this.#advance(first - this.#row, undefined);
      yield* this.#advance(rows, target);
      target.batch.rows += rows;
    } catch (error) {
      this.#row = Number.NaN;
      if (!(error instanceof LakeError) || error.file !== undefined || error.code === "aborted") throw error;
      throw new LakeError(error.code, `in column ${this.chunk.leaf.path}, ${error.reason}`);
    }
  }

  /** Reads `rows` whole rows into the target, or skips them if there is none. */
  *#advance(rows: number, target: ReadTarget | undefined): Decoding<void> {
    const { kernels } = this.#arena.heap;
    const end = this.#row + rows;
    const repeated = this.chunk.leaf.levels.repetition > 0;
    for (;;) {
      const page = this.#page;
      if (!page?.left) {
        // Only a repeated column's last row can go on in the next page, and not where there is an offset index.
        if (this.#row === end && (!repeated || this.#indexed || this.#nextPage >= this.chunk.end)) return;
        yield* this.#turnPage(target || repeated ? 0 : end - this.#row);
        continue;
      }
      const wanted = end - this.#row;
      const count = repeated ? kernels.findRowStart(page.repetitions, page.left, wanted) : Math.min(page.left, wanted);
      this.#row += repeated ? kernels.countLevel(page.repetitions, count, 0) : count;
      target?.budget.charge(count * target.levelBytes);
      if (!target) page.skip(count);
      else if (target.values) page.read(count, target.batch, target.budget);
      else page.readLevels(count, target.batch);
      if (page.left > 0) return;
    }
  }

  /** Opens the next page, or passes over it if it is no data page or has at most `skippable` values. */
  *#turnPage(skippable: number): Decoding<void> {
    const { leaf, end } = this.chunk;
    const offset = this.#nextPage;
    if (offset >= end) throw corrupt("the pages hold fewer rows than the footer says");
    const page = yield* this.#pages.header(offset);
    const values = valuesOf(page);
    this.#page = undefined;
    this.#nextPage = page.next;
    if (!values?.numValues) return;
    if (values.numValues <= skippable) {
      this.#notePage(offset, true);
      this.#row += values.numValues;
      return;
    }
    const dictionary = isDictionaryEncoding(values.encoding) ? yield* this.dictionary() : null;
    const bytes = yield* this.#pages.body(page);
    this.#pageArena.release();
    const opened = new DataPage(leaf, page.header, bytes, dictionary ?? undefined, this.#pageArena);
    this.#notePage(offset, !opened.repetitions || this.#arena.heap.bytes[opened.repetitions] === 0);
    this.#page = opened;
    this.pagesRead++;
  }

  /** Remembers where the page is, or checks that the offset index agrees, since a wrong one would misplace rows. */
  #notePage(offset: number, startsRow: boolean): void {
    const firstRow = this.#row;
    const known = this.#known[sliceAt(this.#known, firstRow)]!;
    if (!startsRow && firstRow === 0) throw corrupt("the first page starts in the middle of a row");
    if (this.#indexed) {
      if (!startsRow || known.firstRow !== firstRow) throw corrupt("the offset index does not agree with the pages");
    } else if (startsRow && firstRow > this.#known.at(-1)!.firstRow) {
      this.#known.push({ offset, size: 0, firstRow });
    }
  }
}

// Parquet's encoder works a column chunk at a time, so that the chunks of a row group can be made on different threads.

import { concatBytes } from "../../../base/bytes.ts";
import type { Steps } from "../../../base/pause.ts";
import type { Arena } from "../../../columns/kernels/arena.ts";
import { withArenaSteps } from "../../../columns/kernels/instances.ts";
import { convertValues, dataSizeOf } from "../../../columns/values.ts";
import { PhysicalType } from "../../reader/physical-type.ts";
import { type ColumnMetaData, Encoding, type PageLocation, PageType } from "../format.ts";
import type { BloomSettings } from "./bloom-writer.ts";
import { BloomWriter } from "./bloom-writer.ts";
import { type Bounds, findBounds, mergeBounds } from "./bounds.ts";
import { chunkStatistics, encodeColumnIndex } from "./chunk-statistics.ts";
import { bitWidth, Dictionary } from "./dictionary.ts";
import type { Leaf } from "./file-schema.ts";
import type { LeafPart } from "./leaf-part.ts";
import { PageBuffer } from "./page-buffer.ts";
import { CODECS, type PageCompression, PageWriter } from "./page-writer.ts";
import { plainSize, toPhysical, writePlain } from "./physical-values.ts";

export interface ChunkSettings extends PageCompression {
  readonly pageRows: number;
  readonly pageBytes: number;
  readonly dictionaryBytes: number;
  readonly bloomFilters?: ReadonlyMap<number, BloomSettings> | undefined;
}

/** A column chunk as plain data. Its offsets count from its own start, since its place in the file is not known yet. */
export interface EncodedChunk {
  readonly bytes: Uint8Array;
  readonly metaData: ColumnMetaData;
  readonly pages: readonly PageLocation[];
  readonly columnIndex: Uint8Array | undefined;
  readonly bloomFilter: Uint8Array | undefined;
  readonly bounds: Bounds;
}

const LEVEL_ENCODINGS = { definitionEncoding: Encoding.RLE, repetitionEncoding: Encoding.RLE };

class ChunkEncoder {
  readonly #leaf: Leaf;
  readonly #settings: ChunkSettings;
  readonly #arena: Arena;
  readonly #buffer: PageBuffer;
  readonly #dictionary: Dictionary | undefined;
  readonly #bloom: BloomWriter | undefined;
  readonly #dataPages: PageWriter;
  readonly #pages: (PageLocation & { readonly bounds: Bounds })[] = [];
  #codedPages = 0;
  #rows = 0;
  #valueBytes = 0;

  constructor(leaf: Leaf, settings: ChunkSettings, arena: Arena) {
    this.#leaf = leaf;
    this.#settings = settings;
    this.#arena = arena;
    this.#buffer = new PageBuffer(leaf, arena, settings.pageRows, settings.pageBytes);
    this.#dataPages = new PageWriter(settings, arena);
    const bloom = leaf.physical === PhysicalType.BOOLEAN ? undefined : settings.bloomFilters?.get(leaf.key);
    this.#bloom = bloom && new BloomWriter(bloom, arena);
    const isPlain =
      leaf.physical === PhysicalType.BOOLEAN || leaf.type.kind === "null" || settings.dictionaryBytes === 0;
    this.#dictionary = isPlain ? undefined : new Dictionary(arena, leaf.width, settings.dictionaryBytes);
  }

  *add(part: LeafPart): Steps<void> {
    for (let row = this.#buffer.fill(part, 0); row < part.rows; row = this.#buffer.fill(part, row)) {
      this.#flush();
      yield;
    }
  }

  #flush(): void {
    this.#arena.scoped(() => this.#writeDataPage());
    this.#rows += this.#buffer.rows;
    this.#buffer.clear();
  }

  #writeDataPage(): void {
    const [leaf, arena, dictionary] = [this.#leaf, this.#arena, this.#dictionary];
    const { kernels } = arena.heap;
    const { levels, repetitions, definitions } = this.#buffer;
    const values = convertValues(this.#buffer.values.values, toPhysical(leaf), arena);
    const indexes = dictionary?.index(values);
    this.#bloom?.add(values);
    const coded = indexes ? { indexes, entries: dictionary!.entries.values } : undefined;
    const bounds = findBounds(leaf, levels, values, coded, arena);

    // A level or an index takes less than a byte more than it does here, with its share of the headers of runs.
    const start = arena.take(levels * 4 + (indexes ? values.count * 5 : plainSize(values, arena)) + 64);
    let end = start;
    if (leaf.maxRepetition > 0)
      end = kernels.writeLevels(repetitions.address, levels, bitWidth(leaf.maxRepetition), end);
    if (leaf.maxDefinition > 0)
      end = kernels.writeLevels(definitions.address, levels, bitWidth(leaf.maxDefinition), end);
    end = indexes
      ? kernels.writeIndexes(indexes, values.count, dictionary!.indexWidth, end)
      : writePlain(leaf, values, end, arena);

    const offset = this.#dataPages.size;
    const dataPage = {
      numValues: levels,
      encoding: indexes ? Encoding.RLE_DICTIONARY : Encoding.PLAIN,
      ...LEVEL_ENCODINGS,
    };
    this.#dataPages.write({ type: PageType.DATA_PAGE, dataPage }, start, end);
    this.#pages.push({ offset, size: this.#dataPages.size - offset, firstRow: this.#rows, bounds });
    if (indexes) this.#codedPages++;
    this.#valueBytes += dataSizeOf(values, arena);
  }

  #writeDictionaryPage(): PageWriter {
    const writer = new PageWriter(this.#settings, this.#arena);
    if (this.#codedPages === 0) return writer;
    const arena = this.#arena;
    const entries = this.#dictionary!.entries.values;
    const start = arena.take(plainSize(entries, arena));
    const dictionaryPage = { numValues: entries.count, encoding: Encoding.PLAIN };
    writer.write(
      { type: PageType.DICTIONARY_PAGE, dictionaryPage },
      start,
      writePlain(this.#leaf, entries, start, arena),
    );
    return writer;
  }

  finish(): EncodedChunk {
    this.#flush();
    const [leaf, pages, coded] = [this.#leaf, this.#pages, this.#codedPages];
    const first = this.#writeDictionaryPage();
    const bytes = concatBytes([first.written, this.#dataPages.written]);
    const dataPageOffset = first.size;
    const pageBounds = pages.map((page) => page.bounds);
    const bounds = pageBounds.reduce(mergeBounds);
    const metaData: ColumnMetaData = {
      type: leaf.physical,
      encodings: [Encoding.PLAIN, Encoding.RLE, ...(coded ? [Encoding.RLE_DICTIONARY] : [])],
      pathInSchema: leaf.pathInSchema,
      codec: CODECS[this.#settings.codec],
      numValues: bounds.levels,
      totalUncompressedSize: first.uncompressedSize + this.#dataPages.uncompressedSize,
      totalCompressedSize: bytes.length,
      dataPageOffset,
      statistics: chunkStatistics(leaf, bounds),
      encodingStats: [
        { pageType: PageType.DICTIONARY_PAGE, encoding: Encoding.PLAIN, count: Math.min(coded, 1) },
        { pageType: PageType.DATA_PAGE, encoding: Encoding.RLE_DICTIONARY, count: coded },
        { pageType: PageType.DATA_PAGE, encoding: Encoding.PLAIN, count: pages.length - coded },
      ].filter(({ count }) => count > 0),
      sizeStatistics: leaf.width ? undefined : { unencodedByteArrayDataBytes: this.#valueBytes },
    };
    return {
      bytes,
      metaData,
      pages: pages.map(({ offset, size, firstRow }) => ({ offset: dataPageOffset + offset, size, firstRow })),
      bloomFilter: this.#bloom?.finish(),
      columnIndex: encodeColumnIndex(leaf, pageBounds),
      bounds,
    };
  }
}

/** Encodes a leaf's share of a row group, which has a row at least. The bytes depend on nothing but the arguments. */
export function encodeChunk(leaf: Leaf, parts: readonly LeafPart[], settings: ChunkSettings): Steps<EncodedChunk> {
  return withArenaSteps(function* (arena) {
    const encoder = new ChunkEncoder(leaf, settings, arena);
    for (const part of parts) yield* encoder.add(part);
    return encoder.finish();
  });
}

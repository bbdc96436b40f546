// Parquet as a `DataFile`. The specification is apache/parquet-format: its README, and parquet.thrift.
import type { Arena } from "../../columns/kernels/arena.ts";
import { loadCompression } from "../codecs/compression.ts";
import type { DataFile, GroupReader } from "../reader/data-file.ts";
import { type Decoding, known } from "../reader/decoding.ts";
import { ChunkReader } from "./chunk-reader.ts";
import { chunkOf, type ParquetFile, type RowGroup, readFooter } from "./footer.ts";
import { firstSafeValue, rebaseOldValues } from "./legacy-calendar.ts";
import { statsReader } from "./statistics.ts";

function openRowGroup(file: ParquetFile, group: RowGroup, arena: Arena): GroupReader {
  const readers: ChunkReader[] = [];
  return {
    leaf(node) {
      readers.push(new ChunkReader(chunkOf(file, group, node), file, arena));
      return readers.at(-1)!;
    },
    async loadCodecs() {
      for (const compression of new Set(readers.map(({ chunk }) => chunk.compression)))
        if (compression) await loadCompression(compression);
    },
    *loadIndexes(expect) {
      expect(readers.flatMap((reader) => reader.missingIndex ?? []));
      for (const reader of readers) yield* reader.offsetIndex();
    },
    // A page that two parts share is decompressed twice, so these are the pages of the largest column.
    *entryPoints(isLocal) {
      const [largest] = readers.toSorted(
        (a, b) => b.chunk.meta.totalUncompressedSize - a.chunk.meta.totalUncompressedSize,
      );
      // Without an offset index each part would have to fetch its chunks from their start.
      if (!largest || !(isLocal || readers.every(({ chunk }) => chunk.offsetIndex))) return undefined;
      const isWalkable = isLocal && largest.chunk.leaf.levels.repetition === 0;
      return (yield* largest.offsetIndex()) ?? (isWalkable ? yield* largest.walkPages() : []);
    },
    bytesFor: (ranges) => known(readers.flatMap((reader) => reader.bytesFor(ranges))),
    storedBytes: () => readers.map(({ chunk }) => ({ offset: chunk.start, length: chunk.end - chunk.start })),
    takePagesRead() {
      const pages = readers.reduce((sum, reader) => sum + reader.pagesRead, 0);
      for (const reader of readers) reader.pagesRead = 0;
      return pages;
    },
  };
}

export function* readParquetFile(size: number, tailGuess: number): Decoding<DataFile> {
  return dataFileOf(yield* readFooter(size, tailGuess));
}

export function dataFileOf(file: ParquetFile): DataFile {
  const { rows, nodes, rowGroups } = file;
  return {
    rows,
    nodes,
    rowGroups,
    rebaseOf(leaf) {
      const firstSafe = firstSafeValue(file, leaf);
      return firstSafe === undefined ? undefined : { firstSafe, step: rebaseOldValues(file, leaf, firstSafe) };
    },
    groupStats(at, leaf) {
      const group = rowGroups[at]!;
      return known(statsReader(file, leaf)(chunkOf(file, group, leaf).meta.statistics ?? {}, group.rows));
    },
    openGroup: (at, arena) => openRowGroup(file, rowGroups[at]!, arena),
  };
}

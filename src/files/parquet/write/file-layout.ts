import { encodeUtf8, littleEndianBytes } from "../../../base/bytes.ts";
import { checkLimit, LIMITS } from "../../../base/limits.ts";
import { ByteWriter } from "../../codecs/byte-writer.ts";
import { type ColumnChunk, fileMetaData, offsetIndex } from "../format.ts";
import type { EncodedChunk } from "./encode-chunk.ts";
import type { FileSchema } from "./file-schema.ts";

export const MAGIC = "PAR1";
/** parquet-java ignores the bounds of strings unless this has a version in this form. It changes if bounds ever must. */
const CREATED_BY = "lakekit version 1.0.0 (build 1)";

interface RowGroup {
  readonly rows: number;
  readonly offset: number;
  readonly columns: ColumnChunk[];
}

/** Gives column chunks their places in a file, and writes what follows the last: bloom filters, the page index and the footer. */
export class FileLayout {
  rows = 0;
  /** Where the next row group starts. */
  offset = MAGIC.length;
  readonly rowGroups: RowGroup[] = [];
  readonly #bloomFilters = new ByteWriter();
  readonly #columnIndexes = new ByteWriter();
  readonly #offsetIndexes = new ByteWriter();

  addRowGroup(rows: number, chunks: readonly EncodedChunk[]): void {
    this.rows += rows;
    this.rowGroups.push({ rows, offset: this.offset, columns: chunks.map((chunk) => this.#place(chunk)) });
  }

  /** The offsets of its indexes count from the first of their kind, until the footer is written. */
  #place({ metaData, pages, columnIndex, bloomFilter }: EncodedChunk): ColumnChunk {
    const start = this.offset;
    this.offset += metaData.totalCompressedSize;
    const [columnIndexOffset, offsetIndexOffset] = [this.#columnIndexes.length, this.#offsetIndexes.length];
    if (columnIndex) this.#columnIndexes.bytes(columnIndex);
    offsetIndex.write(this.#offsetIndexes, {
      pageLocations: pages.map((page) => ({ ...page, offset: start + page.offset })),
    });
    const bloomFilterOffset = this.#bloomFilters.length;
    if (bloomFilter) this.#bloomFilters.bytes(bloomFilter);
    const { dataPageOffset } = metaData;
    return {
      fileOffset: 0,
      metaData: {
        ...metaData,
        dataPageOffset: start + dataPageOffset,
        dictionaryPageOffset: dataPageOffset ? start : undefined,
        bloomFilterOffset,
        bloomFilterLength: bloomFilter?.length,
      },
      offsetIndexOffset,
      offsetIndexLength: this.#offsetIndexes.length - offsetIndexOffset,
      columnIndexOffset,
      columnIndexLength: columnIndex?.length,
    };
  }

  tail({ elements, leaves }: FileSchema, metadata: ReadonlyMap<string, string> | undefined): Uint8Array {
    const tail = new ByteWriter();
    tail.bytes(this.#bloomFilters.written);
    const columnIndexes = this.offset + tail.length;
    tail.bytes(this.#columnIndexes.written);
    const offsetIndexes = this.offset + tail.length;
    tail.bytes(this.#offsetIndexes.written);
    const footer = tail.length;
    const total = (columns: readonly ColumnChunk[], size: "totalCompressedSize" | "totalUncompressedSize"): number =>
      columns.reduce((sum, { metaData }) => sum + metaData![size], 0);
    fileMetaData.write(tail, {
      version: 1,
      schema: elements,
      numRows: this.rows,
      rowGroups: this.rowGroups.map(({ rows, offset, columns }) => ({
        columns: columns.map((column) => () => ({
          ...column,
          metaData: {
            ...column.metaData!,
            bloomFilterOffset: column.metaData!.bloomFilterLength && this.offset + column.metaData!.bloomFilterOffset!,
          },
          offsetIndexOffset: offsetIndexes + column.offsetIndexOffset!,
          columnIndexOffset: column.columnIndexLength && columnIndexes + column.columnIndexOffset!,
        })),
        totalByteSize: total(columns, "totalUncompressedSize"),
        numRows: rows,
        fileOffset: offset,
        totalCompressedSize: total(columns, "totalCompressedSize"),
      })),
      keyValueMetadata: metadata && [...metadata].map(([key, value]) => ({ key, value: encodeUtf8(value) })),
      createdBy: CREATED_BY,
      columnOrders: leaves.map(() => ({ typeOrder: {} })),
    });
    checkLimit("the size of the footer", tail.length - footer, LIMITS.footerBytes);
    tail.bytes(littleEndianBytes(BigInt(tail.length - footer), 4));
    tail.bytes(encodeUtf8(MAGIC));
    return tail.written;
  }
}

import { decodeUtf8, hasMagic, viewOf } from "../../base/bytes.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";
import { checkLimit, KIB, LIMITS } from "../../base/limits.ts";
import { ByteCursor, EndOfInput } from "../codecs/byte-cursor.ts";
import type { Compression } from "../codecs/compression.ts";
import type { Thrift } from "../codecs/thrift.ts";
import type { RowSpan } from "../reader/data-file.ts";
import type { ByteRange, Decoding } from "../reader/decoding.ts";
import type { FileNode, LeafNode } from "../reader/file-node.ts";
import { type ColumnChunk, type ColumnMetaData, type FileMetaData, fileMetaData } from "./format.ts";
import { buildSchema } from "./schema.ts";

/** The footer's length and the magic. */
const TRAILER_BYTES = 8;
const MAGIC_BYTES = 4;
const CODECS = ["none", "snappy", "gzip", "LZO", "brotli", "lz4-legacy", "zstd", "lz4-raw"] as const;

export interface RowGroup extends RowSpan {
  readonly columns: readonly (() => ColumnChunk)[];
}

export interface ParquetFile {
  readonly size: number;
  readonly rows: number;
  readonly nodes: readonly FileNode[];
  readonly rowGroups: readonly RowGroup[];
  readonly createdBy: string;
  readonly columnOrders: FileMetaData["columnOrders"];
  property(key: string): string | undefined;
}

/** One leaf in one row group. */
export interface Chunk {
  readonly leaf: LeafNode;
  readonly rows: number;
  readonly meta: ColumnMetaData;
  readonly compression: Compression | undefined;
  /** From its first page to behind its last. */
  readonly start: number;
  readonly end: number;
  readonly offsetIndex: ByteRange | undefined;
  readonly columnIndex: ByteRange | undefined;
}

export function decodeThrift<T>(type: Thrift<T>, bytes: Uint8Array, what: string): T {
  try {
    return type.read(new ByteCursor(bytes));
  } catch (error) {
    throw error instanceof EndOfInput ? corrupt(`${what} is damaged: it ends too early`) : error;
  }
}

/** `guess` is how much of the tail to ask for first, which is worth more where each request is slow. */
export function* readFooter(size: number, guess = 8 * KIB): Decoding<ParquetFile> {
  if (size < MAGIC_BYTES + TRAILER_BYTES)
    throw corrupt(`not a Parquet file: it is only ${size} bytes long, and may be truncated`);
  const tail = yield { offset: Math.max(0, size - guess), length: Math.min(size, guess) };
  const encrypted = "the file is encrypted, and Parquet encryption is not supported";
  if (hasMagic(tail, tail.length - MAGIC_BYTES, "PARE")) throw unsupported(encrypted);
  if (!hasMagic(tail, tail.length - MAGIC_BYTES, "PAR1")) {
    throw corrupt("not a Parquet file, or a truncated one: it does not end with the magic PAR1");
  }
  const length = viewOf(tail).getUint32(tail.length - TRAILER_BYTES, true);
  const offset = size - TRAILER_BYTES - length;
  if (offset < MAGIC_BYTES) throw corrupt(`the footer's length, ${length}, is more than the file holds`);
  checkLimit("the size of the footer", length, LIMITS.footerBytes);
  const inTail = tail.length - TRAILER_BYTES - length;
  const bytes = inTail >= 0 ? tail.subarray(inTail, inTail + length) : yield { offset, length };
  const metadata = decodeThrift(fileMetaData, bytes, "the footer");
  if (metadata.encryptionAlgorithm) throw unsupported(encrypted);

  const { nodes, leafCount } = buildSchema(metadata.schema);
  // The footer's own total is left at 0 by some writers.
  let rows = 0;
  const rowGroups = metadata.rowGroups.map(({ columns, numRows }): RowGroup => {
    if (columns.length !== leafCount)
      throw corrupt(`a row group has ${columns.length} columns, but the schema has ${leafCount}`);
    checkLimit("the number of rows in a row group", numRows, Number.MAX_SAFE_INTEGER - rows);
    rows += numRows;
    return { rows: numRows, firstRow: rows - numRows, columns };
  });
  return {
    size,
    rows,
    nodes,
    rowGroups,
    createdBy: metadata.createdBy ?? "",
    columnOrders: metadata.columnOrders,
    property(key) {
      const entry = metadata.keyValueMetadata?.find((item) => item.key === key);
      return entry && decodeUtf8(entry.value ?? new Uint8Array());
    },
  };
}

export function checkRange(file: ParquetFile, range: ByteRange, what: string): ByteRange {
  if (range.offset >= 0 && range.length >= 0 && range.offset + range.length <= file.size) return range;
  throw corrupt(`${what} lies outside the file, which may be truncated`);
}

function indexRange(file: ParquetFile, offset: number | undefined, length: number | undefined): ByteRange | undefined {
  if (!offset || !length) return undefined;
  checkLimit("the size of a page index", length, LIMITS.indexBytes);
  return checkRange(file, { offset, length }, "a page index");
}

export function chunkOf(file: ParquetFile, group: RowGroup, leaf: LeafNode): Chunk {
  const chunk = group.columns[leaf.index]!();
  const { metaData: meta } = chunk;
  if (chunk.cryptoMetadata)
    throw unsupported(`column ${leaf.path} is encrypted, and Parquet encryption is not supported`);
  if (chunk.filePath) throw unsupported(`column ${leaf.path} is kept in another file, which is not supported`);
  if (!meta || meta.type !== leaf.physical)
    throw corrupt(`the footer's entry for column ${leaf.path} does not fit the schema`);
  const codec = CODECS[meta.codec];
  if (codec === undefined || codec === "LZO")
    throw unsupported(`the compression codec ${codec ?? meta.codec} is not supported`);
  // Writers put 0 for a page that is absent, and some give a dictionary's offset as the first data page's.
  const start = Math.min(meta.dictionaryPageOffset || Infinity, meta.dataPageOffset || Infinity);
  checkRange(file, { offset: start, length: meta.totalCompressedSize }, `column ${leaf.path}`);
  return {
    leaf,
    rows: group.rows,
    meta,
    compression: codec === "none" ? undefined : codec,
    start,
    end: start + meta.totalCompressedSize,
    offsetIndex: indexRange(file, chunk.offsetIndexOffset, chunk.offsetIndexLength),
    columnIndex: indexRange(file, chunk.columnIndexOffset, chunk.columnIndexLength),
  };
}

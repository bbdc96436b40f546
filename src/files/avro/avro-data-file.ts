// Avro as a `DataFile`. See "Object Container Files" in the Avro specification. It stores rows, so all the wanted leaves
// of a group are decoded in one pass.
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, KIB, LIMITS, MIB } from "../../base/limits.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import { type AvroHeader, avroBlocks, parseAvroHeader, SYNC_BYTES } from "../codecs/avro-file.ts";
import { ByteCursor, EndOfInput } from "../codecs/byte-cursor.ts";
import { type DataFile, type GroupReader, toSpans } from "../reader/data-file.ts";
import type { ByteRange, Decoding } from "../reader/decoding.ts";
import { known } from "../reader/decoding.ts";
import { LeafStore } from "./leaf-store.ts";
import { recordSplitter } from "./record-splitter.ts";
import { type AvroNode, avroNodes } from "./schema.ts";

const HEADER_GUESS = 16 * KIB;
/** A block starts with two varints. */
const BLOCK_HEADER_BYTES = 20;
/** Blocks are decoded together until they reach one of these. */
const GROUP_BYTES = MIB;
const GROUP_ROWS = 65_536;
const GROUP_BLOCKS = 256;

function* readHeader(size: number): Decoding<AvroHeader> {
  for (let length = Math.min(size, HEADER_GUESS); ; length = Math.min(size, length * 8)) {
    checkLimit("the size of the header", length, LIMITS.footerBytes);
    try {
      return parseAvroHeader(length > 0 ? yield { offset: 0, length } : new Uint8Array());
    } catch (error) {
      if (!(error instanceof EndOfInput) || length === size) throw error;
    }
  }
}

/** Avro has no footer, so rows are counted by going from block to block. Gives each group's end and rows in turn. */
function* walkBlocks(size: number, start: number): Decoding<number[]> {
  const outline: number[] = [];
  for (let [offset, rows, blocks] = [start, 0, 0]; offset < size; ) {
    const cursor = new ByteCursor(yield { offset, length: Math.min(BLOCK_HEADER_BYTES, size - offset) });
    const [count, bytes] = [cursor.integer(), cursor.integer()];
    checkLimit("the number of records in a block", count, LIMITS.avroBlockItems);
    checkLimit("the size of a block", bytes, LIMITS.metadataBytes);
    offset += cursor.position + bytes + SYNC_BYTES;
    if (offset > size) throw corrupt("a block runs past the end of the file, which may be truncated");
    rows += count;
    if (
      offset < size &&
      ++blocks < GROUP_BLOCKS &&
      rows < GROUP_ROWS &&
      offset - (outline.at(-2) ?? start) < GROUP_BYTES
    )
      continue;
    outline.push(offset, rows);
    [rows, blocks] = [0, 0];
  }
  return outline;
}

/** All the wanted leaves are decoded together, when the first is read. */
function openGroup(
  range: ByteRange,
  rows: number,
  header: AvroHeader,
  fields: readonly AvroNode[],
  arena: Arena,
): GroupReader {
  const stores = new Map<number, LeafStore>();
  let isDecoded = false;
  const decode = (bytes: Uint8Array): void => {
    const split = recordSplitter(fields, stores);
    let left = rows;
    for (const [block, count] of avroBlocks(bytes, header)) {
      for (let row = 0; row < count; row++) split(block, 0);
      left -= count;
    }
    if (left !== 0) throw corrupt("the file changed while it was being read");
    isDecoded = true;
  };
  return {
    bytesFor: () => known(isDecoded || stores.size === 0 ? [] : [range]),
    leaf(node) {
      const store = new LeafStore(node);
      stores.set(node.index, store);
      return {
        *read(first, count, target) {
          if (!isDecoded) decode(yield range);
          store.copyRows(first, count, target, arena);
        },
        close() {},
      };
    },
  };
}

/** `earlier` is the outline that an earlier opening of the file gave. */
export function* readAvroFile(size: number, earlier: readonly number[] | undefined): Decoding<DataFile> {
  const header = yield* readHeader(size);
  const fields = avroNodes(header.schema);
  const outline = earlier ?? (yield* walkBlocks(size, header.length));
  return {
    ...toSpans(outline.filter((_, at) => at % 2 === 1)),
    nodes: fields.map(({ node }) => node),
    outline,
    openGroup(group, arena) {
      const offset = outline[group * 2 - 2] ?? header.length;
      return openGroup(
        { offset, length: outline[group * 2]! - offset },
        outline[group * 2 + 1]!,
        header,
        fields,
        arena,
      );
    },
  };
}

// ORC as a `DataFile`. The specification is "ORC Specification v1", at orc.apache.org.

import { hasMagic } from "../../base/bytes.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";
import { checkLimit, KIB, MIB } from "../../base/limits.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { type DataFile, type GroupReader, toSpans } from "../reader/data-file.ts";
import type { ByteRange, Decoding } from "../reader/decoding.ts";
import { known } from "../reader/decoding.ts";
import { type Codec, readMessage } from "./byte-stream.ts";
import { OrcLeafReader } from "./leaf-reader.ts";
import { Message } from "./message.ts";
import { type OrcSchema, parseOrcSchema } from "./schema.ts";
import { orcStats } from "./statistics.ts";
import { Stripe } from "./stripe.ts";

const CODECS = ["none", "deflate", "snappy", "lzo", "lz4-raw", "zstd", "brotli"] as const;
const MAGIC_FIELD = 8000;
const POSTSCRIPT_BYTES = 256;
/** A chunk's header cannot give a larger size. */
const MOST_CHUNK_BYTES = 8 * MIB;
/** However many rows a footer claims. */
const MOST_STRIDES = 65_536;

function parsePostscript(tail: Uint8Array): Message | undefined {
  try {
    const postscript = new Message(tail.subarray(Math.max(0, tail.length - 1 - tail.at(-1)!), -1));
    return postscript.number(1) === undefined ? undefined : postscript;
  } catch {
    return undefined;
  }
}

function codecOf(postscript: Message): Codec {
  const name = CODECS[postscript.number(2) ?? 0];
  if (!name) throw unsupported(`the ORC compression codec ${postscript.number(2)} is not supported`);
  const chunkBytes = postscript.number(3) ?? 256 * KIB;
  if (name !== "none") checkLimit("the size of a compressed chunk", chunkBytes, MOST_CHUNK_BYTES);
  return { compression: name === "none" ? undefined : name, chunkBytes };
}

function openStripe(stripe: Stripe, rows: number, chains: OrcSchema["chains"]): GroupReader {
  const { stride } = stripe;
  const columns = new Set<number>();
  return {
    leaf(node) {
      const chain = chains.get(node.index)!;
      for (const { id } of chain) columns.add(id);
      return new OrcLeafReader(stripe, chain, node);
    },
    entryPoints(isLocal) {
      const length = Math.ceil(rows / stride);
      // Each part of a remote stripe would fetch its streams from their start.
      const isWorthSplitting = isLocal && length > 1 && length <= MOST_STRIDES;
      return known(isWorthSplitting ? Array.from({ length }, (_, at) => ({ firstRow: at * stride })) : undefined);
    },
    bytesFor: () => stripe.bytesOf(columns),
  };
}

/** Dates and times are taken as stored, whatever calendar the file names, as Iceberg's writers mean them. */
export function* readOrcFile(size: number, heap: Heap): Decoding<DataFile> {
  const tail =
    size > 0
      ? yield { offset: Math.max(0, size - POSTSCRIPT_BYTES), length: Math.min(size, POSTSCRIPT_BYTES) }
      : new Uint8Array();
  const postscript = parsePostscript(tail);
  // Hive 0.11 had the magic only at the start.
  if (
    !postscript ||
    !hasMagic(postscript.bytes(MAGIC_FIELD) ?? (yield { offset: 0, length: Math.min(size, 3) }), 0, "ORC")
  )
    throw corrupt("not an ORC file, or a truncated one: it does not end with a postscript");
  const [major = 0, minor] = postscript.numbers(4);
  if (major > 0) throw unsupported(`ORC version ${major}.${minor} is not supported; 0.11 and 0.12 are`);
  const codec = codecOf(postscript);
  const inside = (offset: number, length: number, what: string): ByteRange => {
    if (offset >= 0 && offset + length <= size) return { offset, length };
    throw corrupt(`${what} lies outside the file, which may be truncated`);
  };
  const [footerBytes, statsBytes] = [postscript.number(1)!, postscript.number(5) ?? 0];
  const footerRange = inside(size - 1 - tail.at(-1)! - footerBytes, footerBytes, "the footer");
  const footer = yield* readMessage(footerRange, codec, heap);
  if (footer.bytes(10)) throw unsupported("the file has encrypted columns, and ORC encryption is not supported");

  const { nodes, chains } = parseOrcSchema(footer.messages(4));
  const writer = { id: footer.number(9) ?? 0, version: postscript.number(6) ?? 0 };
  const stripes = footer.messages(3).map((stripe) => {
    const [offset = 0, index = 0, data = 0, length = 0, rows = 0] = [1, 2, 3, 4, 5].map((field) =>
      stripe.number(field),
    );
    return { offset, footer: inside(offset + index + data, length, "a stripe"), rows };
  });
  const { rows, rowGroups } = toSpans(stripes.map((stripe) => stripe.rows));
  if (rows !== (footer.number(6) ?? rows))
    throw corrupt(`the stripes hold ${rows} rows, but the footer says ${footer.number(6)}`);
  const layout = { codec, chains, writer, stride: footer.number(8) ?? 0 };
  let stripeStats: Uint8Array[][] | undefined;
  return {
    rows,
    nodes,
    rowGroups,
    *groupStats(group, { index, type }) {
      const range = inside(footerRange.offset - statsBytes, statsBytes, "the statistics");
      stripeStats ??= (yield* readMessage(range, codec, heap)).messages(1).map((stripe) => stripe.all(1));
      const bytes = stripeStats.length === stripes.length ? stripeStats[group]![index] : undefined;
      return orcStats(bytes && new Message(bytes), stripes[group]!.rows, chains.get(index)!.at(-1)!.kind, type, writer);
    },
    openGroup: (group, arena) => openStripe(new Stripe(stripes[group]!, layout, arena), stripes[group]!.rows, chains),
  };
}

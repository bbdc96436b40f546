import { KIB } from "../../base/limits.ts";
import { runPausing, runThrough, type Steps } from "../../base/pause.ts";
import { loadStreamCodecs } from "../../files/codecs/stream-codecs.ts";
import { type ChunkSettings, type EncodedChunk, encodeChunk } from "../../files/parquet/write/encode-chunk.ts";
import type { Leaf } from "../../files/parquet/write/file-schema.ts";
import type { LeafPart } from "../../files/parquet/write/leaf-part.ts";
import type { Reply } from "../scheduler/channel.ts";

const WORD_BYTES = 8;
const SMALL_PART_BYTES = 64 * KIB;

/** Some column chunks of one row group. */
export interface EncodeJob {
  readonly settings: ChunkSettings;
  readonly columns: readonly { readonly leaf: Leaf; readonly parts: readonly LeafPart[] }[];
  /** The size of all the parts. */
  readonly bytes: number;
}

/** Every view in the job lies in `buffer`, which serves one job after another, so that none touches new memory. */
export interface EncodeRequest {
  readonly encode: EncodeJob;
  readonly buffer: ArrayBufferLike;
}

export interface EncodeReply {
  readonly chunks: EncodedChunk[];
  readonly buffer: ArrayBufferLike;
}

export function movable(buffer: ArrayBufferLike): ArrayBuffer[] {
  return buffer instanceof ArrayBuffer ? [buffer] : [];
}

function* encodeChunks({ settings, columns }: EncodeJob): Steps<EncodedChunk[]> {
  const chunks: EncodedChunk[] = [];
  for (const { leaf, parts } of columns) {
    chunks.push(yield* encodeChunk(leaf, parts, settings));
    yield;
  }
  return chunks;
}

/** On the calling thread. */
export async function runJob(job: EncodeJob): Promise<EncodedChunk[]> {
  await loadStreamCodecs();
  return runPausing(encodeChunks(job));
}

/** Room for the job's parts, and for the padding between them. */
export function packedSize({ columns, bytes }: EncodeJob): number {
  const nodes = columns.reduce((count, { leaf, parts }) => count + leaf.steps.length * parts.length, 0);
  return bytes + nodes * 3 * WORD_BYTES;
}

/** Small parts cost more to send and to shred than to join. Bitmaps would have to be shifted, so none may have one. */
function isWorthJoining({ type }: Leaf, parts: readonly LeafPart[]): boolean {
  const isPlain = ({ nodes: [node, inner] }: LeafPart): boolean =>
    !inner && !node!.validity && !node!.offsets?.[0] && node!.values!.length <= SMALL_PART_BYTES;
  return parts.length > 1 && type.kind !== "boolean" && parts.every(isPlain);
}

/** Returns the row after them. */
function appendOffsets(offsets: Int32Array, base: number, to: Int32Array, row: number): number {
  for (let at = 0; at < offsets.length; at++) to[row + at] = base + offsets[at]!;
  return row + offsets.length - 1;
}

/** Copies the job into a buffer. Each part keeps its place within a word, or V8 would copy it a byte at a time. */
export function* packJob(job: EncodeJob, buffer: ArrayBufferLike): Steps<EncodeRequest> {
  let end = 0;
  const copyBytes = ({ buffer: from, byteOffset, byteLength }: ArrayBufferView): Uint8Array => {
    const copy = new Uint8Array(buffer, end + ((byteOffset - end) & (WORD_BYTES - 1)), byteLength);
    copy.set(new Uint8Array(from, byteOffset, byteLength));
    end = copy.byteOffset + byteLength;
    return copy;
  };
  const copyOffsets = (offsets: Int32Array): Int32Array =>
    new Int32Array(buffer, copyBytes(offsets).byteOffset, offsets.length);
  const copyPart = ({ rows, nodes }: LeafPart): LeafPart => ({
    rows,
    nodes: nodes.map(({ validity, offsets, values }) => ({
      validity: validity && copyBytes(validity),
      offsets: offsets && copyOffsets(offsets),
      values: values && copyBytes(values),
    })),
  });
  const joinParts = (parts: readonly LeafPart[]): LeafPart => {
    const nodes = parts.map((part) => part.nodes[0]!);
    const rows = parts.reduce((count, part) => count + part.rows, 0);
    end += -end & (WORD_BYTES - 1);
    const offsets = nodes[0]!.offsets && new Int32Array(buffer, end, rows + 1);
    const values = new Uint8Array(buffer, end + (offsets?.byteLength ?? 0));
    let [row, size] = [0, 0];
    for (const node of nodes) {
      if (offsets) row = appendOffsets(node.offsets!, size, offsets, row);
      values.set(node.values!, size);
      size += node.values!.length;
    }
    end = values.byteOffset + size;
    return { rows, nodes: [{ validity: undefined, offsets, values: values.subarray(0, size) }] };
  };
  const columns: EncodeJob["columns"][number][] = [];
  for (const { leaf, parts } of job.columns) {
    const joins = isWorthJoining(leaf, parts);
    const packed = joins ? [joinParts(parts)] : [];
    for (const part of joins ? [] : parts) {
      packed.push(copyPart(part));
      yield;
    }
    columns.push({ leaf, parts: packed });
  }
  return { encode: { ...job, columns }, buffer };
}

/** A worker's side. */
export async function serveEncoding({ encode, buffer }: EncodeRequest): Promise<Reply> {
  await loadStreamCodecs();
  const chunks = runThrough(encodeChunks(encode));
  return {
    value: { chunks, buffer } satisfies EncodeReply,
    transfer: [...movable(buffer), ...chunks.map(({ bytes }) => bytes.buffer)],
  };
}

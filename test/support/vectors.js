// Roaring bitmaps, deletion vectors and Puffin files, written from their specifications.
import { crc32 } from "node:zlib";

function bytesOf(size, write) {
  const bytes = Buffer.alloc(size);
  write(bytes);
  return bytes;
}

const u16 = (value) => bytesOf(2, (bytes) => bytes.writeUInt16LE(value));
export const u32 = (value) => bytesOf(4, (bytes) => bytes.writeUInt32LE(value >>> 0));
const bigEndian = (value) => u32(value).reverse();

function groupBy(values, keyOf) {
  const groups = new Map();
  for (const value of values) groups.get(keyOf(value))?.push(value) ?? groups.set(keyOf(value), [value]);
  return [...groups];
}

function container(values, asRuns) {
  if (asRuns) {
    const starts = values.filter((value, at) => values[at - 1] !== value - 1);
    const ends = values.filter((value, at) => values[at + 1] !== value + 1);
    return Buffer.concat([u16(starts.length), ...starts.flatMap((start, at) => [u16(start), u16(ends[at] - start)])]);
  }
  if (values.length <= 4096) return Buffer.concat(values.map(u16));
  return bytesOf(8192, (bits) => {
    for (const value of values) bits[value >> 3] |= 1 << (value & 7);
  });
}

function bucket(values, asRuns) {
  const blocks = groupBy(values, (value) => Math.floor(value / 65536) % 65536);
  const { length } = blocks;
  const cookie = asRuns
    ? [u16(12347), u16(length - 1), Buffer.alloc(Math.ceil(length / 8), 255)]
    : [u32(12346), u32(length)];
  const header = Buffer.concat([...cookie, ...blocks.flatMap(([key, items]) => [u16(key), u16(items.length - 1)])]);
  const bodies = blocks.map(([, items]) =>
    container(
      items.map((value) => value % 65536),
      asRuns,
    ),
  );
  const offsetOf = (at) => header.length + length * 4 + Buffer.concat(bodies.slice(0, at)).length;
  return Buffer.concat([header, ...(asRuns && length < 4 ? [] : bodies.map((_, at) => u32(offsetOf(at)))), ...bodies]);
}

/** Ascending positions in the portable 64-bit format. */
export function roaring(positions, asRuns = false) {
  const buckets = groupBy(positions, (position) => Math.floor(position / 2 ** 32));
  return Buffer.concat([
    u32(buckets.length),
    u32(0),
    ...buckets.flatMap(([high, values]) => [u32(high), bucket(values, asRuns)]),
  ]);
}

export function vectorContent(positions) {
  return Buffer.concat([u32(1681511377), roaring(positions)]);
}

export function vectorFrame(positions) {
  const content = vectorContent(positions);
  return Buffer.concat([bigEndian(content.length), content, bigEndian(crc32(content))]);
}

const MAGIC = Buffer.from("PFA1");

/** `vectors` are `[referenced file, positions]`. `edit` may change the footer's blobs, and `pack` its payload. */
export function puffin(vectors, { edit = (blobs) => blobs, pack } = {}) {
  const frames = vectors.map(([, positions]) => vectorFrame(positions));
  const blobs = vectors.map(([file, positions], at) => ({
    type: "deletion-vector-v1",
    fields: [2147483645],
    "snapshot-id": -1,
    "sequence-number": -1,
    offset: 4 + Buffer.concat(frames.slice(0, at)).length,
    length: frames[at].length,
    properties: { "referenced-data-file": file, cardinality: String(positions.length) },
  }));
  const json = Buffer.from(JSON.stringify({ blobs: edit(structuredClone(blobs)) }));
  const payload = pack?.(json) ?? json;
  return {
    blobs,
    bytes: Buffer.concat([MAGIC, ...frames, MAGIC, payload, u32(payload.length), u32(pack ? 1 : 0), MAGIC]),
  };
}

export function z85(bytes) {
  const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  let text = "";
  for (let at = 0; at < padded.length; at += 4) {
    for (let power = 4; power >= 0; power--) text += alphabet[Math.floor(padded.readUInt32BE(at) / 85 ** power) % 85];
  }
  return text;
}

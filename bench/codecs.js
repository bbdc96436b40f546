// The zstd and DEFLATE kernels beside the libraries that could replace them, on pages like those of lineitem. Run after `full`.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import zlib from "node:zlib";
import { openTable } from "../dist/index.js";
import { cache } from "../scripts/toolchain.js";

const PAGE_ROWS = 20_000;
const PAGES = 50;
const ROUNDS = 15;

const reference = createRequire(import.meta.url)("@bokuweb/zstd-wasm");
await reference.init();
const [, base64] = /KERNELS_BASE64: string = "(.*)"/.exec(readFileSync("src/generated/kernels.ts", "utf8"));
const fail = (fault) => {
  throw new Error(`fault ${fault}`);
};
const kernels = (await WebAssembly.instantiate(Buffer.from(base64, "base64"), { host: { fail } })).instance.exports;
kernels.memory.grow(128);
const heap = new Uint8Array(kernels.memory.buffer);
const [from, to] = [2 ** 20, 2 ** 22];

function inHeap(kernel) {
  return ({ stored, size }) => {
    heap.set(stored, from);
    return heap.subarray(to, to + kernel(from, stored.length, to, size));
  };
}

function inZlib(decompress) {
  return decompress && (({ stored, size }) => decompress(stored, { chunkSize: size + 64 }));
}

const CODECS = {
  zstd: {
    compress: (bytes) => reference.compress(bytes, 3),
    lakekit: inHeap(kernels.decompressZstd),
    "node:zlib": inZlib(zlib.zstdDecompressSync),
    "@bokuweb/zstd-wasm": ({ stored }) => reference.decompress(stored),
  },
  DEFLATE: {
    compress: zlib.deflateRawSync,
    lakekit: inHeap(kernels.inflate),
    "node:zlib": inZlib(zlib.inflateRawSync),
  },
};

function speedOf(name, decode, pages) {
  if (!pages.every((page) => page.bytes.equals(decode(page)))) throw new Error(`${name} gives wrong bytes`);
  const times = Array.from({ length: ROUNDS }, () => {
    const start = performance.now();
    pages.forEach(decode);
    return performance.now() - start;
  });
  return `${name} ${Math.round(pages.reduce((size, page) => size + page.size, 0) / Math.min(...times) / 1000)}`;
}

/** A column's values in Parquet's plain encoding. */
function plain({ values, valueOffsets: offsets, length }) {
  if (!offsets) return Buffer.from(values.buffer, values.byteOffset, values.byteLength);
  const entry = (row) => [
    Buffer.from(Int32Array.of(offsets[row + 1] - offsets[row]).buffer),
    values.subarray(offsets[row], offsets[row + 1]),
  ];
  return Buffer.concat(Array.from({ length }, (_, row) => entry(row)).flat());
}

const table = await openTable(join(cache, "bench", "full"));
console.log(`MB/s of output on Node ${process.versions.node}, the best of ${ROUNDS} rounds`);
for (const column of ["l_comment", "l_partkey", "l_orderkey"]) {
  const plainPages = [];
  const scan = table.scan({ select: [column], batchSize: PAGE_ROWS, limit: PAGE_ROWS * PAGES, threads: 1 });
  for await (const batch of scan) plainPages.push(plain(batch.data.children[0]));
  for (const [codec, { compress, ...decoders }] of Object.entries(CODECS)) {
    const pages = plainPages.map((bytes) => ({ bytes, size: bytes.length, stored: compress(bytes) }));
    const speeds = Object.entries(decoders).flatMap(([name, decode]) => (decode ? speedOf(name, decode, pages) : []));
    console.log(`${codec}, ${column}: ${speeds.join(", ")}`);
  }
}

// The zstd kernel beside the libraries that could replace it, on pages like those of lineitem. Run after `full`.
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

const DECODERS = {
  lakekit({ stored, size }) {
    heap.set(stored, from);
    return heap.subarray(to, to + kernels.decompressZstd(from, stored.length, to, size));
  },
  "@bokuweb/zstd-wasm": ({ stored }) => reference.decompress(stored),
  ...(zlib.zstdDecompressSync && {
    "node:zlib": ({ stored, size }) => zlib.zstdDecompressSync(stored, { chunkSize: size + 64 }),
  }),
};

/** A column's values in Parquet's plain encoding. */
function plain({ values, valueOffsets: offsets, length }) {
  if (!offsets) return Buffer.from(values.buffer);
  const entry = (row) => [
    Buffer.from(Int32Array.of(offsets[row + 1] - offsets[row]).buffer),
    values.subarray(offsets[row], offsets[row + 1]),
  ];
  return Buffer.concat(Array.from({ length }, (_, row) => entry(row)).flat());
}

const table = await openTable(join(cache, "bench", "full"));
console.log(`MB/s of output on Node ${process.versions.node}, the best of ${ROUNDS} rounds`);
for (const column of ["l_comment", "l_partkey", "l_orderkey"]) {
  const pages = [];
  for await (const batch of table.scan({
    select: [column],
    batchSize: PAGE_ROWS,
    limit: PAGE_ROWS * PAGES,
    threads: 1,
  })) {
    const bytes = plain(batch.data.children[0]);
    pages.push({ bytes, size: bytes.length, stored: reference.compress(bytes, 3) });
  }
  const speeds = Object.entries(DECODERS).map(([name, decode]) => {
    if (!pages.every((page) => page.bytes.equals(decode(page)))) throw new Error(`${name} gives wrong bytes`);
    const times = Array.from({ length: ROUNDS }, () => {
      const start = performance.now();
      pages.forEach(decode);
      return performance.now() - start;
    });
    return `${name} ${Math.round(pages.reduce((size, page) => size + page.size, 0) / Math.min(...times) / 1000)}`;
  });
  console.log(`${column}: ${speeds.join(", ")}`);
}

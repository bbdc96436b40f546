import { createRequire } from "node:module";
import { brotliCompressSync, deflateRawSync, gzipSync, crc32 as nativeCrc32 } from "node:zlib";
import fc from "fast-check";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { beforeAll, describe, expect, test } from "vitest";
import { decompressBytes } from "../src/codecs/compression.ts";
import { LakeError } from "../src/index.ts";
import { withArena } from "../src/kernels/instances.ts";
import { platform as browser } from "../src/platform/browser.ts";
import { platform as node } from "../src/platform/node.ts";
import { seeded } from "./support/random-filters.js";

const zstd = createRequire(import.meta.url)("@bokuweb/zstd-wasm");
beforeAll(() => zstd.init());

const WORDS = ["carefully ", "final ", "deposits ", "é", "\0\0\0\0", "a"];
const piece = fc.oneof(
  fc.uint8Array({ maxLength: 3000, size: "max" }),
  fc
    .tuple(fc.uint8Array({ minLength: 1, maxLength: 40, size: "max" }), fc.nat(150_000))
    .map(([unit, size]) => Buffer.alloc(size, unit)),
  fc.array(fc.constantFrom(...WORDS), { maxLength: 4000, size: "max" }).map((words) => Buffer.from(words.join(""))),
);
const randomData = fc.array(piece, { maxLength: 6 }).map((pieces) => Buffer.concat([...pieces, ...pieces.slice(0, 1)]));

describe.each([
  ["zstd", (data, level) => zstd.compress(data, level)],
  ["snappy", (data) => snappyCompress(data)],
])("%s", (codec, compress) => {
  test("gives back what an independent compressor was given", () => {
    const property = fc.property(randomData, fc.constantFrom(-5, 1, 3, 9, 19), (data, level) => {
      expect(data.equals(decompressBytes(codec, compress(data, level), data.length, "it"))).toBe(true);
    });
    fc.assert(property, seeded(120));
  });

  test("damage gives an error of ours or bytes within the limit, never a trap", () => {
    const data = fc.sample(randomData, { seed: 5, numRuns: 20 }).find(({ length }) => length > 20_000);
    let refused = 0;
    const property = fc.property(fc.nat(), fc.integer({ min: 1, max: 255 }), (at, flip) => {
      const damaged = Buffer.from(compress(data, 3));
      damaged[at % damaged.length] ^= flip;
      try {
        decompressBytes(codec, damaged, data.length, "it");
      } catch (error) {
        expect(error).toBeInstanceOf(LakeError);
        refused++;
      }
    });
    fc.assert(property, seeded(500));
    expect(refused).toBeGreaterThan(10);
    expect(() => decompressBytes(codec, compress(data, 3), data.length - 1, "it")).toThrow("more than the limit");
  });
});

test.each([
  ["Node", node],
  ["browsers", browser],
])("gzip, deflate and brotli work for %s, within a limit", async (_, platform) => {
  const codecs = await platform.loadCodecs();
  const data = Buffer.from(WORDS.join("").repeat(5000));
  const inputs = {
    gunzip: Buffer.concat([gzipSync(data.subarray(0, 9)), gzipSync(data.subarray(9))]),
    inflateRaw: deflateRawSync(data),
    brotli: brotliCompressSync(data),
  };
  for (const [name, input] of Object.entries(inputs)) {
    expect(data.equals(codecs[name](input, data.length)), name).toBe(true);
    expect(codecs[name](input, data.length - 1), name).toBeUndefined();
  }
});

test("checksums agree with zlib and with xxHash's published values", () => {
  const inHeap = (name, bytes) => withArena((arena) => arena.heap.kernels[name](arena.copyIn(bytes), bytes.length));
  fc.assert(
    fc.property(
      fc.uint8Array({ minLength: 1, maxLength: 300, size: "max" }),
      (bytes) => inHeap("crc32", bytes) >>> 0 === nativeCrc32(bytes),
    ),
    seeded(200),
  );
  const text = Buffer.from("Nobody inspects the spammish repetition");
  expect([BigInt.asUintN(64, inHeap("xxHash64", text)), inHeap("xxHash32", text) >>> 0]).toEqual([
    0xfbcea83c8a378bf1n,
    0xe2293b2f,
  ]);
});

test("the UTF-8 check agrees with the platform's decoder", () => {
  const bytes = fc.array(
    fc.constantFrom(0x41, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1, 0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5),
    { maxLength: 4 },
  );
  const string = fc.oneof(
    bytes.map((values) => Buffer.from(values)),
    fc.string({ unit: "binary" }).map((text) => Buffer.from(text)),
  );
  const property = fc.property(string, string, (first, second) => {
    const offsets = new Uint8Array(Int32Array.of(0, first.length, first.length + second.length).buffer);
    const valid = withArena((arena) =>
      arena.heap.kernels.isUtf8(arena.copyIn(Buffer.concat([first, second])), arena.copyIn(offsets), 2),
    );
    expect(Boolean(valid)).toBe([first, second].every((part) => Buffer.from(part.toString()).equals(part)));
  });
  fc.assert(property, seeded(5000));
});

import { createRequire } from "node:module";
import { brotliCompressSync, gzipSync, crc32 as nativeCrc32 } from "node:zlib";
import fc from "fast-check";
import { snappyUncompress } from "hyparquet/src/snappy.js";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { beforeAll, describe, expect, test } from "vitest";
import { LakeError } from "../../../src/api/index.ts";
import { platform as browser } from "../../../src/base/platform/browser.ts";
import { platform as node } from "../../../src/base/platform/node.ts";
import { withArena } from "../../../src/columns/kernels/instances.ts";
import { parseAvroSchema } from "../../../src/files/codecs/avro-schema.ts";
import { decompressBytes } from "../../../src/files/codecs/compression.ts";
import { decodeZ85, encodeZ85 } from "../../../src/files/codecs/z85.ts";
import { randomData, skewed, WORDS } from "../../support/random-bytes.js";
import { seeded } from "../../support/random-filters.js";

const zstd = createRequire(import.meta.url)("@bokuweb/zstd-wasm");
beforeAll(() => zstd.init());

describe.each([
  ["zstd", (data, level) => zstd.compress(data, level)],
  ["snappy", (data) => snappyCompress(data)],
  ["gzip", (data, level) => gzipSync(data, { level: Math.max(0, Math.min(level, 9)) })],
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

describe.each([
  ...[0, 4, 9, 22].map((level) => [
    "zstd",
    level,
    "compressZstd",
    (stored, size) => zstd.decompress(stored, { defaultHeapSize: size + 1 }),
  ]),
  [
    "snappy",
    0,
    "compressSnappy",
    (stored, size) => {
      const output = new Uint8Array(size);
      snappyUncompress(stored, output);
      return output;
    },
  ],
])("compressing with %s at level %i", (codec, level, kernel, decompress) => {
  /** `litter` fills the memory around the data, on which the result must not depend. */
  const compress = (data, litter = 0) =>
    withArena((arena) => {
      const [from, to] = [arena.take(data.length + 64), arena.take(data.length * 2 + 1024)];
      const room = arena.heap.kernels.zstdSearchBytes(data.length);
      const tables = level && arena.take(room);
      const { bytes, kernels } = arena.heap;
      if (tables) bytes.fill(litter, tables, tables + room);
      bytes.fill(litter, from, from + data.length + 64).fill(litter, to, to + data.length * 2 + 1024);
      bytes.set(data, from);
      return Buffer.from(arena.heap.at(to, kernels[kernel](from, data.length, to, tables, level)));
    });
  const check = (data) => {
    const stored = compress(data);
    expect(data.equals(decompress(stored, data.length))).toBe(true);
    expect(data.equals(decompressBytes(codec, stored, data.length, "it"))).toBe(true);
    expect(stored.equals(compress(data, data.at(-1) ?? 1))).toBe(true);
    return stored;
  };

  test("an independent decoder gets the data back", () => {
    const bytes = fc.tuple(fc.nat(18), fc.nat(), fc.double({ min: -2, max: 9, noNaN: true }));
    const literals = bytes.map(([log, seed, spread]) => skewed(seed % 2 ** log, 2 ** spread, seed + 1));
    fc.assert(
      fc.property(fc.oneof(randomData, literals), (data) => void check(data)),
      seeded(200),
    );
  });

  test("at each size where a header or a block changes", () => {
    for (const edge of [1, 8, 32, 48, 256, 1024, 4096, 16_384, 65_536, 65_792, 131_072]) {
      for (const size of [edge - 1, edge, edge + 1]) for (const spread of [0, 1, 9, 9999]) check(skewed(size, spread));
    }
  });

  test("beyond the window, with matches that lie outside it", () => {
    const noise = skewed(3000, 9999);
    check(Buffer.concat([noise, Buffer.alloc(2 ** 22 - 3004), noise, Buffer.alloc(2 ** 22), noise]));
  });

  test("text takes little more room than the independent compressor leaves it", () => {
    const words = fc.sample(fc.lorem({ maxCount: 8 }), { seed: 1, numRuns: 10_000 });
    const text = Buffer.from(words.join(" "));
    const theirs = codec === "zstd" ? zstd.compress(text, Math.min(level, 12) || 1) : snappyCompress(text);
    expect(check(text).length).toBeLessThan(theirs.length * 1.1);
  });
});

test.each([
  ["Node", node],
  ["browsers", browser],
])("brotli works for %s, within a limit", async (_, platform) => {
  const { brotli } = await platform.loadCodecs();
  const data = Buffer.from(WORDS.join("").repeat(5000));
  expect(data.equals(brotli(brotliCompressSync(data), data.length))).toBe(true);
  expect(brotli(brotliCompressSync(data), data.length - 1)).toBeUndefined();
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
  // Long input is folded in stretches before it reaches the tables.
  for (const edge of [9600, 4800 + 16_384, 4800 + 32_768, 1_000_000]) {
    for (const bytes of [-17, -1, 0, 1, 15, 16].map((more) => skewed(edge + more, 9999, edge)))
      expect(inHeap("crc32", bytes) >>> 0).toBe(nativeCrc32(bytes));
  }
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

test("Avro types of one name in two namespaces are kept apart", () => {
  const fixed = (name, size) => ({ type: "fixed", name, size });
  const types = [fixed("Id", 1), fixed("b.Id", 2), "Id", "a.Id", "b.Id"];
  const fields = types.map((type, at) => ({ name: `f${at}`, type }));
  const schema = parseAvroSchema({ type: "record", name: "Row", namespace: "a", fields });
  expect(schema.fields.map(({ type }) => type.size)).toEqual([1, 2, 1, 1, 2]);
});

test("Z85 has whole groups, or a short last one as Rust pads it", () => {
  const bytes = Uint8Array.of(0x86, 0x4f, 0xd2, 0x6f, 0xb5, 0x59, 0xf7, 0x5b);
  expect([encodeZ85(bytes), decodeZ85("HelloWorld")]).toEqual(["HelloWorld", bytes]);
  expect(decodeZ85("Hello##093")).toEqual(Uint8Array.of(...bytes.subarray(0, 4), 3, 0, 0, 0));
  for (const text of ["##093Hello", "##%%%", "#####"]) expect(() => decodeZ85(text)).toThrow(/invalid/);
});

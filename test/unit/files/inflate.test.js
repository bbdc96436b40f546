import { constants, crc32, deflateRawSync, gzipSync, inflateRawSync } from "node:zlib";
import fc from "fast-check";
import { deflateSync } from "fflate";
import { expect, test } from "vitest";
import { decompressBytes } from "../../../src/files/codecs/compression.ts";
import { randomData, skewed, WORDS } from "../../support/random-bytes.js";
import { seeded } from "../../support/random-filters.js";

const LIMIT = 2 ** 24;
const unpack = (codec, stored, limit = LIMIT) => Buffer.from(decompressBytes(codec, stored, limit, "it"));
const TEXT = Buffer.from(WORDS.join("").repeat(50));

/** Rare bytes and rare distances get the long codes, which lie in second tables. */
const uneven = fc.tuple(fc.nat(200_000), fc.double({ min: 0, max: 6, noNaN: true }), fc.nat(999));
const anyData = fc.oneof(
  randomData,
  uneven.map(([size, spread, seed]) => skewed(size, 2 ** spread, seed + 1)),
);
const settings = fc.record({
  level: fc.nat(9),
  strategy: fc.nat(constants.Z_FIXED),
  memLevel: fc.integer({ min: 1, max: 9 }),
});

test("reads every kind of block that two compressors write, into exactly enough room", () => {
  const property = fc.property(anyData, settings, (data, options) => {
    for (const stored of [deflateRawSync(data, options), deflateSync(data, { level: options.level })]) {
      expect(unpack("deflate", stored, data.length).equals(data)).toBe(true);
      if (data.length > 0) expect(() => unpack("deflate", stored, data.length - 1)).toThrow("more than the limit");
    }
  });
  fc.assert(property, seeded(100));
});

test("agrees with zlib on damaged streams: both refuse, or both give the same bytes", () => {
  const orRefusal = (work) => {
    try {
      return work().toString("hex");
    } catch (error) {
      expect(error.code).toMatch(/^(Z_|corrupt)/);
      return "refused";
    }
  };
  const streams = [TEXT, skewed(900, 1), skewed(400, 30)].flatMap((data) =>
    [{}, { level: 0 }, { strategy: constants.Z_FIXED }].map((options) => deflateRawSync(data, options)),
  );
  const property = fc.property(fc.constantFrom(...streams), fc.nat(), fc.nat(7), (stream, at, bit) => {
    const damaged = Buffer.from(stream);
    damaged[at % damaged.length] ^= 1 << bit;
    expect(orRefusal(() => unpack("deflate", damaged))).toBe(orRefusal(() => inflateRawSync(damaged)));
  });
  fc.assert(property, seeded(3000));
});

test.each([
  ["deflate", deflateRawSync],
  ["gzip", gzipSync],
])("%s that is cut short anywhere is refused", (codec, compress) => {
  for (const options of [{}, { level: 0 }, { strategy: constants.Z_FIXED }]) {
    const stored = compress(skewed(300, 3), options);
    for (let size = 0; size < stored.length; size++)
      expect(() => unpack(codec, stored.subarray(0, size))).toThrow("damaged");
  }
});

test("bytes behind a deflate stream are ignored, since Avro's Python writers leave some", () => {
  expect(unpack("deflate", Buffer.concat([deflateRawSync(TEXT), Buffer.of(1, 2, 3)]))).toEqual(TEXT);
});

test("gzip has members, optional header fields and padding, and nothing else behind it", () => {
  const member = gzipSync(TEXT);
  const header = Buffer.concat([Buffer.of(0x1f, 0x8b, 8, 0x1e), Buffer.from("\0\0\0\0\0\0\x02\0xyname\0comment\0")]);
  const checksum = Buffer.from(Uint16Array.of(crc32(header)).buffer);
  const full = Buffer.concat([header, checksum, member.subarray(10)]);
  expect(unpack("gzip", Buffer.concat([full, gzipSync(""), member, Buffer.alloc(9)]))).toEqual(
    Buffer.concat([TEXT, TEXT]),
  );
  expect(() => unpack("gzip", Buffer.concat([member, member.subarray(1)]))).toThrow("no header");
  for (const at of [15, full.length - 5, full.length - 1])
    expect(() => unpack("gzip", full.with(at, full[at] ^ 1))).toThrow("fails its checksum");
});

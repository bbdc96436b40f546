import fc from "fast-check";
import { expect, test } from "vitest";
import { openPuffin } from "../../../src/api/index.ts";
import { RoaringBitmap } from "../../../src/files/codecs/roaring.ts";
import { seeded } from "../../support/random-filters.js";
import { collect, range } from "../../support/stores.js";
import { puffin, roaring, u32 } from "../../support/vectors.js";

const vectorsOf = async (source, options) => collect((await openPuffin(source, options)).vectors().rows());
const lz4Frame = (block, stored) =>
  Buffer.concat([u32(0x184d2204), Buffer.of(0x40, 0x70, 0), u32(block.length + (stored ? 2 ** 31 : 0)), block, u32(0)]);

test("every kind of container gives back its positions", () => {
  const stretch = fc.tuple(
    fc.constantFrom(0, 65_000, 200_000, 2 ** 32 - 9, 2 ** 40),
    fc.nat(3000),
    fc.nat(6000),
    fc.constantFrom(1, 1, 2, 17),
  );
  const property = fc.property(fc.array(stretch, { maxLength: 5 }), fc.boolean(), (stretches, asRuns) => {
    const all = stretches.flatMap(([base, start, count, step]) =>
      range(0, count).map((at) => base + start + at * step),
    );
    const positions = [...new Set(all)].sort((a, b) => a - b);
    const bitmap = new RoaringBitmap(new Uint8Array(roaring(positions, asRuns)));
    expect([...new BigInt64Array(bitmap.toLongs().buffer)].join()).toBe(positions.join());
    expect(bitmap.last).toBe(BigInt(positions.at(-1) ?? -1));
    const bits = bitmap.toBits(1, 3);
    const marked = range(65_536, 262_144).filter((position) => bits[(position - 65_536) >> 3] & (1 << (position & 7)));
    expect(marked.join()).toBe(positions.filter((position) => position >= 65_536 && position < 262_144).join());
  });
  fc.assert(property, seeded(40));
});

test.each([
  ["out of order", roaring([70_000, 5])],
  ["do not ascend", roaring([5, 5])],
  ["cut short", roaring([1, 2]).subarray(0, -1)],
  ["cut short", Buffer.alloc(8, 255)],
  ["bytes follow", Buffer.concat([roaring([1]), Buffer.of(0)])],
])("a bitmap is refused: %s", (message, bytes) => {
  expect(() => new RoaringBitmap(bytes)).toThrow(message);
});

test("vectors and blobs are listed from bytes and from a stream, with a compressed footer too", async () => {
  const sketch = {
    type: "sketch",
    fields: [1],
    "snapshot-id": 12345,
    "sequence-number": 2,
    offset: 4,
    length: 0,
    "compression-codec": "zstd",
  };
  const pack = (json) => lz4Frame(Buffer.from(json.toString().replace("12345", "9007199254740993")), true);
  const { bytes } = puffin(
    [
      ["é", [1, 2 ** 33]],
      ["b", []],
    ],
    { edit: (blobs) => [...blobs, sketch], pack },
  );
  const expected = [
    { referenced_data_file: "é", deleted_rows: [1n, 2n ** 33n] },
    { referenced_data_file: "b", deleted_rows: [] },
  ];
  async function* byteByByte() {
    for (const byte of bytes) yield Uint8Array.of(byte);
  }
  expect([await vectorsOf(bytes), await vectorsOf(byteByByte())]).toEqual([expected, expected]);
  expect((await collect((await openPuffin(bytes)).blobs().rows())).at(-1)).toEqual({
    blob_type: "sketch",
    snapshot_id: 9007199254740993n,
    sequence_number: 2n,
    fields: [1],
    offset: 4n,
    length: 0n,
    compression_codec: "zstd",
    properties: new Map(),
  });
});

const claiming = (change) => puffin([["a", [1]]], { edit: ([blob]) => [{ ...blob, ...change }] }).bytes;

test.each([
  ["a footer", () => puffin([], { edit: () => [{ padding: " ".repeat(2 ** 24) }] }).bytes],
  // One literal, and a match of it that is over 16 MiB long.
  [
    "a footer after LZ4",
    () =>
      puffin([], {
        pack: () => lz4Frame(Buffer.concat([Buffer.of(0x1f, 32, 1, 0), Buffer.alloc(66_000, 255), Buffer.of(0, 0)])),
      }).bytes,
  ],
  ["a blob", () => claiming({ length: 2 ** 31 + 1 })],
  ["the positions", () => claiming({ properties: { "referenced-data-file": "a", cardinality: "100000001" } })],
  [
    "a pipe",
    async function* () {
      yield Buffer.from("PFA1");
      yield { length: 2 ** 31 + 2 ** 24 };
    },
  ],
])("past the ceiling on %s, the refusal comes before the memory is taken", async (_, make) => {
  await expect(vectorsOf(make())).rejects.toMatchObject({ code: "limit-exceeded" });
});

test("an endless stream that is not Puffin is refused at once", async () => {
  async function* zeros() {
    for (;;) yield new Uint8Array(8);
  }
  await expect(openPuffin(zeros())).rejects.toThrow("not a Puffin file");
});

import fc from "fast-check";
import { expect, test } from "vitest";
import {
  BYTE,
  DATE,
  DOUBLE,
  FLOAT,
  INT,
  LONG,
  SHORT,
  STRING,
  TIMESTAMP,
  TIMESTAMPTZ,
} from "../../../src/base/data-type.ts";
import { halfToNumber, numberToHalf } from "../../../src/base/float.ts";
import { parseJson } from "../../../src/base/json.ts";
import { formatScalar, parseScalar } from "../../../src/base/scalar-text.ts";
import { buildColumn } from "../../../src/columns/build-column.ts";
import { findCast } from "../../../src/columns/cast.ts";
import { withArena } from "../../../src/columns/kernels/instances.ts";
import { scalarReader } from "../../../src/columns/read-value.ts";
import { convertValues, copyInColumn } from "../../../src/columns/values.ts";
import { textReader } from "../../../src/files/text/text-reader.ts";
import { seeded } from "../../support/random-filters.js";
import { range } from "../../support/stores.js";

const decimal = (precision, scale) => ({ kind: "decimal", precision, scale });
const unsigned = (bytes) => ({ kind: "integer", bytes, signed: false });
const signedBits = (bits) => fc.bigInt(-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n);

test("timestamps are spelled as Date spells them", () => {
  const property = fc.property(fc.integer({ min: -62_167_219_200_000, max: 253_402_300_799_999 }), (time) => {
    expect(formatScalar(BigInt(time), { ...TIMESTAMPTZ, unit: "ms" })).toBe(
      new Date(time).toISOString().replace(".000Z", "Z"),
    );
  });
  fc.assert(property, seeded(2000));
});

test.each([
  [LONG, signedBits(64)],
  [unsigned(8), fc.bigInt(0n, 2n ** 64n - 1n)],
  [DATE, signedBits(32)],
  [TIMESTAMP, signedBits(64)],
  [{ ...TIMESTAMPTZ, unit: "ns" }, signedBits(64)],
  [{ kind: "time", unit: "ns" }, fc.bigInt(0n, 86_399_999_999_999n)],
  [decimal(38, 10), fc.oneof(signedBits(120), signedBits(34))],
  [decimal(76, 0), signedBits(250)],
  [FLOAT, fc.float()],
  [DOUBLE, fc.double()],
])("a value survives a column and its text: %o", (type, values) => {
  const property = fc.property(values, (value) => {
    expect(parseScalar(textReader(type, buildColumn(type, [null, value]))(1), type)).toBe(value);
  });
  fc.assert(property, seeded(300));
});

function castByKernel(from, to, values) {
  return withArena((arena) => {
    const { data, width, count } = convertValues(
      copyInColumn(from, buildColumn(from, values), arena),
      findCast(from, to).steps,
      arena,
    );
    return range(0, count).map(scalarReader(to, { values: arena.heap.copyOut(data, count * width) }));
  });
}

test.each([
  [BYTE, SHORT, signedBits(8)],
  [SHORT, DOUBLE, signedBits(16)],
  [INT, LONG, signedBits(32)],
  [unsigned(4), LONG, fc.bigInt(0n, 2n ** 32n - 1n)],
  [unsigned(8), decimal(20, 0), fc.bigInt(0n, 2n ** 64n - 1n)],
  [LONG, decimal(38, 18), signedBits(64)],
  [decimal(10, 2), decimal(38, 25), signedBits(33)],
  [FLOAT, DOUBLE, fc.float()],
  [{ kind: "float", bytes: 2 }, DOUBLE, fc.nat(65_535).map(halfToNumber)],
  [DATE, TIMESTAMP, signedBits(24)],
  [{ ...TIMESTAMP, unit: "ns" }, TIMESTAMP, signedBits(64)],
])("values and statistics are cast alike from %o to %o", (from, to, values) => {
  const property = fc.property(fc.array(values), (given) => {
    expect(castByKernel(from, to, given)).toEqual(given.map(findCast(from, to).scalar));
  });
  fc.assert(property, seeded(100));
});

test.each([
  [LONG, INT, 2n ** 31n],
  [unsigned(8), LONG, 2n ** 63n],
  [INT, unsigned(8), -1n],
  [DATE, { ...TIMESTAMP, unit: "ns" }, 200_000n],
  [LONG, decimal(38, 30), 2n ** 62n],
])("a value that does not fit is refused from %o to %o", (from, to, value) => {
  expect(() => castByKernel(from, to, [value])).toThrow("does not fit");
});

test("no cast loses digits or changes meaning", () => {
  const pairs = [
    [DOUBLE, FLOAT],
    [LONG, DOUBLE],
    [decimal(9, 3), decimal(9, 2)],
    [DATE, TIMESTAMPTZ],
    [INT, STRING],
  ];
  expect(pairs.filter(([from, to]) => findCast(from, to))).toEqual([]);
});

test("every half-precision float survives a number", () => {
  expect(
    range(0, 65_536).filter((bits) => !Number.isNaN(halfToNumber(bits)) && numberToHalf(halfToNumber(bits)) !== bits),
  ).toEqual([]);
});

test("JSON keeps its digits, and has a limit on nesting", () => {
  expect(parseJson('[9007199254740993, 0.10, 7, "1.5"]', "it").map(String)).toEqual([
    "9007199254740993",
    "0.10",
    "7",
    "1.5",
  ]);
  expect(() => parseJson(`${"[".repeat(100_000)}1.5`, "it")).toThrow("above the limit");
});

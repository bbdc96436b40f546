import { expect, test } from "vitest";
import { INT } from "../../../src/base/data-type.ts";
import { field } from "../../../src/base/field.ts";
import { buildBatch } from "../../../src/columns/build-column.ts";
import { BatchStream } from "../../../src/rows/out/row-stream.ts";
import { streamOf } from "../../support/inputs.js";
import { collect, range } from "../../support/stores.js";

const batchOf = (fields, ids) =>
  buildBatch(
    fields,
    ids.map((id) => fields.map(() => BigInt(id))),
  );

test("any name is an ordinary property, in small batches and in large ones", async () => {
  const names = ["__proto__", '"}); throw 1; ({"', "a\\\n\u2028", "read0", "constructor"];
  const fields = names.map((name) => field(name, INT));
  const rows = await collect(streamOf(fields, [batchOf(fields, [0]), batchOf(fields, range(1, 2000))]).rows());
  for (const at of [0, 1999]) {
    expect(Object.entries(rows[at])).toEqual(names.map((name) => [name, at]));
    expect(Object.getPrototypeOf(rows[at])).toBe(Object.prototype);
  }
});

test("calls that overlap get the rows in order, and leaving stops the source", async () => {
  const fields = [field("x", INT)];
  let isStopped = false;
  const stream = new BatchStream(fields, async function* () {
    try {
      for (let at = 0; ; at += 2) yield* [batchOf(fields, []), batchOf(fields, [at, at + 1])];
    } finally {
      isStopped = true;
    }
  });
  const rows = stream.rows()[Symbol.asyncIterator]();
  const steps = await Promise.all(range(0, 5).map(() => rows.next()));
  expect(steps.map((step) => step.value.x)).toEqual(range(0, 5));
  await rows.return();
  expect([isStopped, (await rows.next()).done]).toEqual([true, true]);
});

test.each([5, 18, 38])("decimals of precision %i are exact, whether or not they have few values", async (precision) => {
  const fields = [field("x", { kind: "decimal", precision, scale: 2 })];
  const odd = new Map([
    [16_383n, "163.83"],
    [16_384n, "163.84"],
    [-1n, "-0.01"],
    [null, null],
    ...(precision > 9 ? [[2n ** 32n + 7n, "42949673.03"]] : []),
    ...(precision > 18 ? [[2n ** 96n + 7n, "792281625142643375935439503.43"]] : []),
  ]);
  for (const [value, text] of odd) {
    const values = [...range(0, 300).map((at) => BigInt(at % 10)), value];
    const batch = buildBatch(
      fields,
      values.map((each) => [each]),
    );
    const rows = await collect(streamOf(fields, [batch]).rows());
    expect(rows.map(({ x }) => x)).toEqual([...range(0, 300).map((at) => `0.0${at % 10}`), text]);
  }
});

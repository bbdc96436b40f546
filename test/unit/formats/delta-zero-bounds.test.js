import { expect, test } from "vitest";
import { newDelta } from "../../support/delta-writes.js";

test.each([
  [[-1.5, -0], -1.5, 0],
  [[0, 1.5], -0, 1.5],
  [[0], -0, 0],
  [[-0], -0, 0],
])("the bounds of %o cover both zeros", async (values, min, max) => {
  const { table, actions } = await newDelta("x double, s struct<y float>");
  await table.append(values.map((x) => ({ x, s: { y: x } })));
  const { minValues, maxValues } = JSON.parse((await actions("add"))[0].stats);
  expect([minValues, maxValues]).toEqual([min, max].map((x) => ({ x, s: { y: x } })));
});

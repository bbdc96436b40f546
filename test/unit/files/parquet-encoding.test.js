import { expect, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { range, toFolder } from "../../support/stores.js";
import { onDisk, rowsOf } from "../../support/tables.js";

const schema = "id long, small int, price decimal(12, 2), flag boolean, note string, rare string, tags list<int>";
const rowAt = (id) => ({
  id: BigInt(id),
  small: id % 7,
  price: `${id}.25`,
  flag: id % 3 === 0,
  note: id % 5 === 0 ? "" : `a note of some length, so that the encoder starts its workers: ${id}`,
  rare: id === 70_001 ? null : "é",
  tags: range(0, id % 3),
});

test("small batches, which are joined on their way to a worker, give the same bytes as on one thread", async () => {
  const rows = range(0, 120_000).map(rowAt);
  const { table } = await onDisk({ schema }, rows);
  const encode = async (threads) => {
    const chunks = [];
    for await (const chunk of table.scan({ threads, batchSize: 333 }).encode("parquet")) chunks.push(chunk);
    return Buffer.concat(chunks);
  };
  const [serial, parallel] = [await encode(1), await encode(2)];
  expect(parallel.equals(serial)).toBe(true);
  const read = await rowsOf((await openTable(toFolder([["rows.parquet", parallel]]))).scan());
  expect(read.filter((_, at) => at % 97 === 0 || at === 70_001)).toEqual(
    rows.filter((_, at) => at % 97 === 0 || at === 70_001),
  );
});

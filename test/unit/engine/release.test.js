import { expect, test } from "vitest";
import { collect, range } from "../../support/stores.js";
import { idsOf, inMemory, numbered, onDisk, rowsOf } from "../../support/tables.js";

async function* releasing(scan) {
  for await (const batch of scan) {
    yield batch;
    batch.release();
  }
}

test("a released batch gives its memory back, refuses to be read, and leaves the others whole", async () => {
  const { table } = await inMemory({ partitionBy: "note" }, [
    { id: 1, note: "a" },
    { id: 2, note: "a" },
    { id: 3, note: "a" },
  ]);
  const [first, second, third] = (await table.scan({ batchSize: 1 }).toArrow()).batches;
  const buffers = first.data.children.map(({ values }) => values.buffer);
  first.release();
  first.release();
  second[Symbol.dispose]();
  expect(buffers.map(({ byteLength }) => byteLength)).toEqual([0, 0]);
  expect(() => first.getChild("id")).toThrow("has been released");
  expect(() => second.numRows).toThrow("has been released");
  expect(third.toArray().map((row) => row.toJSON())).toEqual([{ id: 3, note: "a" }]);
});

test.each([1, 2])("releasing each batch changes no later one, on %i threads", async (threads) => {
  const note = (id) => `a note that is long enough for the scan to start its workers: ${id}`;
  const { table } = await onDisk(
    {},
    range(0, 200_000).map((id) => ({ id, note: note(id) })),
  );
  let next = 0;
  for await (const batch of releasing(table.scan({ threads, batchSize: 30_000 }))) {
    const last = next + batch.numRows - 1;
    expect([batch.get(0).id, batch.get(batch.numRows - 1).note]).toEqual([next, note(last)]);
    next = last + 1;
  }
  expect(next).toBe(200_000);
});

test.each([false, true])(
  "a write keeps the rows of batches that are released behind it (evolve: %s)",
  async (evolve) => {
    const { table: source } = await inMemory({}, numbered(0, 10), numbered(10, 20));
    const { table } = await inMemory({ partitionBy: "bucket(2, id)" });
    await table.append(releasing(source.scan({ batchSize: 3 })), { evolve });
    expect(await idsOf(table)).toEqual(range(0, 20));
  },
);

test("plain rows outlive the batches that they were read from", async () => {
  const rows = range(0, 6).map((id) => ({ id, bytes: Uint8Array.of(id, id) }));
  const { table } = await inMemory({ schema: "id int, bytes binary" }, rows);
  expect(await rowsOf(table.scan({ batchSize: 2 }))).toEqual(rows);
});

test.each([
  ["arrow", 1],
  ["arrow", 2],
  ["csv", 1],
  ["csv", 2],
  ["jsonl", 2],
  ["parquet", 2],
])("encoding %s on %i threads gives the same bytes if chunks are released", async (format, threads) => {
  const { table } = await onDisk({}, numbered(0, 60_000));
  const scan = table.scan({ threads, batchSize: 10_000 });
  const [chunks, copies] = [[], []];
  for await (const chunk of scan.encode(format, { release: true })) {
    chunks.push(chunk);
    copies.push(Buffer.from(chunk));
  }
  expect(Buffer.concat(copies).equals(Buffer.concat(await collect(scan.encode(format))))).toBe(true);
  expect(chunks.some((chunk) => chunk.length === 0)).toBe(format !== "parquet");
});

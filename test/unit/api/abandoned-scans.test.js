import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test, vi } from "vitest";
import { EVERY_KIND, inMemory, numbered } from "../../support/tables.js";

setFlagsFromString("--expose-gc");
const gc = runInNewContext("gc");

const STREAMS = {
  batches: (table, options) => table.scan(options),
  rows: (table, options) => table.scan(options).rows(),
  sorted: (table, options) => table.scan({ ...options, orderBy: "id", limit: 9 }),
  changes: (table, options) => table.changes({ ...options, from: "start" }),
  ...Object.fromEntries(
    ["arrow", "csv", "parquet"].map((format) => [format, (table, options) => table.scan(options).encode(format)]),
  ),
};

/** The signal that a scan gives its store fires when the scan has let go of its work. */
async function watched(options) {
  const { storage, open } = await inMemory(options, numbered(0, 200));
  const signals = new Set();
  const read = (file, offset, length, given) => {
    if (file.endsWith(".parquet")) signals.add(given.signal);
    return storage.read(file, offset, length, given);
  };
  return { signals, table: await open({ ...storage, read }) };
}

test.each([EVERY_KIND[0], EVERY_KIND.at(-1)])(
  "a dropped iterator over %s ends its scan, and a kept one does not",
  async (_, options) => {
    const { table, signals } = await watched(options);
    for (const [name, streamOf] of Object.entries(STREAMS)) {
      signals.clear();
      let iterator = streamOf(table, { batchSize: 1, threads: 1 })[Symbol.asyncIterator]();
      while (signals.size === 0) await iterator.next();
      gc();
      await new Promise((resolve) => setTimeout(resolve, 10));
      if (name !== "parquet") expect((await iterator.next()).done, name).toBe(false);
      iterator = undefined;
      await vi.waitFor(
        () => {
          gc();
          expect(
            [...signals].every(({ aborted }) => aborted),
            name,
          ).toBe(true);
        },
        { timeout: 30_000 },
      );
    }
  },
);

test.each(Object.keys(STREAMS))("%s that failed keep nothing of their table", async (name) => {
  const failOnce = async () => {
    const { storage, open } = await inMemory({ tableFormat: "delta" }, numbered(0, 200));
    const read = async (file, offset, length, given) =>
      file.endsWith(".parquet") ? new Uint8Array(length) : storage.read(file, offset, length, given);
    const damaged = { ...storage, read };
    const stream = STREAMS[name](await open(damaged), { threads: 1 });
    // The loop is in a closure over the stream, so that the error's stack holds the stream, as in a user's code.
    const code = await (async () => {
      for await (const _ of stream);
    })().catch((error) => error.code);
    expect(code).toBe("corrupt-file");
    return new WeakRef(damaged);
  };
  const storage = await failOnce();
  await vi.waitFor(
    () => {
      gc();
      expect(storage.deref() === undefined).toBe(true);
    },
    { timeout: 10_000 },
  );
});

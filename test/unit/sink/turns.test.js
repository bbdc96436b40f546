// When a lake target asks to be flushed, so that neither another process nor a compaction is starved.
import { expect, onTestFinished, test, vi } from "vitest";
import { memoryStorage, openTable } from "../../../src/api/index.ts";
import { lakeTargetFor } from "../../../src/sink/lake/lake-target.ts";
import { defineSchema } from "../../../src/sink/model/schema.ts";
import { configOf } from "../../support/sink.js";
import { intercepted } from "../../support/tables.js";

const INTERVAL_MS = 100;
const valueSchema = defineSchema({ type: "struct", fields: [{ name: "id", schema: defineSchema({ type: "int64" }) }] });
const partition = { topic: "t", partition: 0, topicId: undefined, groupOffset: 0, logStart: 0, logEnd: 9 };

/** `onCommit` runs before each commit, and may move the clock. */
async function sinkWith({ isShared, keys, onCommit, store = memoryStorage(), share = partition }) {
  if (!vi.isFakeTimers()) vi.useFakeTimers({ toFake: ["Date", "performance"] });
  onTestFinished(() => vi.useRealTimers());
  const storage = intercepted(store, async (name, _, proceed) => {
    if (name === "putIfAbsent") await onCommit?.();
    return proceed();
  });
  const config = configOf({
    "delta.tables": "db.t",
    "delta.warehouse": "mem://lake",
    "delta.tables.auto-create-enabled": true,
    "delta.control.commit.interval-ms": INTERVAL_MS,
    ...keys,
  });
  const log = { info: vi.fn(), warn: vi.fn() };
  const limits = { bufferBytes: 1, maxColumns: 9 };
  const context = { name: "s", storage, log, ...limits, tracksOffsets: true, topics: () => ["t"], count() {} };
  const target = lakeTargetFor("delta")(config, { ...context, isShared: () => isShared, isInterrupted: () => false });
  onTestFinished(() => target.close());
  await target.assign([share]);
  const land = async (offset) => {
    const records = [{ message: { offset }, key: null, valueSchema, value: [offset] }];
    await target.write([{ ...share, records, nextOffset: offset + 1, bytes: 0 }]);
    await target.flush();
  };
  return { target, log, land, open: () => openTable("mem://lake/db/t", { storage: store }) };
}

test.each([
  [true, 10, 0, INTERVAL_MS],
  [true, 1000, 2000, 4000],
  [true, 60_000, 10_000, 10_000],
  [false, 1000, 0, INTERVAL_MS],
])("shared: %s, after a commit of %i ms the next waits %i to %i ms", async (isShared, commitMs, least, most) => {
  const { target, land } = await sinkWith({ isShared, onCommit: () => vi.advanceTimersByTime(commitMs) });
  await land(0);
  expect(target.flushIntervalMs).toBeGreaterThanOrEqual(least);
  expect(target.flushIntervalMs).toBeLessThanOrEqual(most);
});

const UPSERTS = { "delta.tables.default-id-columns": "id", "delta.tables.upsert-mode-enabled": true };

test.each([
  [false, UPSERTS, true],
  [false, {}, false],
  [true, UPSERTS, true],
])("shared: %s, with %j, commits wait for a compaction: %s", async (isShared, mode, waits) => {
  const keys = { ...mode, "lakekit.compact.interval.ms": 5000 };
  const { target, log, land, open } = await sinkWith({ isShared, keys, onCommit() {} });
  await land(0);
  vi.advanceTimersByTime(5000);
  await land(1);
  expect(target.flushIntervalMs > INTERVAL_MS).toBe(waits);
  await vi.waitUntil(() => log.info.mock.calls.some(([message]) => message === "a table was compacted"), 60_000);
  await vi.waitUntil(() => target.flushIntervalMs <= INTERVAL_MS, 60_000);
  expect((await (await open()).info()).dataFiles).toBe(1);
});

/** The process with the first partition has begun to compact, and stands still at that commit until `resume`. */
async function duringCompaction() {
  const [store, keys] = [memoryStorage(), { ...UPSERTS, "lakekit.compact.interval.ms": 5000 }];
  let [commits, resume] = [0, undefined];
  // The table, two upserts, the lease and then the compaction.
  const onCommit = () => ++commits === 5 && new Promise((resolve) => (resume = resolve));
  const keeper = await sinkWith({ isShared: true, keys, store, onCommit });
  await keeper.land(0);
  vi.advanceTimersByTime(5000);
  await keeper.land(1);
  await vi.waitUntil(() => resume, 60_000);
  onTestFinished(() => resume());
  return { keeper, resume, joining: (share) => sinkWith({ isShared: true, keys, store, share }) };
}

test("another process holds its upsert back until the compaction has landed", async () => {
  const { keeper, resume, joining } = await duringCompaction();
  const other = await joining({ ...partition, partition: 1 });
  const landing = other.land(2);
  expect(await Promise.race([landing, new Promise((resolve) => setTimeout(resolve, 500, "held"))])).toBe("held");
  resume();
  await landing;
  expect(keeper.log.info).toHaveBeenCalledWith("a table was compacted", expect.objectContaining({ filesRemoved: 2 }));
  expect(await (await keeper.open()).scan().count()).toBe(3n);
});

test.each(["lapses", "is ended by the next keeper"])("the lease of a process that has died %s", async (how) => {
  const { keeper, joining } = await duringCompaction();
  if (how === "lapses") vi.advanceTimersByTime(60_000);
  else await (await joining(partition)).land(3);
  await (await joining({ ...partition, partition: 1 })).land(2);
  expect(await (await keeper.open()).scan({ where: "id = 2" }).count()).toBe(1n);
});

test.each([
  [[1], /has been restored/],
  [[1, 2], undefined],
  [[2], undefined],
])(
  "after a Delta table is restored to the versions %j, a running sink's commit fails with %s",
  async (versions, reason) => {
    const { land, open } = await sinkWith({ isShared: false });
    await land(0);
    await land(1);
    const table = await open();
    await table.append([{ id: 100 }]);
    for (const rollback of versions) await table.alter({ rollback });
    if (reason) await expect(land(2)).rejects.toThrow(reason);
    else await land(2);
    expect(await (await open()).scan().count()).toBe(reason ? 1n : 3n);
  },
);

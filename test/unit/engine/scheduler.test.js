import { setImmediate as nextTurn } from "node:timers/promises";
import { beforeAll, expect, test, vi } from "vitest";
import { platform } from "#platform";
import { mapInOrder } from "../../../src/engine/scheduler/map-in-order.ts";
import { resourcesFor } from "../../../src/engine/scheduler/resources.ts";
import { runInOrder } from "../../../src/engine/scheduler/run-in-order.ts";
import { Scheduler } from "../../../src/engine/scheduler/scheduler.ts";
import { range } from "../../support/stores.js";

const MIB = 2 ** 20;
const BUDGET = 400 * MIB;
const JOB = 10 * MIB;

beforeAll(async () => {
  vi.spyOn(platform, "resources").mockResolvedValue({ cores: 2, memory: BUDGET * 8 });
  await resourcesFor({});
});

/** Endless jobs that need no thread. `held` is the bytes of those that have started and have not been taken. */
function operation(scheduler) {
  const seen = { held: 0 };
  async function* jobs() {
    for (let at = 0; ; at++) yield [at];
  }
  const results = runInOrder(jobs(), scheduler, {
    bytesOf: () => JOB,
    lookahead: 100,
    async run(job) {
      seen.held += JOB;
      return { results: [job].values(), bytes: JOB, next: [] };
    },
  });
  return { seen, results };
}

test("twenty operations with stalled consumers hold the process's budget between them, and each goes on", async () => {
  const all = range(0, 20)
    .map(() => new Scheduler({ threads: 2, memory: 100 * MIB }))
    .map(operation);
  await Promise.all(all.map(({ results }) => results.next()));
  await nextTurn();
  expect(all.map(({ seen }) => seen.held)).toEqual(all.map(() => BUDGET / 20));
  for (const { results } of all) expect((await results.next()).value).toBe(1);

  const [last] = all.splice(0, 1);
  await Promise.all(all.map(({ results }) => results.return()));
  await last.results.next();
  await nextTurn();
  expect(last.seen.held - 2 * JOB).toBe(100 * MIB);
  await last.results.return();
});

test("an operation that is alone gets all that it asks for, even above the process's budget", () => {
  const scheduler = new Scheduler({ threads: 2, memory: BUDGET * 2 });
  expect(scheduler.budget).toBe(BUDGET * 2);
  scheduler.close();
});

test("small work stays in this thread, and then each job goes to the worker that all operations use least", () => {
  const [first, second] = [1, 2].map(() => new Scheduler({ threads: 2, memory: BUDGET }));
  const small = first.take(MIB);
  expect([small.lane, first.take(MIB)]).toEqual([-1, undefined]);
  const turns = [first.take(5 * JOB), second.take(JOB), second.take(JOB), second.take(JOB), second.take(JOB)];
  expect(turns.map(({ lane }) => lane)).toEqual([0, 1, 1, 0, 0]);
  // Its two places on each worker are taken, which keeps the other operation from none of its own.
  expect(second.take(JOB)).toBeUndefined();
  turns.push(first.take(JOB));
  expect(turns.at(-1).lane).toBe(1);
  for (const turn of [small, ...turns]) turn.end();
  for (const scheduler of [first, second]) scheduler.close();
});

test("mapped items keep their order, and a result does not wait for an item that is slow to come", async () => {
  let arrive;
  async function* items() {
    yield* [3, 1, 2];
    yield await new Promise((resolve) => (arrive = resolve));
  }
  const work = async (item) => {
    for (let turns = 0; turns < item; turns++) await nextTurn();
    return item * 10;
  };
  const results = [];
  for await (const result of mapInOrder(items(), 2, () => JOB, work)) if (results.push(result) === 3) arrive(0);
  expect(results).toEqual([30, 10, 20, 0]);
});

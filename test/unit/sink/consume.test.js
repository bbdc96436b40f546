import { expect, test } from "vitest";
import { consume } from "../../../src/sink/consume.ts";
import { Doubts } from "../../../src/sink/doubts.ts";
import { configOf } from "../../support/sink.js";

/** Joins when the partition ends at 5, finds the offset 8 stored, and then sees the partition end at `logEnd`. */
async function startsWhenLogEndsAt(logEnd) {
  const share = { topic: "t", partition: 0, groupOffset: 3, logStart: 0, logEnd: 5 };
  let starts;
  const source = {
    isDrained: true,
    join: async () => [share],
    describe: async () => [{ ...share, logEnd }],
    seek: (positions) => (starts = positions),
  };
  const rest = {
    metrics: { count() {} },
    progress: { note() {} },
    pipeline: { doubts: new Doubts(configOf({})) },
    retrier: { run: (_, work) => work() },
    stopping: new AbortController().signal,
  };
  await consume({ source, target: { assign: async () => [8] }, context: {}, ...rest }, true);
  return starts;
}

test("an offset that the last owner stored during the takeover is not taken to lie beyond the log", async () => {
  expect(await startsWhenLogEndsAt(9)).toEqual([{ topic: "t", partition: 0, offset: 8 }]);
  await expect(startsWhenLogEndsAt(6)).rejects.toThrow("now runs from 0 to 6");
});

// A sink must resume from what every earlier release stored. scripts/store-sink-state.js makes these.
import { readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { lakeTargetFor } from "../../../src/sink/lake/lake-target.ts";
import { defineSchema } from "../../../src/sink/model/schema.ts";
import { configOf } from "../../support/sink.js";
import { rowsOf, storedTable } from "../../support/tables.js";

const CASES = readdirSync("test/fixtures/stored").flatMap((version) =>
  ["iceberg", "delta"].map((format) => [format, version]),
);
const valueSchema = defineSchema({ type: "struct", fields: [{ name: "id", schema: defineSchema({ type: "int64" }) }] });

async function resumed(format, version, keys) {
  const { topicId } = JSON.parse(readFileSync(`test/fixtures/stored/${version}/sink.json`, "utf8"));
  const [storage, warehouse] = [await storedTable(version, `sink-${format}`), `mem://stored/sink-${format}`];
  const config = configOf({
    [`${format}.tables`]: "db.stored",
    "delta.warehouse": warehouse,
    "iceberg.catalog.type": "hadoop",
    "iceberg.catalog.warehouse": warehouse,
    ...keys,
  });
  const context = {
    name: "stored",
    storage,
    tracksOffsets: true,
    bufferBytes: 1,
    maxColumns: 9,
    topics: () => ["stored"],
    count() {},
  };
  const target = lakeTargetFor(format)(config, context);
  onTestFinished(() => target.close());
  const partition = { topic: "stored", partition: 0, topicId, groupOffset: undefined, logStart: 0, logEnd: 7 };
  return { target, partition, storage, warehouse };
}

test.each(CASES)(
  "%s from %s, which may have upserted by its id columns, must be told what to do",
  async (format, version) => {
    const ids = { [`${format}.tables.default-id-columns`]: "id" };
    const { target, partition } = await resumed(format, version, ids);
    for (const start of [
      () => target.check(),
      () => target.assign([partition]),
      () => target.resetOffsets([{ ...partition, offset: 5 }]),
    ])
      await expect(start()).rejects.toThrow(`set ${format}.tables.upsert-mode-enabled=true`);
    for (const upserts of [true, false]) {
      const told = await resumed(format, version, { ...ids, [`${format}.tables.upsert-mode-enabled`]: upserts });
      expect(await told.target.assign([partition])).toEqual([5]);
    }
  },
);

test.each(CASES)("%s from %s", async (format, version) => {
  const { target, partition, storage, warehouse } = await resumed(format, version);
  await expect(target.assign([{ ...partition, topicId: "another" }])).rejects.toThrow(/made again/);
  expect(await target.assign([partition])).toEqual([5]);
  const records = [3, 4, 5, 6].map((offset) => ({ message: { offset }, valueSchema, value: [offset] }));
  await target.write([{ ...partition, records, nextOffset: 7, bytes: 0 }]);
  await target.flush();
  expect(await target.assign([partition])).toEqual([7]);
  const rows = await rowsOf((await openTable(`${warehouse}/db/stored`, { storage })).scan({ orderBy: "id", limit: 9 }));
  expect(rows.map(({ id }) => Number(id))).toEqual([0, 1, 2, 3, 4, 5, 6]);
});

import { expect, test } from "vitest";
import { DATE, DOUBLE, LONG, STRING } from "../../../src/base/data-type.ts";
import { field } from "../../../src/base/field.ts";
import { buildBatch } from "../../../src/columns/build-column.ts";
import { columnStatsOf, parseStats, rowCountOf } from "../../../src/formats/delta/file-stats.ts";
import { withPickedStats } from "../../../src/formats/delta/picked-stats.ts";
import { rowReader } from "../../../src/rows/out/object-reader.ts";
import { decimal, struct } from "../../support/inputs.js";
import { range } from "../../support/stores.js";

const FIELDS = [field("add", struct(field("stats", STRING)))];
const COLUMNS = [
  [["id"], LONG],
  [["s", "text"], STRING],
  [["s", "day"], DATE],
  [["price"], decimal(30, 2)],
  [["x"], DOUBLE],
];
const WANTED = [
  ["numRecords"],
  ...COLUMNS.flatMap(([names]) => ["minValues", "maxValues", "nullCount"].map((statistic) => [statistic, ...names])),
].map((names) => ["add", "stats_parsed", ...names]);

function statsOf(at) {
  const values = `{"id":900719925474099${at},"other":[1],"s":{"day":"2026-01-31","text":"\\"é${at}"},"price":12345678901234567890.10,"x":1.0E${at}}`;
  const whole = `{"numRecords":${at},"minValues":${values},"maxValues":${values},"nullCount":{"id":0,"s":{"text":${at % 2}}}}`;
  return at % 7 === 0 ? null : Buffer.from(at % 5 === 0 ? '{"minValues":{"id":null}}' : whole);
}

function meaning(fields, batch) {
  const read = rowReader(fields, batch, false);
  return range(0, batch.rows).map((row) => {
    const { add } = read(row);
    return [
      rowCountOf(add),
      ...COLUMNS.map(([names, type]) => columnStatsOf(parseStats(add), [field("", type)], names)),
    ];
  });
}

test("statistics that kernels pick mean what the JSON does, and odd JSON is left to the parser", async () => {
  const rows = range(0, 1000).map((at) => [[statsOf(at)]]);
  const batch = buildBatch(FIELDS, rows);
  const picked = await withPickedStats(FIELDS, batch, WANTED);
  expect(picked[0][0].type.children[0].name).toBe("stats_parsed");
  expect(meaning(...picked)).toEqual(meaning(FIELDS, batch));
  const damaged = buildBatch(FIELDS, [[[Buffer.from('{"minValues":{"id":1')]], ...rows]);
  expect((await withPickedStats(FIELDS, damaged, WANTED))[0]).toBe(FIELDS);
});

import { expect, test } from "vitest";
import { sql } from "../../../src/api/index.ts";
import { runThrough } from "../../../src/base/pause.ts";
import { decodePlain, encodePlain } from "../../../src/cluster/plain-data.ts";
import { toValueList, valueAt } from "../../../src/expr/value-list.ts";
import { range } from "../../support/stores.js";
import { idsOf, inMemory, onDisk } from "../../support/tables.js";

const hex = (id) => (id * 2654435761).toString(16).padStart(32, "0");
const VALUES = {
  int: (id) => 5000 - id * 3,
  long: (id) => (BigInt(id) - 4000n) * 2n ** 50n + 1n,
  "decimal(30, 2)": (id) => `${id - 4000}${"0".repeat(20)}.25`,
  double: (id) => (4000 - id) / 8,
  string: (id) => `${"é".repeat(id % 3)}key ${id}`,
  uuid: (id) => hex(id).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
  date: (id) => new Date((id - 4000) * 86_400_000).toISOString().slice(0, 10),
};
/** In no order, and some are in no row. */
const SOUGHT = range(0, 3000).map((at) => ((at * 7919) % 3000) * 2 + 3000);

test.each(Object.entries(VALUES))("thousands of values of type %s, passed or written out", async (type, valueFor) => {
  const groups = range(0, 4).map((at) => range(at * 2000, at * 2000 + 2000).map((id) => ({ id, v: valueFor(id) })));
  const { table } = await inMemory({ schema: `id int, v ${type}` }, ...groups, [{ id: -1, v: null }]);
  const values = SOUGHT.map(valueFor);
  const text = values.map((value) => (/^(string|uuid|date)/.test(type) ? `'${value}'` : value)).join(" ,\n");
  const isSought = (id) => id >= 3000 && id % 2 === 0;
  for (const where of [sql`v IN ${values}`, sql`v IN ${values.toSpliced(99, 0, null)}`, `v in( ${text})`])
    expect(await idsOf(table, { where })).toEqual(range(0, 8000).filter(isSought));
  expect(await idsOf(table, { where: `v NOT IN (${text})` })).toEqual(range(0, 8000).filter((id) => !isSought(id)));
  expect(await idsOf(table, { where: sql`v NOT IN ${[...values, null]}` })).toEqual([]);
  if (!/string|uuid/.test(type))
    expect(await table.scan({ where: sql`v IN ${values}` }).explain()).toMatchObject({ filesSkippedByStatistics: 2 });
});

test("a long list reaches workers, and buckets lose none of it", async () => {
  const rows = range(0, 400_000).map((id) => ({ id, note: `note ${id}`.repeat(3) }));
  const { table } = await onDisk({ partitionBy: "bucket(4, note)" }, rows);
  const sought = rows.filter(({ id }) => id % 97 === 0);
  const where = sql`note IN ${sought.map(({ note }) => note)}`;
  expect(await idsOf(table, { where, select: undefined, threads: 2 })).toEqual(sought.map(({ id }) => id));
});

test("a wrong value is refused at once, and pointed at", async () => {
  const { table } = await inMemory({ schema: "id int, day date" });
  const where = "day IN ('2026-01-01', '2026-01-02',  'soon', '2026-01-03')";
  expect(() => table.scan({ where })).toThrow(`position ${where.indexOf("'soon") + 1}: day is of type date`);
  const days = range(0, 5000).map(() => "2026-02-28");
  for (const wrong of ["2026-02-29", "2026-02-30", "2026-04-31", "2026-13-01", "2026-01-01T24:00:00"])
    expect(() => table.scan({ where: sql`day IN ${[...days, wrong]}` })).toThrow("day is of type date");
  expect(() => table.scan({ where: sql`id IN ${[...range(0, 5000), "x"]}` })).toThrow("id is of type int");
});

test("a long list can be sent to another machine", () => {
  const type = { kind: "string" };
  const texts = range(0, 3000).map((at) => `${at}`);
  const list = decodePlain(
    encodePlain(
      runThrough(
        toValueList(
          texts.map((text) => Uint8Array.from(Buffer.from(text))),
          type,
        ),
      ),
    ),
  );
  expect(range(0, list.length).map((at) => Buffer.from(valueAt(list, type)(at)).toString())).toEqual(texts.sort());
});

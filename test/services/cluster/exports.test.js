// Every kind of source, in every output format, as a file, a folder and a cluster's job, read back by other engines.
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { connectCluster, scanToFolder } from "../../../dist/cluster/index.js";
import { createTable } from "../../../dist/index.js";
import { ensurePython } from "../../../scripts/toolchain.js";
import { column, list, parquet, struct } from "../../support/parquet.js";
import { toFolder } from "../../support/stores.js";
import { lakekit, run } from "../support/command.js";
import { startTemporal, startWorker } from "./temporal.js";

const FORMATS = ["parquet", "arrow", "csv", "jsonl"];
const ROWS = [
  {
    id: 1,
    note: 'é, "x"\n',
    total: "1234567.89",
    day: "2026-01-31",
    who: { name: "Ann" },
    tags: [{ n: 1 }],
    zone: "a",
  },
  { id: 2, note: "", total: "-0.50", day: "1969-12-31", who: { name: null }, tags: [], zone: "a" },
  { id: 3, note: null, total: null, day: null, who: null, tags: null, zone: "b" },
];
const SCHEMA =
  "id int, note string, total decimal(9, 2), day date, who struct<name string>, tags list<struct<n int>>, zone string";

/** It has a deleted row and, where the format allows, columns that its files know by other names. */
const table =
  (options, canRename = true) =>
  async () => {
    const location = join(toFolder([]), "table");
    const made = await createTable(location, { schema: SCHEMA, partitionBy: "zone", ...options });
    const rename = async (...pairs) => {
      if (canRename) await made.alter(pairs.map(([renameColumn, to]) => ({ renameColumn, to })));
    };
    await rename(["note", "remark"], ["who.name", "label"]);
    const renamed = ({ note, who, ...row }) => ({ ...row, remark: note, who: who && { label: who.name } });
    await made.append([...ROWS, { ...ROWS[0], id: 4 }].map((row) => (canRename ? renamed(row) : row)));
    await rename(["remark", "note"], ["who.label", "name"]);
    await made.delete({ where: "id = 4" });
    return location;
  };
const delta = (properties) => ({ tableFormat: "delta", properties });

const FIELDS = [
  column(1, "id", "int"),
  column(2, "note", "string"),
  column(3, "total", "decimal(9, 2)"),
  column(4, "day", "date"),
  column(5, "who", struct(column(6, "name", "string"))),
  column(7, "tags", list(8, struct(column(9, "n", "int")))),
  column(10, "zone", "string"),
];
const fileOf = (fields, rows) =>
  parquet(
    fields,
    rows.map((row) => ({
      ...row,
      total: row.total && Number(row.total.replace(".", "")),
      day: row.day && Date.parse(row.day) / 86_400_000,
    })),
  );

const SOURCES = {
  "Iceberg 2": table({}),
  "Iceberg 3": table({ formatVersion: 3 }),
  Delta: table(delta({}), false),
  "Delta mapped by name": table(delta({ "delta.columnMapping.mode": "name", "delta.enableDeletionVectors": true })),
  "Delta mapped by id": table(delta({ "delta.columnMapping.mode": "id" })),
  "a Parquet file": () => join(toFolder([["a.parquet", fileOf(FIELDS, ROWS)]]), "a.parquet"),
  "a Hive-style folder": () =>
    toFolder([
      ["zone=a/a.parquet", fileOf(FIELDS.slice(0, -1), ROWS.slice(0, 2))],
      ["zone=b/b.parquet.gzip", fileOf(FIELDS, ROWS.slice(2))],
    ]),
};

let python;
let temporal;
let worker;
let cluster;

beforeAll(async () => {
  python = ensurePython();
  temporal = await startTemporal();
  worker = await startWorker(temporal, ["--slots", FORMATS.length]);
  cluster = await connectCluster({ address: temporal.address });
});

afterAll(async () => {
  await cluster?.close();
  await Promise.all([worker, temporal].map((server) => server?.stop()));
});

test.each(Object.keys(SOURCES))("%s gives its names and values in every export", async (kind) => {
  const [source, out, staging] = [await SOURCES[kind](), toFolder([]), toFolder([])];
  const ways = {
    file: async (target) => expect(await lakekit(["scan", source, "-o", target])).toMatchObject({ status: 0 }),
    folder: (target, format) => scanToFolder(source, target, { format }),
    cluster: async (target, format) => (await cluster.scan(source, target, { format, staging })).result(),
  };
  const expected = {};
  for (const [way, write] of Object.entries(ways))
    await Promise.all(
      FORMATS.map((format) => {
        expected[`${way}.${format}`] = ROWS;
        return write(join(out, `${way}.${format}`), format);
      }),
    );
  const { stdout, ...read } = await run(python, ["test/services/cluster/read_exports.py", out]);
  expect(read).toMatchObject({ status: 0 });
  expect(JSON.parse(stdout)).toEqual(expected);
});

import {
  appendFileSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTable, openTable, readInput } from "../../../src/api/index.ts";
import { answer } from "../../support/queries.js";
import { collect, range, toFolder } from "../../support/stores.js";
import { idsOf, inMemory, numbered, onDisk, overtaken, rowsOf } from "../../support/tables.js";

const csv = (...ids) => `id,note\n${ids.map((id) => `${id},n${id}\n`).join("")}`;
const ONCE = { once: true };

test("a folder or a glob stands for its data files, and a column can tell which each row came from", async () => {
  const folder = toFolder([
    ["a.csv", csv(1)],
    ["_p=x/b.jsonl", '{"id":2}'],
    ["notes.md", "#"],
    ["_tmp/c.csv", csv(3)],
    [".d.csv", csv(4)],
  ]);
  const warnings = [];
  const { table } = await inMemory({});
  await expect(table.append(readInput(`${folder}/*.csv`, { sourceColumn: "file" }))).rejects.toThrow(
    "which the table lacks",
  );
  await expect(table.append(readInput(`${folder}/*.csv`, { sourceColumn: "note" }))).rejects.toThrow(
    "which the file has itself",
  );
  await table.append(readInput(folder, { sourceColumn: "file" }), {
    evolve: true,
    onWarning: (text) => warnings.push(text),
  });
  expect(await answer("SELECT id, _p, file FROM t ORDER BY id", { tables: { t: table } })).toBe(
    `1,null,${folder}/a.csv; 2,x,${folder}/_p=x/b.jsonl`,
  );
  expect(warnings).toEqual([expect.stringContaining("notes.md")]);
  await expect(table.append(readInput(`${folder}/*.tsv`))).rejects.toThrow("no file matches");
  await expect(table.append(readInput((await onDisk({}, numbered(0, 1))).folder))).rejects.toThrow("inside the table");
});

describe.each([{}, { tableFormat: "delta" }])("once: %j", (options) => {
  test("takes each file one time, through maintenance, and reports one that has changed", async () => {
    const [{ table }, folder, warnings] = [await inMemory(options), toFolder([]), []];
    const load = (source = folder) =>
      table.append(readInput(source), { ...ONCE, onWarning: (text) => warnings.push(text) });
    expect(await load()).toMatchObject({ committed: false });
    for (const id of range(0, 12)) {
      writeFileSync(join(folder, `${id}.csv`), csv(id));
      expect((await load()).inputFiles).toEqual({ loaded: 1, known: id, changed: [] });
    }
    await table.compact();
    await table.expire({ olderThan: "0s" });
    const { files } = await table.clean({ olderThan: "0s", force: true });
    expect(files.filter((file) => file.includes("_lakekit")).length).toBeGreaterThan(6);
    appendFileSync(join(folder, "3.csv"), "99,late\n");
    expect(await load([`${folder}/*.csv`, `${folder}/./1.csv`])).toMatchObject({
      committed: false,
      inputFiles: { known: 12, changed: [`${folder}/3.csv`] },
    });
    expect([await idsOf(table), warnings.at(-1)]).toEqual([range(0, 12), expect.stringContaining("3.csv has changed")]);
  });

  test("loads a file again once its load has been undone", async () => {
    const [{ table }, folder] = [await inMemory(options), toFolder([])];
    for (const id of [0, 1]) {
      writeFileSync(join(folder, `${id}.csv`), csv(id));
      await table.alter((await table.upsert(readInput(folder), { ...ONCE, key: "id" })).undo);
      expect(await table.append(readInput(folder), ONCE)).toMatchObject({ rowsAdded: 1 });
    }
  });

  test.each(["a.csv", "c.csv"])("lets no file in twice when another job takes %s first", async (name) => {
    const folder = toFolder([
      ["a.csv", csv(1)],
      ["b.csv", csv(2)],
      ["c.csv", csv(3)],
    ]);
    const { table, storage, open } = await inMemory(options);
    const late = await open(overtaken(storage, () => table.append(readInput(join(folder, name)), ONCE)));
    await late.append(readInput([join(folder, "a.csv"), join(folder, "b.csv")]), ONCE);
    await late.transaction((tx) => tx.append(readInput(folder), ONCE));
    expect([await idsOf(late), (await late.clean({ olderThan: "0s", dryRun: true })).files]).toEqual([[1, 2, 3], []]);
  });
});

test("once knows a file through a symbolic link, and a new file behind an old link", async () => {
  const [{ table }, top] = [
    await inMemory({}),
    toFolder([
      ["in/1.csv", csv(1)],
      ["in/2.csv", csv(2)],
    ]),
  ];
  const point = (link, target) => {
    rmSync(join(top, link), { force: true });
    symlinkSync(join(top, target), join(top, link));
  };
  const load = async (path) => (await table.append(readInput(join(top, path)), ONCE)).inputFiles;
  point("current", "in");
  expect(await load("current")).toMatchObject({ loaded: 2 });
  expect(await load("in")).toEqual({ loaded: 0, known: 2, changed: [] });
  renameSync(join(top, "in"), join(top, "moved"));
  point("current", "moved");
  expect(await load("current")).toEqual({ loaded: 0, known: 2, changed: [] });
  for (const id of [3, 40]) {
    writeFileSync(join(top, `${id}.csv`), csv(id));
    point("latest.csv", `${id}.csv`);
    expect(await load("latest.csv")).toMatchObject({ loaded: 1 });
    expect(await load("*.csv")).toMatchObject({ loaded: 0, changed: [] });
  }
  expect(await idsOf(table)).toEqual([1, 2, 3, 40]);
});

test("what once remembers is 16 bytes a file, and without it nothing is loaded", async () => {
  const [folder, place] = [
    realpathSync(toFolder(range(0, 300).map((id) => [`${id}.csv`, csv(id)]))),
    join(toFolder([]), "t"),
  ];
  const table = await createTable(place, { from: readInput(folder), ...ONCE });
  const [ledger] = readdirSync(join(place, "_lakekit")).map((name) => join(place, "_lakekit", name));
  expect(statSync(ledger).size).toBe(8 + 300 * 16);
  writeFileSync(ledger, "LKL1");
  await expect(table.append(readInput(folder), ONCE)).rejects.toMatchObject({ code: "corrupt-file" });
  await expect(table.append(numbered(0, 1), ONCE)).rejects.toThrow("takes only files");
});

describe("rejects", () => {
  async function load(name, text, more = {}, schema = "id int not null, note string", write = "append") {
    const [{ table }, rejected] = [await inMemory({ schema }), []];
    const input = readInput(Buffer.from(text, "latin1"), {
      name,
      onReject: (row) => rejected.push(row),
      maxRejects: 1,
      ...more,
    });
    await table[write](input, { onWarning() {}, ...(write === "upsert" && { key: "id" }) });
    return { ids: await idsOf(table), lines: rejected.map(({ line }) => line), rejected };
  }

  test.each([
    [
      "a.csv",
      'id,note\n1,a\nx,b\n2,"two\nlines"\n3,c,d\n4\n,e\n5,"f"g\n6,\xff\n\n7,h\n8,"open\n9,i',
      [1, 2, 7, 9],
      [3, 6, 7, 8, 9, 10, 13],
    ],
    ["a.csv", "id,note\r\n1,a\r\nx,b\r\n2,b,c\r\n3,c\r\n", [1, 3], [3, 4]],
    [
      "a.jsonl",
      '{"id":1}\n{"id":"x"}\n{"id":2,"other":1}\n{"id":3\n[4]\n{"id":5,"note":"\xff"}\n{"id":6}\n{"id',
      [1, 6],
      [2, 3, 4, 5, 6, 8],
    ],
    ["a.json", '[\n  {"id": 1},\n  {"id": 1.5},\n  {"id": 2}\n]', [1, 2], [3]],
  ])("%s: %j", async (name, text, ids, lines) => {
    expect(await load(name, text, { delimiter: name === "a.csv" ? "," : undefined })).toMatchObject({ ids, lines });
  });

  test("each has its file, line, reason and text", async () => {
    expect((await load("a.csv", "id,note\n1,a\nx,b\n")).rejected).toEqual([
      { file: "a.csv", line: 3, reason: 'column id is of type int, which cannot hold "x"', text: "x,b" },
    ]);
  });

  test("among many rows, on several threads", async () => {
    const isBad = (id) => id % 997 === 0 || (id > 5000 && id < 5050);
    const text = `id,note\n${range(1, 600_000)
      .map((id) => `${isBad(id) ? "x" : ""}${id},some longer note\n`)
      .join("")}`;
    const { ids, lines } = await load("a.csv", text);
    expect([ids.length, lines]).toEqual([
      599_999 - lines.length,
      range(1, 600_000)
        .filter(isBad)
        .map((id) => id + 1),
    ]);
  });

  test("in Parquet, for an upsert's key, and for a table's constraint", async () => {
    const { table: source } = await inMemory({ schema: "id long, note string" }, [
      { id: 1 },
      { id: 2n ** 40n },
      { note: "no key" },
      { id: 4 },
    ]);
    const bytes = Buffer.concat(await collect(source.scan().encode("parquet")));
    expect(await load("a.parquet", bytes.toString("latin1"), {}, "id int, note string", "upsert")).toMatchObject({
      ids: [1, 4],
      lines: [2, 3],
    });
    const [{ table }, lines] = [
      await inMemory({ tableFormat: "delta", properties: { "delta.constraints.small": "id < 3" } }),
      [],
    ];
    await table.append(
      readInput(Buffer.from(csv(1, 5, 2)), { format: "csv", onReject: ({ line }) => lines.push(line) }),
      { onWarning() {} },
    );
    expect([await idsOf(table), lines]).toEqual([[1, 2], [3]]);
  });

  test("too many, a file that is wrong as a whole, and a fault whose end is unclear still fail the write", async () => {
    const text = (bad) => csv(...range(0, 200).map((id) => (id >= 200 - bad ? "x" : id)));
    expect((await load("a.csv", text(20), { maxRejects: undefined })).ids).toHaveLength(180);
    await expect(load("a.csv", text(21), { maxRejects: undefined })).rejects.toThrow("21 of 200 rows are bad");
    await expect(load("a.csv", text(1), { maxRejects: 0 })).rejects.toThrow("line 201 of a.csv");
    await expect(load("a.csv", "id,other\n1,2\n")).rejects.toThrow("other is not in the table");
    await expect(load("a.json", '{\n  "note": "open,\n  "x":\n{"id": 1}\n}')).rejects.toThrow("line 1 of a.json");
  });
});

test("text files can be scanned, counted and summed up before they are loaded", async () => {
  const folder = toFolder([
    ["day=1/a.csv", "id;total\n1;1,50\n2;\n"],
    ["day=2/b.jsonl", '{"id":3,"s":{"x":1,"y":2}}'],
    ["day=2/c.json", '[{"id":4}]'],
  ]);
  const table = await openTable(folder, { onWarning() {} });
  expect([table.format, await table.scan({ where: "day = 2" }).count()]).toEqual(["files", 2n]);
  expect(await rowsOf(table.scan({ select: ["id", "s.x"], where: "id > 1", orderBy: "id", limit: 2 }))).toEqual([
    { id: 2n, s: null },
    { id: 3n, s: { x: 1n } },
  ]);
  expect(await rowsOf(table.columnStats({ select: ["total"] }))).toMatchObject([{ nulls: 3n, max: "1.500000" }]);
  await expect(table.append([])).rejects.toThrow("cannot be written to");
  for (const location of [`${folder}/*/*.jsonl`, `${folder}/day=2/c.json`])
    expect(await (await openTable(location)).scan().count()).toBe(1n);
  await table.close();
});

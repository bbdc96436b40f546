// Which lines of a CSV file are rows.
import { describe, expect, test } from "vitest";
import { createTable, memoryStorage, readInput } from "../../../src/api/index.ts";
import { LONG, STRING } from "../../../src/base/data-type.ts";
import { field } from "../../../src/base/field.ts";
import { memoryFile } from "../../../src/rows/in/input-file.ts";
import { textPart } from "../../../src/rows/in/text/text-part.ts";
import { convert, infer, request, required } from "../../support/inputs.js";
import { collect } from "../../support/stores.js";

const csv = (text, options) => readInput(Buffer.from(text), { name: "a.csv", ...options });
const cellsOf = async (text, options) => (await infer(csv(text, options))).rows.map(Object.values);
const PARTS = "bolt,steel,north\nnut,brass,south\npin,iron,east\n";

describe("the header", () => {
  test.each([
    ["is one name short", `item,metal\n${PARTS}`, 1],
    ["is two names short", `item\n${PARTS}`, 1],
    ["has empty names", `item,,\n${PARTS}`, 1],
    ["is narrower than later rows", `item,metal\nrod,zinc\n${PARTS}`, 1],
    ["is narrower than later rows, which have numbers", "item,metal\nrod,zinc\na,b,some\nc,d,1\ne,f,2\n", 1],
    ["names one column, whose values hold commas", "Full name\nSmith, Ann\nJones, Bo\n", 1],
    ["is short, in a file with double spacing", `item\n${PARTS}`.replaceAll("\n", "\n\n"), 1],
    ["is short, below a title", `Parts in stock\nitem,metal\n${PARTS}`, 2],
    ["has two rows", "Part,,Stock\nitem,metal,n\nbolt,steel,1\nnut,brass,2\n", 1],
    ["is missing above booleans", "bolt,true\nnut,false\n", 1],
    ["is missing above times", "bolt,12:30\nnut,13:05\n", 1],
    ["is missing above addresses", "Ann,ann@example.com\nBo,bo@example.com\n", 1],
    ["is missing above codes", "AB-1001,bolt\nAB-1002,nut\n", 1],
    ["is missing, and a value recurs", "bolt,steel\nnut,brass\npin,steel\n", 1],
    ["is missing, and the first row has a null", "bolt,NULL\nnut,5\n", 1],
    ["is missing, and the first row has an empty cell", "bolt,steel,\nnut,brass,5\n", 1],
  ])("that %s is refused, naming the line and the option", async (_, text, line) => {
    await expect(cellsOf(text)).rejects.toThrow(new RegExp(`^line ${line} of a.csv: .*--header-line`));
  });

  test.each([
    ["a phrase", "Parts in stock\n"],
    ["a comment", "#parts\n"],
    ["a word and an empty line", "Parts\n\n"],
    ["a padded title", "Parts,,\n,,\n"],
  ])("of a file of text is found below %s", async (_, title) => {
    expect(await cellsOf(`${title}item,metal,site\n${PARTS}`)).toEqual(await cellsOf(PARTS, { headerLine: 0 }));
  });

  test("is settled by the option, by the table's names, or by a column of numbers", async () => {
    expect(await cellsOf("Parts\nitem,metal\nbolt,steel\n", { headerLine: 2 })).toEqual([["bolt", "steel"]]);
    const fields = [field("item", STRING), field("metal", STRING)];
    expect(await convert(csv("Parts\nITEM,METAL\nbolt,steel\n"), fields)).toEqual([{ item: "bolt", metal: "steel" }]);
    expect(await cellsOf("Parts\nitem,n,yes\nitem,1,no\n")).toEqual([["item", "1", "no"]]);
  });
});

describe("an empty row", () => {
  const [FIRST, NULLS, LAST] = [
    ["1", "x"],
    [null, null],
    ["3", "y"],
  ];
  const TEXT = "n,s\n1,x\n,\n3,y\n";

  test.each([
    ["holds nulls where a program wrote it", TEXT, {}, [FIRST, NULLS, LAST]],
    ["is skipped on request", TEXT, { emptyRows: "skip" }, [FIRST, LAST]],
    ["is skipped below a title", `Counts\n${TEXT}`, {}, [FIRST, LAST]],
    ["is skipped at the end of a sheet", "n,s\r\n1,x\r\n,\r\n,\r\n", {}, [FIRST]],
    ["holds nulls in a sheet on request", TEXT.replaceAll(",", ";"), { emptyRows: "null" }, [FIRST, NULLS, LAST]],
    ["is no row without its delimiters", "n,s\n1,x\n\n3,y\n\n", {}, [FIRST, LAST]],
    ["holds a null in a single column", "n\n\n1\n\n", {}, [[null], ["1"], [null]]],
  ])("%s", async (_, text, options, rows) => {
    expect(await cellsOf(text, options)).toEqual(rows);
  });

  test("is skipped where the table cannot hold it", async () => {
    expect(await convert(csv(TEXT), [required("n", LONG), field("s", STRING)])).toHaveLength(2);
  });

  test("amid a sheet is refused, wherever the blocks are cut", async () => {
    const bytes = Buffer.from(`n,s\r\n${"1,x\r\n".repeat(5)},\r\n,\r\n3,y\r\n`);
    for (let size = 8; size < 48; size++) {
      const part = textPart(memoryFile("a.csv", bytes), "csv", {}, size);
      await expect(collect(part.batches([field("n", LONG), field("s", STRING)], request))).rejects.toThrow(
        /^line 7 of a.csv: .*--empty-rows/,
      );
    }
  });
});

test.each([
  ["x long", [{}, { x: 1 }, {}, {}]],
  ["x long", [{}]],
  ["x long, y long", [{}, {}]],
  ["x string", [{}, { x: "" }, { x: " " }, { x: "a;b" }, { x: "c;d" }, { x: "e|f\tg" }, { x: "x" }, {}]],
  ["x string", [{ x: "a;b" }, { x: "c;d" }]],
  ["x string, y string", [{}, { x: "", y: "" }, { x: "x", y: "y" }, { x: "\n\n", y: "NULL" }, {}]],
  ['"2026" double, "true" list<int>', [{}, { 2026: 1e21, true: [] }, {}]],
])("an export of %s loads back whole (%#)", async (schema, from) => {
  const create = (from) => createTable("mem://lake/t", { schema, from, storage: memoryStorage(), onWarning() {} });
  const first = await create(from);
  const second = await create(csv(Buffer.concat(await collect(first.scan().encode("csv")))));
  const rows = await collect(second.scan().rows());
  expect(rows).toHaveLength(from.length);
  expect(rows).toEqual(await collect(first.scan().rows()));
});

test.each([
  ["Total,3", /the last line looks like a row of totals/],
  [",", /^line 4 of a.csv: took this empty row for nulls.*--empty-rows/],
])("a last line %j is loaded, with a note", async (line, note) => {
  const notes = [];
  const from = csv(`item,n\nbolt,1\nnut,2\n${line}\n`);
  const table = await createTable("mem://lake/t", {
    from,
    storage: memoryStorage(),
    onWarning: (text) => notes.push(text),
  });
  expect([await table.scan().count(), notes]).toEqual([3n, [expect.stringMatching(note)]]);
});

import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readInput } from "../../../src/api/read-input.ts";
import { BOOLEAN, DATE, DOUBLE, INT, LONG, STRING, TIMESTAMP, VARIANT } from "../../../src/base/data-type.ts";
import { field, listOf, mapOf } from "../../../src/base/field.ts";
import { toInput } from "../../../src/rows/in/to-input.ts";
import { convert, decimal, infer, request, required, struct } from "../../support/inputs.js";
import { collect } from "../../support/stores.js";

const csv = (text, options) => readInput(Buffer.from(text), { name: "a.csv", ...options });
const jsonl = (text, options) => readInput(Buffer.from(text), { name: "a.jsonl", ...options });
const column = async (input, type) => (await convert(input, [field("x", type)])).map((row) => row.x);

const CLEAN = "id,name,total,day,ok\n1,Zoë €,1234.50,2026-01-31,true\n2,,-0.25,2026-02-01,false\n";
const FIELDS = [
  field("id", LONG),
  field("name", STRING),
  field("total", decimal(18, 6)),
  field("day", DATE),
  field("ok", BOOLEAN),
];
const TABLE = {
  schema: "id long, name string, total decimal(18, 6), day date, ok boolean",
  rows: [
    { id: "1", name: "Zoë €", total: "1234.500000", day: "2026-01-31", ok: true },
    { id: "2", name: null, total: "-0.250000", day: "2026-02-01", ok: false },
  ],
};
const SEMICOLONS = CLEAN.replaceAll(",", ";");
const days = (first, second) => CLEAN.replace("2026-01-31", first).replace("2026-02-01", second);
const utf16 = Buffer.from(`\ufeff${CLEAN}`, "utf16le");
const windows = Buffer.from(CLEAN.replace("€", "\x80"), "latin1");

test.each([
  ["a clean file", CLEAN],
  ["semicolons", SEMICOLONS],
  ["tabs", CLEAN.replaceAll(",", "\t")],
  ["bars", CLEAN.replaceAll(",", "|")],
  ["a named delimiter", `sep=:\r\n${CLEAN.replaceAll(",", ":")}`],
  ["a space after each comma", CLEAN.replaceAll(",", ", ")],
  ["a delimiter at the end of each line", CLEAN.replaceAll("\n", ",\n")],
  ["a byte-order mark", `\ufeff${CLEAN}`],
  ["Windows line ends", CLEAN.replaceAll("\n", "\r\n")],
  ["old Mac line ends", CLEAN.replaceAll("\n", "\r")],
  ["no last line end", CLEAN.trimEnd()],
  ["UTF-16", utf16],
  ["big-endian UTF-16", Buffer.from(utf16).swap16()],
  ["Windows-1252", windows, { encoding: "windows-1252" }],
  ["gzip", gzipSync(utf16)],
  ["a title", `Orders, by day\n\n${CLEAN}`],
  ["a padded title", `Orders;;;;\nMade on;2026-03-01;;;\n;;;;\n${SEMICOLONS}`],
  ["a header line that is given", `a,b,c,d,e\n${CLEAN}`, { headerLine: 2 }],
  ["empty rows", `\n${CLEAN.replaceAll("\n", "\n\n,,,,\n  \n")}`],
  ["quotes everywhere", CLEAN.replace(/[^,\n]+/g, '"$&"')],
  ["quotes around nulls too", CLEAN.replace(/[^,\n]+/g, '"$&"').replace(",,", ',"",')],
  ["booleans in capitals", CLEAN.replace("true", "TRUE").replace("false", "False")],
  ["decimal commas", SEMICOLONS.replace("1234.50", "1.234,50").replace("0.25", "0,25")],
  ["thousands and brackets", CLEAN.replace("1234.50", '"1,234.50"').replace("-0.25", "(0.25)")],
  ["padded numbers", CLEAN.replace("1234.50", " 1 234.50 ").replace("-0.25", "−0.25")],
  ["days first", days("31/01/2026", "01/02/2026")],
  ["months first", days("1/31/2026", "2/1/2026")],
  ["dates with points", days("31.1.2026", "01.02.2026")],
  ["names of months", days("31 Jan 2026", '"February 1, 2026"')],
  ["a text for null", CLEAN.replace(",,", ",\\N,"), { nullText: "\\N" }],
])("CSV with %s gives the same table", async (_, text, options) => {
  expect(await infer(csv(text, options))).toEqual(TABLE);
  expect(await convert(csv(text, options), FIELDS)).toEqual(TABLE.rows);
});

test("names match in any case and order, and a file without a header is read by position", async () => {
  expect(await convert(csv("OK, ID \nyes,7\n"), FIELDS)).toMatchObject([{ id: "7", ok: true, name: null }]);
  expect(await convert(csv(CLEAN.replace(/.*\n/, ""), { headerLine: 0 }), FIELDS)).toEqual(TABLE.rows);
  expect((await infer(csv(",a\n0,x\n"))).schema).toBe("column1 long, a string");
});

test.each([
  [["007", "12"], "string"],
  [["+4930123", "+3312"], "string"],
  [["(12)", "555 123"], "string"],
  [["9007199254740993", "-9223372036854775808"], "long"],
  [["9223372036854775808", "1"], "decimal(38, 0)"],
  [["12E3", "120E2", "47E015"], "string"],
  [["4711", "12e3"], "string"],
  [["2026-01-31T12:00:00.000001Z", "2026-01-31T00:00:00Z"], "timestamptz"],
  [["2026-01-31T12:00:00.123456789", "2026-01-31T00:00:00"], "string"],
  [["2026-02-30", "2026-02-01"], "string"],
  [["12:30:00", "00:00:01.500000"], "time"],
  [["NA", "Norway"], "string"],
])("%j are kept, as %s", async (values, type) => {
  const rows = values.map((x) => ({ x }));
  expect(await infer(csv(`x\n${values.join("\n")}\n`))).toEqual({ schema: `x ${type}`, rows });
});

test.each([
  [["9.5", "12.5"], "decimal(18, 6)"],
  [["0.12345678"], "decimal(18, 10)"],
  [["12345678901.5"], "decimal(38, 6)"],
  [["0.10", "12345678901234567890.12"], "decimal(38, 6)"],
  [[`${"1".repeat(36)}.25`], "decimal(38, 2)"],
  [["12E3", "0.5"], "double"],
  [["12E3", "1e-3"], "double"],
])("%j are taken for %s, with room for later files", async (values, type) => {
  const { schema, rows } = await infer(csv(`x\n${values.join("\n")}\n`));
  expect([schema, rows.map(({ x }) => Number(x))]).toEqual([`x ${type}`, values.map(Number)]);
});

test("a word for null is one among numbers, unless others are named", async () => {
  expect(await infer(csv("x\n1e3\nNA\nNaN\n"))).toEqual({
    schema: "x double",
    rows: [{ x: 1000 }, { x: null }, { x: "NaN" }],
  });
  await expect(column(csv("x\n-\nNA\n", { nullText: "-" }), INT)).rejects.toThrow(
    'line 3 of a.csv: column x is of type int, which cannot hold "NA"',
  );
  expect(await column(csv('x\n""\n"-"\n-\n', { nullText: "-" }), STRING)).toEqual(["", "-", null]);
});

test.each([
  ["a,b\n1,01/02/2026\n", /line 2 of a.csv: column b holds "01\/02\/2026".*--date-order/],
  ["a;b\nx;1.234\n", /line 2 of a.csv: column b .*1.234 or 1234.*--decimal/],
  ['a,b\nx,"1,5"\n', /line 2 of a.csv: column b .*--decimal/],
  ["a,b;c\n1,2;3\n", /"," or ";".*--delimiter/],
  ["1,2\n3,4\n", /line 1 of a.csv: "1" looks like a value.*--header-line/],
  ["a,b\n1,2\na,b\n3,4\n", /line 3 of a.csv: the header is repeated/],
  ["a,a\n1,2\n", /column a appears twice/],
  ['a,b\n"x\ny",2\n3,4\n5\n', /line 5 of a.csv: the row has 1 cell, but the header has 2/],
  ["a,b\n1,2\n3,4\n5,6,7\n", /line 4 of a.csv: the row has 3 cells/],
  ['a,b\n1,2\n3,"4\n5,6\n', /line 3 of a.csv: a quote is opened and never closed/],
  ['a,b\n1,2\n3,"4"x\n', /line 3 of a.csv: text follows a closing quote/],
  [windows, /line 2 of a.csv: the text is not UTF-8.*--encoding/],
  [Buffer.from(CLEAN, "utf16le"), /not UTF-8.*--encoding/],
  [gzipSync(CLEAN).subarray(0, 40), /gzip data is damaged/],
  ["PK\x03\x04", /workbook/],
])("CSV that is ambiguous or broken is refused (%#)", async (text, message) => {
  await expect(infer(csv(text))).rejects.toThrow(message);
});

test("a comma among text does not make points into thousands", async () => {
  expect((await infer(csv("ids\tx\n1,2\t1.234\n1,2,3\t2.500\n"))).rows[0]).toEqual({ ids: "1,2", x: "1.234000" });
});

test("a stream that has failed is not read again as if it had ended", async () => {
  const failing = (async function* () {
    yield Buffer.from(CLEAN);
    throw new Error("reset");
  })();
  const input = readInput(failing, { format: "csv" });
  await expect(infer(input)).rejects.toThrow("reset");
  await expect(infer(input)).rejects.toThrow("only once");
});

test("beside decimal commas, a point before three digits is not taken for a decimal mark", async () => {
  const fields = [field("x", DOUBLE), field("y", DOUBLE)];
  for (const text of ['x,y\n"1.234,50",1\n1.234,2\n', 'x,y\n1,"0,5"\n1.234,2\n', "x\ty\n1,5\t0.5\n1.234\t2\n"])
    await expect(convert(csv(text), fields)).rejects.toThrow(/line 3 .*1.234 or 1234/);
  expect(await convert(csv("x\ty\n1,5\t0.5\n2\t1.234\n"), fields)).toHaveLength(2);
});

test("options settle what is ambiguous", async () => {
  const text = "x\n01/02/2026 1:05 PM\n";
  expect(await column(csv(text, { dateOrder: "mdy" }), TIMESTAMP)).toEqual(["2026-01-02T13:05:00"]);
  expect(await column(csv(text, { dateOrder: "dmy" }), TIMESTAMP)).toEqual(["2026-02-01T13:05:00"]);
  expect(await column(csv("x\n1.234\n", { decimal: "," }), DOUBLE)).toEqual([1234]);
  await expect(column(csv("x\n1.5\n", { decimal: "," }), DOUBLE)).rejects.toThrow('cannot hold "1.5"');
  await expect(column(csv("x\n13/01/2026\n01/13/2026\n"), DATE)).rejects.toThrow("line 3");
  expect(() => csv("", { seperator: ";" })).toThrow("unknown option seperator");
  expect(() => csv("", { encoding: "klingon" })).toThrow("--encoding");
});

test("whatever is skipped or made text is told", async () => {
  const warnings = [];
  const input = toInput(csv("Title\na,b\n1,2\n,\n3,oops\n"));
  const telling = { onWarning: (message) => warnings.push(message) };
  await collect(input.batches(await input.describe([], telling), telling));
  expect(warnings).toEqual([
    "a.csv: taking line 2 for the header, and skipping what is above it",
    'line 5 of a.csv: column b is taken for text, since it holds "oops"',
    "line 4 of a.csv: skipped this empty row; if that is wrong, give `emptyRows` (--empty-rows) as null",
  ]);
});

const OBJECTS = [
  '{"id":9007199254740993,"tags":["é\\n","\\ud83d\\ude00"],"at":{"x":1.5}}',
  '{"id":null,"tags":[],"n\\u0061me":"007"}',
];

test.each([
  ["lines", `${OBJECTS.join("\n")}\n`],
  ["Windows line ends and empty lines", `\ufeff\r\n${OBJECTS.join("\r\n \r\n")}`],
  ["an array", ` [\n${OBJECTS.join(",\n")}\n]\n`],
  ["indentation", OBJECTS.join("\n").replace(/[{[,:]/g, "$&\n  ")],
  ["keys in another case", OBJECTS.join("\n").replace('"id":null', '"ID":null')],
])("JSON as %s gives the same table", async (_, text) => {
  expect(await infer(jsonl(text))).toEqual({
    schema: "id long, tags list<string>, at struct<x: double>, name string",
    rows: [
      { id: "9007199254740993", tags: ["é\n", "😀"], at: { x: 1.5 }, name: null },
      { id: null, tags: [], at: null, name: "007" },
    ],
  });
});

test.each([
  ['{"x":1.5}', INT, "column x is of type int, which cannot hold 1.5"],
  ['{"x":[1,"a"]}', listOf(INT), 'column x.element is of type int, which cannot hold "a"'],
  ['{"x":{"b":1}}', struct(field("a", INT)), "column x.b is not in the table"],
  ['{"x":{}}', struct(required("a", INT)), "column x.a is required"],
  ['{"x":[1,]}', listOf(INT), "column x is amiss: the JSON is not valid"],
  ['{"x":"\\ud800"}', STRING, "column x is of type string, which cannot hold"],
  ['{"x":tru}', BOOLEAN, "column x is amiss: the JSON is not valid"],
  ['{"y":1}', INT, "column y is not in the table"],
  ['{"x":1,"x":2}', INT, 'the JSON has the key "x" twice'],
  ['{"x":1', INT, "the JSON ends too soon"],
  ['{"x":1\n{"x":2}', INT, "the JSON is not valid"],
  ["[1]", INT, "a row must be a JSON object"],
])("the JSON line %s is refused", async (line, type, reason) => {
  await expect(column(jsonl(`{"x":null}\n\n${line}`), type)).rejects.toThrow(`line 3 of a.jsonl: ${reason}`);
});

test("dates in JSON are spelled as freely as in CSV", async () => {
  const text = '{"x":"31 Jan 2026"}\n{"x":"01/02/2026"}';
  await expect(infer(jsonl(text))).rejects.toThrow(/line 2 .*--date-order/);
  expect(await infer(jsonl(text, { dateOrder: "dmy" }))).toEqual({
    schema: "x date",
    rows: [{ x: "2026-01-31" }, { x: "2026-02-01" }],
  });
});

test("a JSON array that is cut off is refused", async () => {
  await expect(column(jsonl('[{"x":1},{"x":2},'), INT)).rejects.toThrow("never closed");
});

test("nested types and variants are read from JSON, in a CSV cell too", async () => {
  expect(await column(jsonl('{"x":{"1":[true],"2":null}}'), mapOf(INT, listOf(BOOLEAN)))).toEqual([
    { 1: [true], 2: null },
  ]);
  expect(await column(csv('x\n"{""a"":[1,""b""]}"\n'), VARIANT)).toEqual([{ a: [1, "b"] }]);
});

test("a missing member takes its default, or is reported as absent", async () => {
  const fields = [{ ...required("x", INT), writeDefault: 7n }];
  expect(await convert(jsonl('{}\n{"x":1}'), fields)).toEqual([{ x: 7 }, { x: 1 }]);
  const [batch] = await collect(toInput(jsonl('{}\n{"x":1}\n{}')).batches(fields, { ...request, partial: true }));
  expect([...batch.absent[0]]).toEqual([0b101]);
  expect(batch.locate(2)).toBe("line 3 of a.jsonl");
});

test("a stream can be described and then written, but only once", async () => {
  const bytes = (async function* () {
    for (const byte of gzipSync(CLEAN)) yield Uint8Array.of(byte);
  })();
  const input = readInput(bytes, { format: "csv" });
  await toInput(input).describe([], request);
  expect(await infer(input)).toEqual(TABLE);
  await expect(infer(input)).rejects.toThrow("only once");
});

test("several files give one schema", async () => {
  const { schema, rows } = await infer([csv("a,b\n1,x\n"), csv(""), jsonl('{"A":2.5,"c":true}')]);
  expect(schema).toBe("a decimal(18, 6), b string, c boolean");
  expect(rows.map((row) => row.a)).toEqual(["1.000000", "2.500000"]);
});

// `corrupt-file` sends a user to replace a file, so it is never the code for a slip in a program.
import { gzipSync } from "node:zlib";
import { tableFromArrays, tableToIPC } from "apache-arrow";
import { expect, test } from "vitest";
import { createTable, memoryStorage, openTable, readInput } from "../../../src/api/index.ts";
import { decodingFile } from "../../../src/base/lake-error.ts";
import { EVERY_KIND, inMemory, numbered, PLACE, rowsOf } from "../../support/tables.js";

const ARROW = tableToIPC(tableFromArrays({ id: Int32Array.of(1, 2) }));
const CSV = Buffer.from("id\n1\n2\n");
const create = (source, format) =>
  createTable(PLACE, { storage: memoryStorage(), from: readInput(source, { format }) });

test("a slip inside a decoder is internal, and names the file", () => {
  expect(() => decodingFile("a.parquet", () => null.length)).toThrow(
    expect.objectContaining({ code: "internal", file: "a.parquet", cause: expect.any(TypeError) }),
  );
});

test.each(EVERY_KIND)("a store's wrong answer about a sound table of %s is the store's fault", async (_, options) => {
  const { storage } = await inMemory(options, numbered(0, 2));
  const slips = [
    ["read", undefined],
    ["read", new ArrayBuffer(8)],
    ["stat", { size: "12" }],
    ["list", undefined],
    ["list", ["a name"]],
  ];
  for (const [method, answer] of slips) {
    for (const files of method === "list" ? [/./] : [/json$/, /parquet$/]) {
      const slip = async (file, ...rest) => (files.test(file) ? answer : storage[method](file, ...rest));
      const rows = openTable(PLACE, { storage: { ...storage, [method]: slip } }).then((table) => rowsOf(table.scan()));
      await expect(rows).rejects.toMatchObject({ code: "io", message: expect.stringContaining("the store") });
    }
  }
});

test.each([
  ["arrow", ARROW],
  ["csv", CSV],
  ["csv", gzipSync(CSV)],
  ["parquet", Buffer.from("PAR1 and so on")],
])("the error of a caller's stream of %s is the cause of an io error", async (format, bytes) => {
  for (const cause of [new TypeError("a slip"), new Error("the upload was cut")]) {
    async function* upload() {
      yield bytes.subarray(0, -1);
      throw cause;
    }
    await expect(create(upload(), format)).rejects.toMatchObject({ code: "io", cause });
  }
});

test("a second Arrow stream behind the first is not passed over", async () => {
  for (const chunks of [[Buffer.concat([ARROW, ARROW])], [ARROW, ARROW]])
    await expect(create(ReadableStream.from(chunks), "arrow")).rejects.toThrow("more data follows");
  expect(await (await create(Buffer.concat([ARROW, Buffer.alloc(8)]), "arrow")).scan().count()).toBe(2n);
});

import { join } from "node:path";
import * as arrow from "apache-arrow";
import { expect, test } from "vitest";
import { readInput } from "../../../src/api/read-input.ts";
import { INT, STRING } from "../../../src/base/data-type.ts";
import { field } from "../../../src/base/field.ts";
import { toInput } from "../../../src/rows/in/to-input.ts";
import { convert, infer, request, streamOf } from "../../support/inputs.js";
import { collect, toFolder } from "../../support/stores.js";

const table = arrow.tableFromArrays({ id: BigInt64Array.of(1n, 2n ** 40n), name: ["a", "b"] });
const fields = await toInput(table).describe([], request);
const parquet = await collect(streamOf(fields, toInput(table).batches(fields, request)).encode("parquet"));
const FILES = {
  parquet: Buffer.concat(parquet),
  "an Arrow file": arrow.tableToIPC(table, "file"),
  "an Arrow stream": arrow.tableToIPC(table, "stream"),
};

async function* inPieces(bytes) {
  for (let at = 0; at < bytes.length; at += 7) yield bytes.subarray(at, at + 7);
}

test.each(Object.keys(FILES))("%s is told by its content, from a path, bytes or a stream", async (kind) => {
  const path = join(toFolder(new Map([["rows", FILES[kind]]])), "rows");
  const expected = await infer([table, table, table]);
  expect(await infer(readInput([path, FILES[kind], inPieces(FILES[kind])]))).toEqual(expected);
  await expect(convert(readInput(path), [field("id", INT), field("name", STRING)])).rejects.toThrow(
    `row 2 of ${path}: column id`,
  );
});

test.each(Object.keys(FILES))("%s that is cut off is refused", async (kind) => {
  const input = readInput(FILES[kind].subarray(0, -20), { name: "cut" });
  await expect(infer(input)).rejects.toMatchObject({ code: "corrupt-file", file: "cut" });
});

test("an abort ends the wait for a stream that has stalled", async () => {
  const controller = new AbortController();
  const stalled = (async function* () {
    yield Buffer.from("a,b\n1,2\n");
    await new Promise(() => controller.abort());
  })();
  const describing = toInput(readInput(stalled, { format: "csv" })).describe([], {
    ...request,
    signal: controller.signal,
  });
  await expect(describing).rejects.toMatchObject({ code: "aborted" });
});

test("a missing file and an unknown format are named", async () => {
  await expect(infer(readInput("no/such.csv"))).rejects.toMatchObject({ code: "not-found", file: "no/such.csv" });
  await expect(infer(readInput(Buffer.from("a\n1\n")))).rejects.toThrow("--input-format");
  expect(() => readInput([{ a: 1 }])).toThrow("an input is a path");
});

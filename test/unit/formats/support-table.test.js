// The support table in docs/reference/formats.md must say what the code does.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createTable } from "../../../src/api/index.ts";
import { READER_FEATURES } from "../../../src/formats/delta/features.ts";
import { findFeature, WRITER_FEATURES } from "../../../src/formats/delta/write/writer-features.ts";
import { refusalOf } from "../../../src/formats/iceberg/delete-index.ts";
import { IcebergTable } from "../../support/iceberg.js";
import { ID } from "../../support/parquet.js";
import { openInMemory, toFolder } from "../../support/stores.js";

const [section] = /## Support\n.*?\n## /s.exec(
  readFileSync(new URL("../../../docs/reference/formats.md", import.meta.url), "utf8"),
);
const ROWS = section.match(/^\| .*/gm).map((line) => line.split("|").map((cell) => cell.trim()));

/** Each name in code font in the rows of one kind, with whether it is read and whether it is written. */
function claims(format, kind) {
  return ROWS.filter((row) => row[1] === format && row[2].startsWith(kind)).flatMap(([, , names, read, write]) =>
    [...names.matchAll(/`(.*?)`/g)].map(([, name]) => [name, read.startsWith("Yes"), write.startsWith("Yes")]),
  );
}

const succeeds = (promise) =>
  promise.then(
    () => true,
    () => false,
  );

test("Delta's features", () => {
  const isRead = (name) => !READER_FEATURES.find((feature) => feature.name === name)?.needsCatalog;
  const known = WRITER_FEATURES.map(({ name, refusal }) => [name, isRead(name), !refusal]);
  expect(claims("Delta", "Feature").sort()).toEqual(known.sort());
  expect(READER_FEATURES.filter(({ name }) => !findFeature(name))).toEqual([]);
});

test("Iceberg's versions and file formats", async () => {
  const opened = await Promise.all(
    [1, 2, 3, 4].map(async (version) => [
      String(version),
      await succeeds(openInMemory(new IcebergTable([ID], { version }).files)),
    ]),
  );
  expect(claims("Iceberg", "Version").map(([name, isRead]) => [name, isRead])).toEqual(opened);
  const formats = claims("Iceberg", "Files");
  expect(formats.map(([format]) => [format, !refusalOf({ format, fields: {} }, "it"), format === "parquet"])).toEqual(
    formats,
  );
  expect(formats).toHaveLength(3);
});

test.each([
  ["Iceberg", { formatVersion: 3 }],
  ["Delta", { tableFormat: "delta" }],
])("the types of %s", async (format, options) => {
  const types = claims(format, "Types");
  expect(types.length).toBeGreaterThan(3);
  for (const [type, , isWritten] of types) {
    const made = createTable(`${toFolder([])}/t`, { schema: `id int, x ${type}`, from: [{ id: 1 }], ...options });
    expect([type, await succeeds(made)]).toEqual([type, isWritten]);
  }
});

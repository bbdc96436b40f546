import fc from "fast-check";
import { expect, test } from "vitest";
import { LakeError } from "../../../src/api/index.ts";
import { DeltaTable } from "../../support/delta.js";
import { IcebergTable, intMetrics, partitionField } from "../../support/iceberg.js";
import { ID, withIds } from "../../support/parquet.js";
import { seeded } from "../../support/random-filters.js";
import { openInMemory, rowsOf } from "../../support/stores.js";
import { vectorContent, z85 } from "../../support/vectors.js";

function iceberg() {
  const table = new IcebergTable([ID], { version: 3, specs: [[partitionField(1, "part", "truncate[10]")]] });
  const rows = withIds([1, 2, 3]);
  const data = table.data(rows, { partition: { part: 0 }, ...intMetrics([ID], rows) });
  return table.commit([data, ...table.vectors([[data, [0]]])]).files;
}

function delta() {
  const table = new DeltaTable();
  const content = vectorContent([0]);
  const deletionVector = {
    storageType: "i",
    pathOrInlineDv: z85(content),
    sizeInBytes: content.length,
    cardinality: 1,
  };
  return table.commit(table.ids([1, 2, 3], { deletionVector, stats: { maxValues: { id: 3 } } })).files;
}

test.each([
  ["Iceberg", iceberg()],
  ["Delta", delta()],
])("a byte changed or a file cut in a table's metadata gives rows or a LakeError: %s", async (_, files) => {
  const names = [...files.keys()].filter((name) => !/parquet$|v1\./.test(name));
  let refused = 0;
  const property = fc.asyncProperty(
    fc.constantFrom(...names),
    fc.nat(),
    fc.constantFrom(0, 1, 2, 16, 128),
    async (name, place, flip) => {
      const bytes = Buffer.from(files.get(name));
      const at = place % bytes.length;
      bytes[at] ^= flip;
      const damaged = new Map(files).set(name, flip ? bytes : bytes.subarray(0, at));
      await rowsOf(openInMemory(damaged, { onWarning() {} }), { where: "id > 0" }).catch((error) => {
        expect(error).toBeInstanceOf(LakeError);
        expect(error.cause, error.message).toBeUndefined();
        refused++;
      });
    },
  );
  await fc.assert(property, seeded(1500));
  expect([refused > 500, await rowsOf(openInMemory(files))]).toEqual([true, withIds([2, 3])]);
});

// Small tables whose rows are known, for reading from any store.
import { DeltaTable } from "../../support/delta.js";
import { IcebergTable } from "../../support/iceberg.js";
import { ID, withIds } from "../../support/parquet.js";
import { range } from "../../support/stores.js";
import { vectorContent, vectorFrame, z85 } from "../../support/vectors.js";

const DELETED = [0, 7, 999];
const FILES = range(0, 3).map((file) => range(file * 1000, (file + 1) * 1000));

export const SURVIVORS = FILES.flat().filter((id) => !DELETED.includes(id % 1000));

export function icebergWithVectors() {
  const table = new IcebergTable([ID], { version: 3 });
  const files = FILES.map((ids) => table.data(withIds(ids)));
  for (const file of files) table.commit([file]);
  return table.commit(table.vectors(files.map((file) => [file, DELETED])));
}

export function deltaWithVectors() {
  const table = new DeltaTable();
  const name = "deletion_vector_11111111-1111-1111-1111-111111111111.bin";
  table.files.set(name, Buffer.concat([Buffer.of(1), vectorFrame(DELETED)]));
  const deletionVector = {
    storageType: "u",
    pathOrInlineDv: z85(Buffer.alloc(16, 0x11)),
    offset: 1,
    sizeInBytes: vectorContent(DELETED).length,
    cardinality: DELETED.length,
  };
  for (const ids of FILES) table.commit(table.ids(ids, { deletionVector }));
  return table;
}

import type { Field } from "../../base/field.ts";
import { MIB } from "../../base/limits.ts";
import type { Batch } from "../../columns/column.ts";
import { fileSchema } from "../../files/parquet/write/file-schema.ts";
import { leafPart, sizeOfParts } from "../../files/parquet/write/leaf-part.ts";
import type { EncoderResources } from "./encoding-queue.ts";
import { ParquetEncoder } from "./parquet-encoder.ts";

/** A row group ends with the batch that brings it to either of these. The bytes are as Arrow holds them. */
const GROUP_ROWS = 2 ** 20;
const GROUP_BYTES = 128 * MIB;

/** The bytes of one Parquet file that holds the batches. Nothing is read while the consumer is behind. */
export async function* parquetStream(
  fields: readonly Field[],
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  resources: EncoderResources,
): AsyncGenerator<Uint8Array> {
  const { leaves } = fileSchema(fields);
  const encoder = new ParquetEncoder(fields, { codec: "zstd" }, resources);
  // What is encoded waits here until the next call on the file has ended, so it is a few row groups at most.
  const ready: Uint8Array[] = [];
  const file = encoder.openFile(async (chunk) => void ready.push(chunk));
  const group: Batch[] = [];
  let [rows, bytes] = [0, 0];
  try {
    for await (const batch of batches) {
      group.push(batch);
      rows += batch.rows;
      bytes += sizeOfParts(leaves.map((leaf) => leafPart(leaf, batch)));
      if (rows >= GROUP_ROWS || bytes >= Math.min(GROUP_BYTES, resources.memory)) {
        await file.addRowGroup(group.splice(0));
        rows = bytes = 0;
      }
      yield* ready.splice(0);
    }
    await file.addRowGroup(group.splice(0));
    await file.finish();
    yield* ready.splice(0);
  } finally {
    encoder.close();
  }
}

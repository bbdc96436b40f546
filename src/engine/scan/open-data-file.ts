import { KIB } from "../../base/limits.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { readAvroFile } from "../../files/avro/avro-data-file.ts";
import { loadStreamCodecs } from "../../files/codecs/stream-codecs.ts";
import { readOrcFile } from "../../files/orc/orc-file.ts";
import { readParquetFile } from "../../files/parquet/parquet-file.ts";
import type { DataFile } from "../../files/reader/data-file.ts";
import type { FileInput } from "./file-input.ts";

const REMOTE_TAIL_BYTES = 64 * KIB;

export async function openDataFile(
  format: string | undefined,
  input: FileInput,
  outline: readonly number[] | undefined,
  heap: Heap,
): Promise<DataFile> {
  const { size } = input.version;
  if (format !== "orc" && format !== "avro")
    return input.run(readParquetFile(size, input.isLocal ? 8 * KIB : REMOTE_TAIL_BYTES));
  // Which codec these need is known only in the middle of decoding.
  await loadStreamCodecs();
  const offset = format === "orc" ? Math.max(0, size - REMOTE_TAIL_BYTES) : 0;
  if (!outline) input.expect([{ offset, length: size - offset }]);
  return input.run(format === "orc" ? readOrcFile(size, heap) : readAvroFile(size, outline));
}

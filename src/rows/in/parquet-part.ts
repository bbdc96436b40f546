import { openParquet } from "../../engine/scan/read-file.ts";
import { emptyReport } from "../../engine/scan/report.ts";
import { runScan, sizeWork } from "../../engine/scan/run-scan.ts";
import { checkStorable } from "./check-storable.ts";
import type { InputFile } from "./input-file.ts";
import { parquetFields } from "./parquet-fields.ts";
import { BATCH_BYTES, BATCH_ROWS, type Part } from "./part.ts";
import { convertRows, declaring } from "./typed-parts.ts";

export async function parquetPart(file: InputFile, signal: AbortSignal | undefined): Promise<Part> {
  const { store, path, size } = await file.stored(signal);
  const { fields: given, index } = parquetFields(await openParquet(store, path));
  checkStorable(given, file.name);
  const sequences = index && new Map([[given.at(-1)!.key, { first: index.first, step: index.step, stored: false }]]);
  return {
    ...declaring(given, file.name),
    async *batches(fields, request) {
      const { threads = 1, onWarning } = request;
      const sizes = sizeWork({ threads, memory: threads * 3 * BATCH_BYTES });
      const match = { by: "name", exactly: true } as const;
      const spec = { fields: given, references: [], match, batchRows: BATCH_ROWS, ...sizes };
      const task = { file: path, size, rowCount: undefined, constants: new Map(), sequences, filter: true };
      const run = { spec, store: (await file.stored(request.signal)).store, threads, report: emptyReport(), onWarning };
      let rows = 0;
      for await (const { batch } of runScan([[task]], run)) {
        const before = rows;
        rows += batch.rows;
        yield convertRows(given, batch, fields, request, { before, of: ` of ${file.name}` });
      }
    },
  };
}

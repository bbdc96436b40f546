// CSV, JSON Lines and Arrow files as a table that can be read. Their rows become Parquet in a temporary file, as far as a
// scan asks for them. So every operation on tables works on them, and gives what it will once they are loaded.
import { platform } from "#platform";
import { concatBytes } from "../../base/bytes.ts";
import { isNested } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { MIB } from "../../base/limits.ts";
import { onAbort } from "../../base/on-abort.ts";
import type { ScratchFile } from "../../base/platform/platform.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { usingScratch } from "../../engine/sort/spilled-run.ts";
import { parquetStream } from "../../engine/write/parquet-stream.ts";
import type { FileInput } from "../../rows/in/part.ts";
import { toInput } from "../../rows/in/to-input.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import type { Storage } from "../../storage/storage.ts";
import type { OpenContext, Snapshot } from "../../table/format.ts";
import type { PlannedFile } from "../../table/plannable.ts";
import { OpenTable } from "../table.ts";

/** Of the rows that make one Parquet file, in memory. */
const PART_BYTES = 8 * MIB;

const dropped = new FinalizationRegistry<() => void>((close) => close());

function numbered(fields: readonly Field[], last = { key: 0 }): Field[] {
  return fields.map(({ name, nullable, type }) => ({
    key: ++last.key,
    name,
    nullable,
    type: isNested(type) && !type.variant ? { ...type, children: numbered(type.children, last) } : type,
  }));
}

/** The Parquet files that have been made so far, and the store that holds them. */
class Parts implements Storage {
  readonly #places = new Map<string, { position: number; size: number }>();
  readonly #made: Promise<PlannedFile | undefined>[] = [];
  readonly #making: AsyncGenerator<PlannedFile, undefined>;
  #scratch: ScratchFile | undefined;

  constructor(path: string, fields: readonly Field[], batches: AsyncIterable<Batch>) {
    this.#making = this.#make(path, fields, batches);
  }

  async *#make(
    path: string,
    fields: readonly Field[],
    batches: AsyncIterable<Batch>,
  ): AsyncGenerator<PlannedFile, undefined> {
    let [held, position]: [Batch[], number] = [[], 0];
    const store = async (): Promise<PlannedFile> => {
      const [rows, chunks]: [Batch[], Uint8Array[]] = [held, []];
      held = [];
      for await (const chunk of parquetStream(fields, rows, { threads: 1, memory: PART_BYTES * 4 })) chunks.push(chunk);
      const [file, bytes] = [`${path}#${this.#places.size + 1}`, concatBytes(chunks)];
      this.#scratch ??= usingScratch(() => platform.openScratch());
      usingScratch(() => this.#scratch!.write(bytes));
      this.#places.set(file, { position, size: bytes.length });
      position += bytes.length;
      const rowCount = rows.reduce((count, batch) => count + batch.rows, 0);
      return {
        file,
        format: "parquet",
        size: bytes.length,
        rowCount,
        constants: new Map(),
        filter: true,
        partition: () => [],
      };
    };
    let bytes = 0;
    for await (const batch of batches) {
      held.push(batch);
      bytes += byteSizeOf(batch.columns);
      if (bytes < PART_BYTES) continue;
      bytes = 0;
      yield await store();
    }
    if (held.length > 0) yield await store();
  }

  at(number: number): Promise<PlannedFile | undefined> {
    this.#made[number] ??= this.#making.next().then(({ value }) => value);
    return this.#made[number];
  }

  async stat(file: string): Promise<{ size: number } | undefined> {
    return this.#places.get(file);
  }

  async read(file: string, offset: number, length: number): Promise<Uint8Array> {
    return new Uint8Array(this.#scratch!.readAt(this.#places.get(file)!.position + offset, length));
  }

  readonly close = (): void => {
    const free = (): void => {
      this.#scratch?.close();
      this.#scratch = undefined;
    };
    this.#making.return(undefined).then(free, free);
  };
}

export async function tableOfInput(path: string, files: FileInput, { store, warn }: OpenContext): Promise<OpenTable> {
  const input = toInput(files);
  const fields = numbered(await input.describe([], { signal: store.signal, onWarning: warn }));
  const parts = new Parts(path, fields, input.batches(fields, { onWarning: warn }));
  const snapshot: Snapshot = {
    format: "files",
    scope: { fields, hidden: [] },
    match: { by: "name", exactly: true },
    features: [],
    partitionBy: [],
    properties: new Map(),
    history: undefined,
    async *plan({ filter, report }) {
      for (let [number, part] = [0, await parts.at(0)]; part && filter !== false; part = await parts.at(++number)) {
        report.files++;
        yield [{ ...part, filter }];
      }
    },
    refresh: async () => snapshot,
  };
  // A scan holds the store, and may outlive the handle.
  const storage: Storage = {
    stat: (file) => parts.stat(file),
    read: (...range) => parts.read(range[0], range[1], range[2]),
  };
  const table = new OpenTable(path, snapshot, { store: new CheckedStorage(storage), state: {}, warn });
  onAbort(OpenTable.sourceOf(table).closed, parts.close);
  dropped.register(storage, parts.close);
  return table;
}

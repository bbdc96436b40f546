// A table's rows, entered at any place without reading those before it. Counting gives each file's share of the rows. A
// block is then a scan of one or two files, in which all the other positions are treated as deleted.

import {
  type Batch,
  countFileRows,
  countRows,
  type Field,
  firstIndex,
  leafOf,
  livePositions,
  OpenTable,
  onlyPositions,
  type PlannedFile,
  PlannedScan,
  parseFilter,
  pathName,
  scopeOf,
  walkFields,
} from "../api/extension.ts";
import type { RowStream, ScanReport } from "../api/index.ts";
import { type Sheet, type Stretch, within } from "./sheet.ts";

/** Rows this near the start are shown without waiting for the count. */
const FIRST_ROWS = 1000;
const KEPT_BITMAPS = 4;

interface Share {
  readonly file: PlannedFile;
  /** The numbers, in the sheet, of its first row and of the one after its last. */
  readonly start: number;
  readonly end: number;
}

const ONES = Uint8Array.from({ length: 256 }, (_, byte) => byte.toString(2).replaceAll("0", "").length);

/** Keeps the set bits from the one numbered `start` up to `end`. */
function someBits(bits: Uint8Array, start: number, end: number): Uint8Array {
  const kept = new Uint8Array(bits.length);
  let [at, seen] = [0, 0];
  while (at < bits.length && seen + ONES[bits[at]!]! <= start) seen += ONES[bits[at++]!]!;
  for (; at < bits.length && seen < end; at++)
    for (let bit = 1; bit < 256; bit <<= 1) if (bits[at]! & bit && seen++ >= start && seen <= end) kept[at]! |= bit;
  return kept;
}

function isReadable(field: Field): boolean {
  return Array.from(walkFields([field])).every((path) => leafOf(path).type.kind !== "unreadable");
}

export class TableSheet implements Sheet {
  readonly fields: readonly Field[];
  readonly paths: readonly string[];
  readonly omitted: readonly string[];
  readonly #table: OpenTable;
  readonly #where: string | undefined;
  /** By file, the positions of its rows in the sheet. */
  readonly #bitmaps = new Map<PlannedFile, Uint8Array>();
  #shares: readonly Share[] | undefined;

  constructor(table: OpenTable, where: string) {
    const { fields } = OpenTable.sourceOf(table).snapshot.scope;
    this.fields = fields.filter(isReadable);
    this.paths = this.fields.map((field) => pathName([field]));
    this.omitted = fields.filter((field) => !isReadable(field)).map(({ name }) => name);
    this.#table = table;
    this.#where = where.trim() ? where : undefined;
  }

  #startRun(signal: AbortSignal): PlannedScan {
    const source = OpenTable.sourceOf(this.#table);
    return new PlannedScan(source, parseFilter(this.#where, scopeOf(source.snapshot)), { signal });
  }

  async stream(signal: AbortSignal): Promise<RowStream> {
    return this.#table.scan({ select: this.paths, where: this.#where, signal });
  }

  async count(signal: AbortSignal): Promise<ScanReport> {
    const run = this.#startRun(signal);
    const counts = new Map<PlannedFile, number>();
    const plan = run.plan(this.fields);
    async function* planned(): AsyncGenerator<readonly PlannedFile[]> {
      for await (const files of plan) {
        // Counts come in any order, so this is what keeps the files in a scan's.
        for (const file of files) counts.set(file, 0);
        yield files;
      }
    }
    const add = (file: PlannedFile, rows: number): void => void counts.set(file, counts.get(file)! + rows);
    await countRows(run, add, undefined, planned()).finally(() => run.close());
    const shares: Share[] = [];
    for (const [file, rows] of counts) {
      const start = shares.at(-1)?.end ?? 0;
      if (rows > 0) shares.push({ file, start, end: start + rows });
    }
    this.#shares = shares;
    run.returned(shares.at(-1)?.end ?? 0);
    return run.report;
  }

  async *read(offset: number, count: number, columns: readonly number[], signal: AbortSignal): AsyncGenerator<Stretch> {
    const [fields, end] = [columns.map((at) => this.fields[at]!), offset + count];
    if (!this.#shares && end > FIRST_ROWS) await this.count(signal);
    const run = this.#startRun(signal);
    const skipped = this.#shares ? 0 : offset;
    async function* batches(files: Parameters<PlannedScan["read"]>[1]): AsyncGenerator<Batch> {
      for await (const { batch } of run.read(fields, files, { limit: skipped + count })) yield batch;
    }
    try {
      yield* within(batches(this.#shares ? [await this.#tasks(run, offset, end)] : run.plan(fields)), skipped, count);
    } finally {
      run.close();
    }
  }

  async #tasks(run: PlannedScan, from: number, to: number): Promise<PlannedFile[]> {
    const [shares, tasks] = [this.#shares!, [] as PlannedFile[]];
    const first = firstIndex(shares.length, (at) => shares[at]!.end > from);
    for (let at = first; at < shares.length && shares[at]!.start < to; at++) {
      const { file, start } = shares[at]!;
      if (start >= from) tasks.push(file);
      else {
        const rows = await countFileRows(run, file);
        const positions = await this.#positions(run, file, rows, shares[at]!.end - start);
        tasks.push(...onlyPositions(file, rows, someBits(positions, from - start, to - start)));
      }
    }
    return tasks;
  }

  async #positions(run: PlannedScan, file: PlannedFile, rows: number, shown: number): Promise<Uint8Array> {
    if (shown === rows) return new Uint8Array(Math.ceil(rows / 8)).fill(255);
    const positions = this.#bitmaps.get(file) ?? (await livePositions(run, file));
    this.#bitmaps.set(file, positions);
    if (this.#bitmaps.size > KEPT_BITMAPS) this.#bitmaps.delete(this.#bitmaps.keys().next().value!);
    return positions;
  }
}

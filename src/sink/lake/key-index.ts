// Where each key lies. Data files never change, so a file's keys are read once and then found without reading it.

import {
  type Batch,
  ByteWriter,
  concatBytes,
  describeFields,
  type Field,
  isValid,
  murmur3,
  type PlannedFile,
  type PlannedScan,
  type PrimitiveType,
  widthOf,
} from "../../api/extension.ts";

/** A file that no flush has needed for so long has most likely been compacted away. */
const IDLE_FLUSHES = 50;
const ROWS_PER_BUCKET = 4;

/** Each row's key as bytes that are equal exactly where the keys are. */
class FlatKeys {
  readonly count: number;
  readonly bytes: Uint8Array;
  /** Rows with a null in their key, which matches nothing. */
  readonly nulls = new Set<number>();
  readonly #width: number;
  readonly #offsets: Uint32Array | undefined;

  constructor(fields: readonly Field[], batches: readonly Batch[]) {
    const types = fields.map(({ type }) => type as PrimitiveType);
    this.count = batches.reduce((sum, { rows }) => sum + rows, 0);
    this.#width = types.length === 1 && types[0]!.kind !== "boolean" ? widthOf(types[0]!) : 0;
    this.#offsets = this.#width > 0 ? undefined : new Uint32Array(this.count + 1);
    const out = new ByteWriter();
    let first = 0;
    for (const { rows, columns } of batches) {
      for (const column of columns)
        for (let row = 0; column.nullCount > 0 && row < rows; row++)
          if (!isValid(column, row)) this.nulls.add(first + row);
      for (let row = 0; this.#offsets && row < rows; row++) {
        for (let at = 0; at < types.length; at++) {
          const [{ offsets, values }, width] = [columns[at]!, widthOf(types[at]!)];
          const [start, end] = offsets ? [offsets[row]!, offsets[row + 1]!] : [row * width, (row + 1) * width];
          if (offsets && at < types.length - 1) out.varint(end - start);
          if (types[at]!.kind === "boolean") out.byte((values![row >>> 3]! >> (row & 7)) & 1);
          else for (let index = start; index < end; index++) out.byte(values![index]!);
        }
        this.#offsets[first + row + 1] = out.length;
      }
      first += rows;
    }
    this.bytes = this.#offsets
      ? out.written.slice()
      : concatBytes(batches.map(({ rows, columns }) => columns[0]!.values!.subarray(0, rows * this.#width)));
  }

  get size(): number {
    return this.bytes.length + (this.#offsets?.byteLength ?? 0);
  }

  start(row: number): number {
    return this.#offsets ? this.#offsets[row]! : row * this.#width;
  }

  hash(row: number): number {
    return murmur3(this.bytes, this.start(row), this.start(row + 1));
  }

  equals(row: number, other: FlatKeys, otherRow: number): boolean {
    const [start, otherStart] = [this.start(row), other.start(otherRow)];
    const length = this.start(row + 1) - start;
    if (length !== other.start(otherRow + 1) - otherStart) return false;
    for (let at = 0; at < length; at++) if (this.bytes[start + at] !== other.bytes[otherStart + at]) return false;
    return true;
  }
}

/** A chained hash table of one file's keys, deleted rows included, so that a row's number is its position. */
class FileKeys {
  /** The last of its table's flushes that needed it. */
  usedAt: number;
  readonly table: string;
  readonly keys: FlatKeys;
  readonly #heads: Int32Array;
  readonly #next: Int32Array;

  constructor(keys: FlatKeys, table: string, usedAt: number) {
    this.table = table;
    this.usedAt = usedAt;
    this.keys = keys;
    this.#heads = new Int32Array(2 ** Math.ceil(Math.log2(keys.count / ROWS_PER_BUCKET + 1))).fill(-1);
    this.#next = new Int32Array(keys.count);
    for (let row = 0; row < keys.count; row++) {
      if (keys.nulls.size > 0 && keys.nulls.has(row)) continue;
      const bucket = keys.hash(row) & (this.#heads.length - 1);
      this.#next[row] = this.#heads[bucket]!;
      this.#heads[bucket] = row;
    }
  }

  get size(): number {
    return this.keys.size + this.#heads.byteLength + this.#next.byteLength;
  }

  find(wanted: FlatKeys, hashes: Int32Array): Map<number, number> {
    const found = new Map<number, number>();
    for (let number = 0; number < hashes.length; number++) {
      for (let row = this.#heads[hashes[number]! & (this.#heads.length - 1)]!; row >= 0; row = this.#next[row]!)
        if (this.keys.equals(row, wanted, number)) found.set(row, number);
    }
    return found;
  }
}

export interface FileMatches {
  readonly file: PlannedFile;
  /** Deleted ones included. */
  readonly rows: number;
  /** By position, the number of the wanted key that is there. The row may have been deleted. */
  readonly found: ReadonlyMap<number, number>;
}

/** The keys of all a sink's tables, within one budget. A file that does not fit is read again each time. */
export class KeyIndex {
  readonly #onRead: (table: string, keys: number) => void;
  readonly #budget: number;
  readonly #files = new Map<string, FileKeys>();
  readonly #flushes = new Map<string, number>();
  #size = 0;

  constructor(budget: number, onRead: (table: string, keys: number) => void) {
    this.#onRead = onRead;
    this.#budget = budget;
  }

  #evict(isUnwanted: (keys: FileKeys) => boolean): void {
    for (const [name, keys] of this.#files) if (isUnwanted(keys) && this.#files.delete(name)) this.#size -= keys.size;
  }

  async #read(run: PlannedScan, fields: readonly Field[], file: PlannedFile): Promise<FlatKeys> {
    const batches: Batch[] = [];
    const whole = { ...file, filter: true, positionDeletes: undefined, equalityDeletes: undefined };
    for await (const { batch } of run.read(fields, [[whole]], {})) batches.push(batch);
    return new FlatKeys(fields, batches);
  }

  /** Which of the files hold which of the keys in `batch`, whose columns are `fields`. */
  async find(
    table: string,
    run: PlannedScan,
    files: readonly PlannedFile[],
    fields: readonly Field[],
    batch: Batch,
  ): Promise<FileMatches[]> {
    const wanted = new FlatKeys(fields, [batch]);
    const hashes = Int32Array.from({ length: batch.rows }, (_, row) => wanted.hash(row));
    const [now, layout] = [(this.#flushes.get(table) ?? 0) + 1, describeFields(fields)];
    const matches: FileMatches[] = [];
    this.#flushes.set(table, now);
    for (const { file } of files) {
      const known = this.#files.get(layout + file);
      if (known) known.usedAt = now;
    }
    this.#evict((keys) => keys.table === table && keys.usedAt < now - IDLE_FLUSHES);
    for (const file of new Map(files.map((planned) => [planned.file, planned])).values()) {
      let keys = this.#files.get(layout + file.file);
      if (!keys) {
        const fresh = new FileKeys(await this.#read(run, fields, file), table, now);
        this.#onRead(table, fresh.keys.count);
        const fits = (): boolean => this.#size + fresh.size <= this.#budget;
        this.#evict((other) => !fits() && other.usedAt < this.#flushes.get(other.table)!);
        if (fits()) {
          this.#files.set(layout + file.file, fresh);
          this.#size += fresh.size;
        }
        keys = fresh;
      }
      const found = keys.find(wanted, hashes);
      if (found.size > 0) matches.push({ file, rows: keys.keys.count, found });
    }
    return matches;
  }
}

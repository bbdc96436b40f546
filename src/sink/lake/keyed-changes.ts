import {
  encodeUtf8,
  type Field,
  KeyedRows,
  messageOf,
  type PlannedFile,
  type PlannedScan,
  POSITION,
  type Proposal,
  parseFilter,
  parseKey,
  type Staging,
  type TableWriter,
  type Transaction,
  tupleKey,
  type Updates,
  type WrittenFile,
} from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { badRecord, type SinkRecord } from "../model/record.ts";
import { type Datum, perSchema, type Schema } from "../model/schema.ts";
import { batchOf } from "./batch-builder.ts";
import { matchMembers } from "./evolve-fields.ts";
import type { KeyIndex } from "./key-index.ts";
import type { PendingRows, TableShape } from "./pending-rows.ts";
import { type Removal, readStored, removalOf, rewritesFiles, survivorsOf } from "./remove-rows.ts";
import { type Stored, storeOf } from "./row-converter.ts";
import { Mode } from "./sink-marks.ts";

export interface KeyedTable {
  readonly name: string;
  readonly idColumns: readonly string[];
  readonly index: KeyIndex;
  readonly unavailable: string;
  /** One of `Mode`, which this raises as it sees keys. */
  readonly keys: { mode: number };
  /** A topic beside this one that the table may have rows of. */
  otherTopic(topic: string): string | undefined;
  onDropped(field: string): void;
}

/** A key's last change. */
interface Entry {
  readonly key: readonly Stored[];
  /** Absent for a delete. */
  readonly row: Stored[] | undefined;
  /** The places of the columns that keep the stored row's values. */
  readonly kept: readonly number[];
}

/** The first stored row with a key that still has a row is updated, and any other is deleted. */
function updatesByKey(keys: KeyedRows, hasRow: (number: number) => boolean): Updates {
  const matched = new Set<number>();
  const testing =
    (test: (number: number) => boolean): Updates["isPreimage"] =>
    ({ fields, batch }) => {
      const numbers = keys.find(fields, batch);
      return (row) => test(numbers[row]!);
    };
  return {
    isPreimage: testing((number) => number >= 0 && hasRow(number) && matched.size < matched.add(number).size),
    isPostimage: testing((number) => matched.has(number)),
  };
}

/** A setting is wrong, and not the record, so this stops the sink whatever `errors.tolerance` says. */
export class KeyFault extends LakeError {}

const ENTRY_BYTES = 200;
const CELL_BYTES = 16;
const BATCH_ROWS = 16_384;
const NONE: readonly number[] = [];

/** Debezium spells the marker in the column's own type. */
function markerTest(schema: Schema, marker: string): ((value: Datum) => boolean) | undefined {
  const bytes = encodeUtf8(marker);
  const isBytes = (value: Datum): boolean =>
    (value as Uint8Array | null)?.length === bytes.length &&
    bytes.every((byte, at) => byte === (value as Uint8Array)[at]);
  const only = (value: Datum): Datum => ((value as Datum[] | null)?.length === 1 ? (value as Datum[])[0] : undefined);
  if (schema.type === "string")
    return (value) => value === marker || (schema.inferred === true && value === btoa(marker));
  if (schema.type === "bytes" || (schema.type === "array" && schema.element.type.startsWith("int"))) return isBytes;
  if (schema.type === "array") return (value) => only(value) === marker;
  return schema.type === "map" ? (value) => (only(value) as Datum[] | undefined)?.[0] === marker : undefined;
}

/** Upserts, deletes and truncates, held until the commit, at which a key's last change wins. */
export class KeyedChanges implements PendingRows {
  readonly operation = "upsert";
  bytes = 0;
  truncatedBy: string | undefined;
  readonly #table: KeyedTable;
  readonly #entries = new Map<unknown, Entry>();
  #shape: TableShape;
  #ids: readonly number[] | undefined;
  #idNames = "";
  /** Whether `#ids` are the table's identifier fields, which say nothing of what a record's key is. */
  #usesIdentifier = false;
  readonly #topics = new Set<string>();
  #keyReader!: (schema: Schema) => ((value: Datum) => Stored[] | undefined) | undefined;
  #markersOf!: (schema: Schema) => { at: number; place: number; test(value: Datum): boolean }[];
  #attempt: { staging: Staging; keys: KeyedRows } | undefined;
  #added: WrittenFile[] | undefined;

  constructor(shape: TableShape, table: KeyedTable) {
    this.#table = table;
    this.#shape = shape;
    this.#plan();
  }

  #plan(): void {
    const { fields } = this.#shape;
    this.#keyReader = perSchema((schema) => {
      const idFields = this.#idFields();
      const members =
        schema.type === "struct" ? schema.fields : idFields.length === 1 ? [{ name: idFields[0]!.name, schema }] : [];
      const places = matchMembers(idFields, members);
      if (places.includes(-1)) return undefined;
      const stores = idFields.map((field, at) =>
        storeOf(members[places[at]!]!.schema, [{ ...field, nullable: true, writeDefault: null }], () => {}),
      );
      return (value) => {
        const key = stores.map((store, at) =>
          store(schema.type === "struct" ? (value as Datum[])[places[at]!] : value),
        );
        return key.includes(null) ? undefined : key;
      };
    });
    this.#markersOf = perSchema((schema) => {
      const members = schema.type === "struct" ? schema.fields : [];
      return matchMembers(fields, members).flatMap((at, place) => {
        const test = at >= 0 && !this.#ids!.includes(place) && markerTest(members[at]!.schema, this.#table.unavailable);
        return test ? [{ at, place, test }] : [];
      });
    });
  }

  #idFields(): Field[] {
    return this.#ids!.map((place) => this.#shape.fields[place]!);
  }

  /**
   * The config's id columns come first, and then the table's identifier fields. With neither, the fields of the first key
   * are they, and every later key must have the same.
   */
  #findIds({ key, keySchema }: SinkRecord): void {
    const { name, idColumns } = this.#table;
    if (this.#ids && (idColumns.length > 0 || this.#usesIdentifier || key === null)) return;
    const { fields, identifierKeys } = this.#shape;
    if (idColumns.length === 0 && identifierKeys.length > 0 && !this.#ids) {
      const places = identifierKeys.map((id) => fields.findIndex((field) => field.key === id));
      if (places.includes(-1))
        throw new KeyFault("unsupported", `an identifier field of ${name} is nested; set id-columns to top-level ones`);
      [this.#ids, this.#idNames, this.#usesIdentifier] = [places, places.map((at) => fields[at]!.name).join(), true];
      return;
    }
    if (idColumns.length === 0 && key === null) throw badRecord("the record has no key, and the table no id-columns");
    const names =
      idColumns.length > 0
        ? idColumns
        : keySchema.type === "struct"
          ? keySchema.fields.map((field) => field.name).sort()
          : [];
    if (this.#ids && names.join() !== this.#idNames)
      throw badRecord(`the record's key has other fields than earlier ones had (${this.#idNames})`);
    if (this.#ids) return;
    try {
      const paths = parseKey(names, this.#shape.fields);
      if (paths.some((path) => path.length > 1)) throw badRecord("a nested field cannot be one");
      [this.#ids, this.#idNames] = [paths.map(([field]) => this.#shape.fields.indexOf(field!)), names.join()];
    } catch (error) {
      throw new KeyFault("invalid-argument", `${name} needs id-columns that are its own columns (${messageOf(error)})`);
    }
  }

  /** A key of a single value has no name, so it stands for the table's identifier only if records have shown that. */
  #idOf({ key, keySchema }: SinkRecord, inValue: Stored[] | undefined): Stored[] | undefined {
    if (key === null) return inValue;
    if (!this.#usesIdentifier || keySchema.type === "struct") return inValue ?? this.#keyReader(keySchema)?.(key);
    const { keys } = this.#table;
    const inKey = (): Stored[] | undefined => this.#keyReader(keySchema)?.(key);
    if (keys.mode === Mode.keysDiffer) return inValue;
    if (!inValue && keys.mode === Mode.keysIdentify) return inKey();
    if (!inValue)
      throw badRecord(`it is not known whether the record's key is ${this.#idNames}; if so, set id-columns`);
    try {
      keys.mode = tupleKey(inKey() ?? []) === tupleKey(inValue) ? Mode.keysIdentify : Mode.keysDiffer;
    } catch {
      keys.mode = Mode.keysDiffer;
    }
    return inValue;
  }

  /** Rows do not say which topic they came from, so a truncate applies only to a table that has no other's. */
  #truncate(topic: string): void {
    const other = [...this.#topics].find((seen) => seen !== topic) ?? this.#table.otherTopic(topic);
    if (other !== undefined)
      throw badRecord(`this truncate would also remove the rows of ${other} from ${this.#table.name}`);
    this.#entries.clear();
    this.truncatedBy = topic;
  }

  add(record: SinkRecord): boolean {
    const { value, valueSchema, key: given, change, message } = record;
    if (change === "truncate") {
      this.#truncate(message.topic);
      return true;
    }
    if (value === null && given === null) return false;
    this.#findIds(record);
    const inValue = value !== null && valueSchema.type === "struct" ? this.#keyReader(valueSchema)?.(value) : undefined;
    const key = this.#idOf(record, inValue);
    if (!key && value === null) return false;
    if (!key) throw badRecord(`the record has no value for its id columns (${this.#idNames})`);
    const id = key.length === 1 && typeof key[0] !== "object" ? key[0] : tupleKey(key);
    const isDelete = value === null || change === "delete" || change === "tombstone";
    this.#entries.set(
      id,
      isDelete ? { key, row: undefined, kept: NONE } : this.#upsertOf(record, key, this.#entries.get(id)),
    );
    this.#topics.add(message.topic);
    this.bytes += ENTRY_BYTES + CELL_BYTES * this.#shape.fields.length + (record.message.value?.length ?? 0);
    return true;
  }

  #upsertOf({ value, valueSchema }: SinkRecord, key: readonly Stored[], earlier: Entry | undefined): Entry {
    const row = this.#shape.rowStore(valueSchema)(value as never);
    const kept: number[] = [];
    for (const [at, place] of this.#ids!.entries()) row[place] = key[at];
    for (const { at, place, test } of this.#markersOf(valueSchema)) {
      if (!test((value as Datum[])[at])) continue;
      if (earlier?.row && !earlier.kept.includes(place)) row[place] = earlier.row[place];
      else if (earlier && !earlier.row) this.#lose(row, place);
      else kept.push(place);
    }
    return { key, row, kept };
  }

  /** There is no stored value to keep. A required column is left with the marker itself. */
  #lose(row: Stored[], place: number): void {
    const { nullable, name } = this.#shape.fields[place]!;
    if (nullable) row[place] = null;
    this.#table.onDropped(`${name} (unavailable, and not stored before)`);
  }

  async settle(): Promise<void> {}

  async reshape(shape: TableShape): Promise<void> {
    this.#shape = shape;
    this.#plan();
  }

  async #plannedFiles(transaction: Transaction, writer: TableWriter, keys: KeyedRows | undefined) {
    const run = transaction.scan(
      writer.snapshot,
      (await keys?.filter()) ?? parseFilter(undefined, writer.snapshot.scope),
    );
    const files: PlannedFile[] = [];
    for await (const group of run.plan([...writer.layout(true).fields, POSITION]))
      for (const file of group) files.push(file);
    return { run, files };
  }

  *#batches(entries: readonly Entry[], stored: ReadonlyMap<number, readonly Stored[]>, places: readonly number[]) {
    const rows = entries.flatMap(({ row, kept }, number) => {
      const whole = row && kept.length > 0 ? [...row] : row;
      for (const place of kept) {
        if (stored.has(number)) whole![place] = stored.get(number)![places.indexOf(place)];
        else this.#lose(whole!, place);
      }
      return whole ? [whole] : [];
    });
    for (let at = 0; at < rows.length; at += BATCH_ROWS)
      yield batchOf(this.#shape.fields, rows.slice(at, at + BATCH_ROWS));
  }

  /** Writes the new rows, with what they keep of the rows that they replace. */
  async #writeRows(
    transaction: Transaction,
    run: PlannedScan,
    entries: readonly Entry[],
    removals: readonly Removal[],
  ): Promise<WrittenFile[]> {
    const { fields, layout } = this.#shape;
    const places = [...new Set(entries.flatMap(({ kept }) => kept))];
    if (places.length === 0) {
      // Rows that owe nothing to the table's state serve every attempt.
      this.#added ??= await transaction.write(this.#batches(entries, new Map(), places), layout);
      return this.#added;
    }
    const keptFields = places.map((place) => fields[place]!);
    const stored = await readStored(run, removals, keptFields, (number) => entries[number]!.kept.length > 0);
    return transaction.write(this.#batches(entries, stored, places), layout, this.#attempt!.staging);
  }

  async propose(transaction: Transaction, writer: TableWriter): Promise<Omit<Proposal, "writer">> {
    const [entries, isTruncated] = [[...this.#entries.values()], this.truncatedBy !== undefined];
    if (entries.length === 0)
      return isTruncated ? { removed: (await this.#plannedFiles(transaction, writer, undefined)).files } : {};

    // The newest state may have widened a key.
    const idFields = this.#ids!.map((place) => writer.snapshot.scope.fields[place]!);

    const keyRows = entries.map(({ key }) => key);
    const keyBatch = batchOf(idFields, keyRows);
    await this.close();
    const staging = transaction.staging.part();
    const keys = new KeyedRows(idFields, keyBatch);
    this.#attempt = { staging, keys };

    const { name, index } = this.#table;
    const { run, files } = await this.#plannedFiles(transaction, writer, isTruncated ? undefined : keys);
    const removals: Removal[] = [];
    for (const matches of isTruncated ? [] : await index.find(name, run, files, idFields, keyBatch)) {
      const removal = await removalOf(run, matches);
      if (removal) removals.push(removal);
    }
    const added = await this.#writeRows(transaction, run, entries, removals);

    const partial = removals.filter(({ positions, rows }) => positions.cardinality < rows);
    const rewrites = partial.length > 0 && rewritesFiles(writer);
    const whole = writer.layout(true);
    const survivors = rewrites ? await transaction.write(survivorsOf(run, partial, whole.fields), whole, staging) : [];
    const deletes = rewrites ? [] : partial;
    const gone = new Set(removals.filter((removal) => !deletes.includes(removal)).map(({ file }) => file.file));
    const deleted = removals.flatMap(({ found }) => [...found.values()].filter((number) => !entries[number]!.row));
    return {
      added: [...added, ...survivors],
      removed: files.filter(({ file }) => isTruncated || gone.has(file)),
      deletes,
      updates: updatesByKey(keys, (number) => entries[number]!.row !== undefined),
      rows: { rowsAdded: entries.filter(({ row }) => row).length, rowsDeleted: deleted.length },
    };
  }

  async close(): Promise<void> {
    const attempt = this.#attempt;
    this.#attempt = undefined;
    attempt?.keys.close();
    await attempt?.staging.discard();
  }
}

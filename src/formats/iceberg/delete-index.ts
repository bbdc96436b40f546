import { compareBytes, decodeUtf8 } from "../../base/bytes.ts";
import { isNested } from "../../base/data-type.ts";
import { isSingular, leafOf, pathName } from "../../base/field.ts";
import { firstIndex } from "../../base/first-index.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import { asArray, asInteger, asString, optional } from "../../base/shape.ts";
import type { DeleteFile, DeletionVector, EqualityDeleteSet, Reference, ScanTask } from "../../engine/scan/task.ts";
import { refuseUnreadable } from "../../expr/resolve-column.ts";
import { referenceTo } from "../../table/planned-scan.ts";
import { Content, type ContentFile } from "./manifest.ts";
import type { FindField } from "./partitioning.ts";
import type { Relocate } from "./relocate.ts";

/** The partition key of equality deletes that apply everywhere. */
const GLOBAL = "";

interface Sequenced {
  readonly sequenceNumber: bigint;
  readonly partition: string;
}

interface IndexedFile extends DeleteFile, Sequenced {
  readonly refusal: string | undefined;
}

interface IndexedSet extends EqualityDeleteSet {
  readonly files: IndexedFile[];
  refusal?: string | undefined;
}

/** Why a data or delete file cannot be read, if it cannot. */
export function refusalOf({ format, fields }: ContentFile, what: string): string | undefined {
  if (fields.key_metadata != null) return `${what} is encrypted, and encryption is not supported`;
  return ["parquet", "orc", "avro"].includes(format)
    ? undefined
    : `${what} is in the ${format.toUpperCase()} format, and only Parquet, ORC and Avro files are supported`;
}

function sequenceNumberOf({ sequenceNumber, path }: ContentFile): bigint {
  if (sequenceNumber === undefined)
    throw corrupt(`the entry of ${path} has no sequence number, so deletes cannot be matched`);
  return sequenceNumber;
}

/** The index of the first file whose sequence number is at least `least`. */
function firstFrom(files: readonly Sequenced[], least: bigint): number {
  return firstIndex(files.length, (at) => files[at]!.sequenceNumber >= least);
}

/** By the specification such a delete does not apply, yet its writer meant it to. Iceberg's Java library refuses too. */
function checkPartitions(deletes: readonly Sequenced[], partition: string, data: ContentFile): void {
  if (deletes.every((entry) => entry.partition === partition)) return;
  throw corrupt(`a delete that names ${data.path} is recorded under another partition than that file`);
}

/** The one data file that a position delete file is about, if it says so or the bounds of its paths do. */
export function soleTarget(referenced: unknown, lower: unknown, upper: unknown): string | undefined {
  const bounded = lower instanceof Uint8Array && upper instanceof Uint8Array && compareBytes(lower, upper) === 0;
  return optional(asString, referenced, "referenced_data_file") ?? (bounded ? decodeUtf8(lower) : undefined);
}

/** Matches delete files to data files by partition, path and sequence number. */
export class DeleteIndex {
  /** Of delete files. */
  count = 0;
  readonly #relocate: Relocate;
  readonly #findField: FindField;
  readonly #vectors = new Map<string, Sequenced & { vector: DeletionVector; encrypted: boolean }>();
  readonly #positionsByPath = new Map<string, IndexedFile[]>();
  readonly #positionsByPartition = new Map<string, IndexedFile[]>();
  /** By partition, and then by key columns. */
  readonly #equalities = new Map<string, Map<string, IndexedSet>>();
  readonly #keys = new Map<number, Reference>();
  #sets = 0;

  constructor(relocate: Relocate, findField: FindField) {
    this.#relocate = relocate;
    this.#findField = findField;
  }

  /** A position delete file must come with the bounds of its `file_path` as its only metric. */
  add(entry: ContentFile, partition: string, isUnpartitioned: boolean): void {
    const { fields, rowCount } = entry;
    const file = this.#relocate(entry.path);
    const sequenceNumber = sequenceNumberOf(entry);
    const refusal = refusalOf(entry, `its delete file ${file}`);
    const indexed = { file, format: entry.format, sequenceNumber, partition, refusal };
    this.count++;
    if (entry.content === Content.EqualityDeletes) {
      const ids = asArray(fields.equality_ids, "equality_ids")
        .map((id) => asInteger(id, "an equality id"))
        .sort((a, b) => a - b);
      if (ids.length === 0) throw corrupt(`the equality delete file ${file} has no equality_ids`);
      const sets = remember(this.#equalities, isUnpartitioned ? GLOBAL : partition, () => new Map());
      const set = remember(sets, ids.join(), () => ({
        id: this.#sets++,
        keys: ids.map((id) => this.#keyOf(id)),
        files: [],
      }));
      set.files.push(indexed);
      set.refusal ??= indexed.refusal;
    } else if (entry.format === "puffin") {
      const referencedFile = asString(fields.referenced_data_file, "a deletion vector's referenced_data_file");
      if (this.#vectors.has(referencedFile))
        throw corrupt(`there are two live deletion vectors for ${referencedFile}, where one is allowed`);
      const offset = asInteger(fields.content_offset, "a deletion vector's content_offset");
      const length = asInteger(fields.content_size_in_bytes, "a deletion vector's content_size_in_bytes");
      const vector = { file, offset, length, referencedFile, cardinality: rowCount };
      this.#vectors.set(referencedFile, { sequenceNumber, partition, vector, encrypted: fields.key_metadata != null });
    } else {
      const [lower, upper] = [fields.lower_bounds, fields.upper_bounds].map(
        (bounds) => (bounds as unknown[] | null)?.[0],
      );
      const target = soleTarget(fields.referenced_data_file, lower, upper);
      remember(
        target === undefined ? this.#positionsByPartition : this.#positionsByPath,
        target ?? partition,
        () => [],
      ).push(indexed);
    }
  }

  /** A key may have been dropped since, or have been added after some files were written, so none is required. */
  #keyOf(id: number): Reference {
    return remember(this.#keys, id, () => {
      const path = this.#findField(id);
      if (!path) throw corrupt(`an equality delete uses the field id ${id}, which no schema of the table has`);
      refuseUnreadable(path);
      if (!isSingular(path) || isNested(leafOf(path).type))
        throw unsupported(`equality deletes on ${pathName(path)}, which is not a single value, are not supported`);
      return referenceTo(path.map((field) => ({ ...field, nullable: true })));
    });
  }

  /** Call once all files are added. */
  seal(): void {
    const sets = [...this.#equalities.values()].flatMap((byKeys) => [...byKeys.values()]);
    for (const files of [
      ...this.#positionsByPartition.values(),
      ...this.#positionsByPath.values(),
      ...sets.map((set) => set.files),
    ]) {
      files.sort((left, right) => Number(left.sequenceNumber - right.sequenceNumber));
    }
  }

  deletesFor(data: ContentFile, partition: string): Pick<ScanTask, "positionDeletes" | "equalityDeletes" | "refusal"> {
    const sequenceNumber = sequenceNumberOf(data);
    // An equality delete applies only to older rows; a position delete also to those of its own commit.
    const equalityDeletes = [GLOBAL, partition]
      .flatMap((scope) => [...(this.#equalities.get(scope)?.values() ?? [])])
      .map((set) => ({ set, rank: firstFrom(set.files, sequenceNumber + 1n) }))
      .filter(({ set, rank }) => rank < set.files.length);
    const refusal = equalityDeletes.find(({ set }) => set.refusal)?.set.refusal;

    const stored = this.#vectors.get(data.path);
    if (stored && stored.sequenceNumber >= sequenceNumber) {
      const file = this.#relocate(data.path);
      checkPartitions([stored], partition, data);
      if (data.format === "avro")
        throw unsupported(
          "a deletion vector applies to this Avro file, but vectors are supported only on Parquet and ORC files",
          file,
        );
      if (stored.encrypted)
        throw unsupported("its deletion vector is encrypted, and encryption is not supported", file);
      return { equalityDeletes, refusal, positionDeletes: { vector: stored.vector } };
    }
    const files = [this.#positionsByPath.get(data.path) ?? [], this.#positionsByPartition.get(partition) ?? []].flatMap(
      (candidates) => candidates.slice(firstFrom(candidates, sequenceNumber)),
    );
    checkPartitions(files, partition, data);
    const positionDeletes = files.length > 0 ? { files, path: data.path } : undefined;
    return { equalityDeletes, refusal: refusal ?? files.find((file) => file.refusal)?.refusal, positionDeletes };
  }
}

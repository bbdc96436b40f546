// Iceberg names every file by its whole path, so a table that was copied or moved still points at its old place. This
// writes each manifest list, manifest and position delete again with the new paths, and commits them as the next version.

import { compareBytes, encodeUtf8 } from "../../../base/bytes.ts";
import { decodingFile, hasCode, pausingInFile, unsupported } from "../../../base/lake-error.ts";
import { prefetch } from "../../../base/prefetch.ts";
import { remember } from "../../../base/remember.ts";
import type { Properties } from "../../../base/shape.ts";
import { asInteger, asLong, asObject, asObjects, asString } from "../../../base/shape.ts";
import { readPositionDeletes } from "../../../engine/deletes/position-deletes.ts";
import { Staging } from "../../../engine/write/staging.ts";
import { avroDecoder } from "../../../files/codecs/avro-decoder.ts";
import { encodeAvroFile } from "../../../files/codecs/avro-encoder.ts";
import { openAvroFile } from "../../../files/codecs/avro-file.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { baseName, isAbsolute, isInside, joinPath, parentOf } from "../../../storage/location.ts";
import type { OpenContext } from "../../../table/format.ts";
import { Content, Status } from "../manifest.ts";
import type { SnapshotEntry, TableMetadata } from "../metadata.ts";
import { parseMetadata } from "../metadata.ts";
import type { Relocate } from "../relocate.ts";
import { relocator } from "../relocate.ts";
import { commitToFolder, hasMoved } from "./commit-to-folder.ts";
import { metadataFolderOf } from "./table-properties.ts";
import { writePositionFile, writeVector } from "./write-deletes.ts";

const MANIFEST_KEYS = ["schema", "schema-id", "partition-spec", "partition-spec-id", "format-version", "content"];
const LIST_KEYS = ["snapshot-id", "parent-snapshot-id", "sequence-number", "first-row-id", "format-version"];
const FILES_AHEAD = 8;

class Relocation {
  /** Of data files that lie outside the table's old folder, and stay where they are. */
  readonly outside = new Set<string>();
  readonly #metadata: TableMetadata;
  readonly #store: CheckedStorage;
  readonly #staging: Staging;
  /** By the old path. */
  readonly #manifests = new Map<string, Promise<[file: string, length: number]>>();
  /** What changes in the entry of a position delete file or a vector. */
  readonly #deletes = new Map<string, Promise<Properties>>();

  /** `metadata` already has the new location. */
  constructor(metadata: TableMetadata, store: CheckedStorage, staging: Staging) {
    this.#metadata = metadata;
    this.#store = store;
    this.#staging = staging;
  }

  /** Every record keeps all that it has, under the file's own schema. */
  async #rewrite(
    file: string,
    name: string,
    keys: readonly string[],
    change: (record: Properties) => Promise<Properties>,
  ): Promise<[string, number]> {
    const avro = await pausingInFile(file, openAvroFile(await this.#store.readAll(file)));
    const records: Properties[] = [];
    for await (const record of prefetch(
      decodingFile(file, () => [...avro.records(avroDecoder(avro.schema))]) as Properties[],
      FILES_AHEAD,
      change,
    ))
      records.push(record);
    const header = Object.fromEntries(
      keys.flatMap((key) => (avro.metadata(key) === undefined ? [] : [[key, avro.metadata(key)!]])),
    );
    const bytes = await encodeAvroFile(JSON.parse(avro.metadata("avro.schema")!), header, records);
    const written = joinPath(metadataFolderOf(this.#metadata), name);
    await this.#staging.writeAll(written, bytes);
    return [written, bytes.length];
  }

  async #rewriteDeletes(file: Properties, relocate: Relocate): Promise<Properties> {
    const [path, format] = [relocate(String(file.file_path)), String(file.file_format).toLowerCase()];
    if (format === "puffin") {
      const frame = await this.#store.read(
        path,
        asInteger(file.content_offset, "content_offset"),
        asInteger(file.content_size_in_bytes, "content_size_in_bytes"),
      );
      return {
        ...(await writeVector(
          this.#metadata,
          relocate(String(file.referenced_data_file)),
          frame,
          Number(file.record_count),
          this.#staging,
        )),
      };
    }
    const byPath = await readPositionDeletes(this.#store, { file: path, format });
    const sorted = Array.from(byPath, ([target, stretches]) => {
      const longs = BigInt64Array.from(
        stretches.flatMap((positions) => [...positions]),
        BigInt,
      ).sort();
      return [relocate(target), new Uint8Array(longs.buffer)] as const;
    }).sort(([left], [right]) => compareBytes(encodeUtf8(left), encodeUtf8(right)));
    return sorted.length === 0
      ? {}
      : {
          ...(await writePositionFile(this.#metadata, sorted, this.#staging)),
          content: file.content,
          partition: file.partition,
        };
  }

  async #entry(entry: Properties, relocate: Relocate): Promise<Properties> {
    const file = asObject(entry.data_file, "an entry's data_file");
    const [path, key] = [relocate(asString(file.file_path, "file_path")), `${file.file_path} ${file.content_offset}`];
    const isLive = entry.status !== Status.Deleted;
    if (isLive && !isInside(this.#metadata.location, path)) this.outside.add(path);
    const rewritten =
      isLive && file.content === Content.PositionDeletes
        ? remember(this.#deletes, key, () => this.#rewriteDeletes(file, relocate))
        : this.#deletes.get(key);
    const target = typeof file.referenced_data_file === "string" && {
      referenced_data_file: relocate(file.referenced_data_file),
    };
    return { ...entry, data_file: { ...file, file_path: path, ...(await rewritten), ...target } };
  }

  #manifest(path: string, relocate: Relocate): Promise<[string, number]> {
    return remember(this.#manifests, path, () =>
      this.#rewrite(relocate(path), `${crypto.randomUUID()}-m0.avro`, MANIFEST_KEYS, (entry) =>
        this.#entry(entry, relocate),
      ),
    );
  }

  /** What changes in the snapshot's JSON. */
  async snapshot({ id, manifests, encrypted }: SnapshotEntry, relocate: Relocate): Promise<Properties> {
    if (encrypted)
      throw unsupported("the manifest list is encrypted, and encryption is not supported", this.#metadata.file);
    if (typeof manifests !== "string")
      return { manifests: await Promise.all(manifests.map(async (path) => (await this.#manifest(path, relocate))[0])) };
    const [list] = await this.#rewrite(
      relocate(manifests),
      `snap-${id}-${crypto.randomUUID()}.avro`,
      LIST_KEYS,
      async (listed) => {
        const [path, length] = await this.#manifest(asString(listed.manifest_path, "manifest_path"), relocate);
        return { ...listed, manifest_path: path, manifest_length: length };
      },
    );
    return { "manifest-list": list };
  }
}

/** The JSON with the new location. A folder for new files that lay elsewhere is the original's, so the table stops using it. */
function placedJson({ json, properties }: TableMetadata, root: string, relocate: Relocate): Properties {
  const placed = [...properties].flatMap(([name, value]) => {
    if (!/^write\.(data|metadata|object-storage|folder-storage)\.path$/.test(name) || !isAbsolute(value))
      return [[name, value]];
    return isInside(root, relocate(value)) ? [[name, relocate(value)]] : [];
  });
  const moved = (list: string, key: string): Properties =>
    json[list]
      ? { [list]: asObjects(json[list], list).map((item) => ({ ...item, [key]: relocate(String(item[key])) })) }
      : {};
  return {
    ...json,
    location: root,
    properties: Object.fromEntries(placed),
    ...moved("statistics", "statistics-path"),
    ...moved("partition-statistics", "statistics-path"),
    ...moved("metadata-log", "metadata-file"),
  };
}

/** Gives where the table was, or nothing if it has not moved. */
export async function relocateTable(
  base: TableMetadata,
  isDryRun: boolean,
  context: OpenContext,
): Promise<string | undefined> {
  const [{ store, warn }, folder] = [context, parentOf(base.file)];
  if (base.inCatalog || !(await hasMoved(base, store))) return undefined;
  if (baseName(folder) !== "metadata")
    throw unsupported("this metadata file is not in a table's metadata folder", base.file);
  const [root, snapshots] = [parentOf(folder), [...base.snapshots.values()]];
  const relocate = relocator(
    base,
    snapshots.at(-1) ?? ({ manifests: joinPath(base.location, "metadata/none") } as SnapshotEntry),
  );
  const placed = parseMetadata(placedJson(base, root, relocate), base.file);
  const staging = new Staging(store, isDryRun);
  const relocation = new Relocation(placed, store, staging);
  try {
    const rewritten: Properties[] = [];
    for (const json of asObjects(base.json.snapshots ?? [], "the snapshots")) {
      const snapshot = base.snapshots.get(asLong(json["snapshot-id"], "snapshot-id"))!;
      rewritten.push({ ...json, ...(await relocation.snapshot(snapshot, relocator(base, snapshot))) });
    }
    const [example] = relocation.outside;
    if (example)
      warn(
        `${relocation.outside.size} files lie outside the table's folder, and the table goes on reading them there, such as ${example}`,
      );
    if (!isDryRun)
      await commitToFolder(parseMetadata({ ...placed.json, snapshots: rewritten }, base.file), [], context);
    return base.location;
  } catch (error) {
    if (!hasCode(error, "commit-unknown")) await staging.discard();
    throw error;
  }
}

import { concatBytes, parseUuid } from "../../../base/bytes.ts";
import type { FieldPath } from "../../../base/field.ts";
import { stringifyJson } from "../../../base/json.ts";
import { MIB } from "../../../base/limits.ts";
import { isObject, type Properties } from "../../../base/shape.ts";
import { openParquet } from "../../../engine/scan/read-file.ts";
import type { WrittenFile } from "../../../engine/write/data-layout.ts";
import type { Staging } from "../../../engine/write/staging.ts";
import type { RoaringBitmap } from "../../../files/codecs/roaring.ts";
import { encodeZ85 } from "../../../files/codecs/z85.ts";
import { FRAME_BYTES, frameVector } from "../../../files/puffin/deletion-vector.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { canonical, isInside, joinPath, schemeOf, withoutFileScheme } from "../../../storage/location.ts";
import { MIRROR_OF } from "../../../table/mirror/mirror-properties.ts";
import type { AddFile } from "../actions.ts";
import { type Definition, isOn } from "../definition.ts";
import { parseStats, rowCountOf } from "../file-stats.ts";
import { type DeltaLayout, partitionValuesOf } from "./delta-layout.ts";
import { domainLine, type Ledger, ROW_TRACKING_DOMAIN } from "./ledger.ts";
import { plain, statsCandidates, statsColumns, statsText, statsTextOf } from "./stats-text.ts";
import { supports } from "./writer-features.ts";

const MIRROR_VECTORS = "_lakekit";
const VECTOR_FILE_VERSION = 1;
const VECTOR_FILE_BYTES = 64 * MIB;

/** An action from a checkpoint has nulls, maps and parsed columns that one in a commit does not. */
function withoutNulls(action: Properties): Properties {
  return Object.fromEntries(
    Object.entries(action)
      .filter(([name, value]) => value !== null && !name.endsWith("_parsed"))
      .map(([name, value]) => [name, name === "deletionVector" ? withoutNulls(value as Properties) : plain(value)]),
  );
}

export function metadataLine(action: Properties): Properties {
  const format = { provider: "parquet", options: {}, ...withoutNulls((action.format ?? {}) as Properties) };
  return { metaData: { partitionColumns: [], configuration: {}, ...withoutNulls(action), format } };
}

/** The file actions of one commit. */
export class FileActions {
  readonly #lines: Properties[] = [];
  readonly #root: string;
  readonly #definition: Definition;
  readonly #ledger: Ledger;
  readonly #store: CheckedStorage;
  readonly #version: number;
  readonly #candidates: readonly FieldPath[];
  readonly #tracksRows: boolean;
  #lastRowId: bigint;

  constructor(root: string, definition: Definition, ledger: Ledger, version: number, store: CheckedStorage) {
    this.#root = root;
    this.#definition = definition;
    this.#ledger = ledger;
    this.#version = version;
    this.#store = store;
    this.#candidates = statsCandidates(definition);
    this.#tracksRows =
      supports(definition.protocol, "rowTracking") && !isOn(definition.properties, "delta.rowTrackingSuspended");
    this.#lastRowId = ledger.lastRowId;
  }

  get lines(): Properties[] {
    if (this.#lastRowId === this.#ledger.lastRowId) return this.#lines;
    return [...this.#lines, domainLine(ROW_TRACKING_DOMAIN, stringifyJson({ rowIdHighWaterMark: this.#lastRowId }))];
  }

  #place({ file, layout, partition, bytes }: WrittenFile): Properties {
    // A file from elsewhere is named by its whole URI.
    const [, start = "", rest = file] = isInside(this.#root, file)
      ? [file, "", canonical(file).slice(joinPath(canonical(this.#root), "").length)]
      : /^([^/]+:\/\/[^/]*)(.*)$/s.exec(
          schemeOf(withoutFileScheme(file)) ? file : `file://${withoutFileScheme(file).replace(/^(?!\/)/, "/")}`,
        )!;
    const names = rest.split("/");
    return {
      path: start + names.map((name) => encodeURIComponent(name).replaceAll("%3D", "=")).join("/"),
      partitionValues: partitionValuesOf((layout as DeltaLayout).definition, partition),
      size: bytes,
    };
  }

  #freshRows(rows: number): Properties {
    if (!this.#tracksRows) return {};
    this.#lastRowId += BigInt(rows);
    return { baseRowId: this.#lastRowId - BigInt(rows) + 1n, defaultRowCommitVersion: this.#version };
  }

  /** `vectors` has the `deletionVector` of those that come with one. */
  addWritten(files: readonly WrittenFile[], dataChange: boolean, vectors?: ReadonlyMap<WrittenFile, Properties>): void {
    const columns = new Map<unknown, FieldPath[]>();
    const hasVectors = supports(this.#definition.protocol, "deletionVectors");
    for (const file of files) {
      const { definition } = file.layout as DeltaLayout;
      if (!columns.has(definition)) columns.set(definition, statsColumns(definition, this.#ledger.clustering));
      const stats = statsText(file, columns.get(definition)!, hasVectors ? !file.deleted : undefined);
      const add = {
        ...this.#place(file),
        modificationTime: Date.now(),
        dataChange,
        stats,
        ...(vectors?.has(file) && { deletionVector: vectors.get(file) }),
        ...this.#freshRows(file.rows),
      };
      this.#lines.push({ add });
    }
  }

  addChangeData(files: readonly WrittenFile[]): void {
    for (const file of files) this.#lines.push({ cdc: { ...this.#place(file), dataChange: false } });
  }

  remove({ action }: AddFile, dataChange: boolean): void {
    const { modificationTime: _, clusteringProvider: __, ...kept } = withoutNulls(action);
    const stats = statsTextOf(action, this.#candidates);
    const remove = {
      partitionValues: {},
      ...kept,
      stats,
      deletionTimestamp: Date.now(),
      dataChange,
      extendedFileMetadata: true,
    };
    this.#lines.push({ remove });
  }

  /** A file that the table has or had, perhaps with a new deletion vector. Vectors and row ids need its row count. */
  async addAgain({ file, action }: AddFile, dataChange: boolean, deletionVector?: Properties): Promise<void> {
    const kept = withoutNulls(action);
    const lacksIds = this.#tracksRows && kept.baseRowId === undefined;
    let stats = statsTextOf(action, this.#candidates);
    let ids: Properties = {};
    if (deletionVector || lacksIds) {
      const numRecords = rowCountOf(action) ?? (await openParquet(this.#store, file)).rows;
      const known = parseStats({ stats });
      const bounds = { ...(isObject(known) ? known : {}), numRecords, ...(deletionVector && { tightBounds: false }) };
      stats = stringifyJson(bounds);
      if (lacksIds) ids = this.#freshRows(numRecords);
    }
    this.#lines.push({
      add: { partitionValues: {}, ...kept, dataChange, stats, ...ids, ...(deletionVector && { deletionVector }) },
    });
  }
}

/** Gives the `deletionVector` of each. */
export async function writeVectors(
  root: string,
  { properties }: Definition,
  vectors: readonly RoaringBitmap[],
  staging: Staging,
): Promise<Properties[]> {
  // The source's cleaners pass over a hidden folder.
  const prefix = properties.has(MIRROR_OF) ? MIRROR_VECTORS : "";
  const descriptors: Properties[] = [];
  while (descriptors.length < vectors.length) {
    const id = crypto.randomUUID();
    const parts: Uint8Array[] = [Uint8Array.of(VECTOR_FILE_VERSION)];
    for (
      let offset = 1;
      descriptors.length < vectors.length && offset < VECTOR_FILE_BYTES;
      offset += parts.at(-1)!.length
    ) {
      const positions = vectors[descriptors.length]!;
      parts.push(frameVector(positions));
      descriptors.push({
        storageType: "u",
        pathOrInlineDv: prefix + encodeZ85(parseUuid(id)!),
        offset,
        sizeInBytes: parts.at(-1)!.length - FRAME_BYTES,
        cardinality: positions.cardinality,
      });
    }
    await staging.writeAll(joinPath(root, `${prefix && `${prefix}/`}deletion_vector_${id}.bin`), concatBytes(parts));
  }
  return descriptors;
}

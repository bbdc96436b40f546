import { childrenOf, type Field, type FieldPath } from "../../base/field.ts";
import { decodingFile } from "../../base/lake-error.ts";
import { pause } from "../../base/pause.ts";
import { asObject, asString, type Properties } from "../../base/shape.ts";
import { type Batch, buffersOf } from "../../columns/column.ts";
import type { Reader } from "../../columns/read-value.ts";
import { openParquet, readParquet } from "../../engine/scan/read-file.ts";
import { projectFields } from "../../expr/select-fields.ts";
import { fieldsOf } from "../../files/reader/file-node.ts";
import { type Row, rowReader } from "../../rows/out/object-reader.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { joinPath, parentOf } from "../../storage/location.ts";
import { metadataCache } from "../../storage/metadata-cache.ts";
import { GROUP_ACTIONS, readActions, resolvePath } from "./actions.ts";
import type { Checkpoint } from "./log-listing.ts";
import { type Wanted, withPickedStats } from "./picked-stats.ts";

const PARSED_ACTION_BYTES = 2000;

export interface ActionGroup {
  readonly source: string;
  readonly actions: readonly Properties[];
}

function findPath(fields: readonly Field[], [name, ...rest]: readonly string[]): FieldPath | undefined {
  const field = fields.find((candidate) => candidate.name === name);
  if (!field || rest.length === 0) return field && [field];
  const inner = findPath(childrenOf(field), rest);
  return inner && [field, ...inner];
}

function isBlank(action: Row): boolean {
  for (const name in action) if (action[name] !== null) return false;
  return true;
}

/** Some writers give the actions that a row is not as structs of nulls, and not as null. */
function withoutBlanks(row: Row): Row {
  for (const name in row) if (row[name] && isBlank(row[name] as Row)) row[name] = null;
  return row;
}

/** Some actions of one file, of which only those that are asked for become objects. It never changes. */
export interface ActionBatch {
  readonly source: string;
  readonly count: number;
  /** About how much memory it holds. */
  readonly bytes: number;
  /** Whether the cache may have it, and so whether it may be met again. */
  readonly isLasting: boolean;
  /** False only if it has no action of this kind. */
  mayHave(kind: string): boolean;
  reader(): Reader<Properties>;
}

/** Reads those of the wanted columns that the file has, in the types that it has them in. */
async function* readBatches(
  store: CheckedStorage,
  source: string,
  wanted: Wanted,
  isLasting: boolean,
): AsyncGenerator<ActionBatch> {
  if (source.endsWith(".json")) {
    for await (const actions of readActions(store, source)) {
      const [count, reader] = [actions.length, () => (at: number) => actions[at]!];
      yield { source, count, bytes: count * PARSED_ACTION_BYTES, isLasting, mayHave: () => true, reader };
    }
    return;
  }
  const stored = fieldsOf((await openParquet(store, source)).nodes);
  const projected = projectFields(wanted.map((names) => findPath(stored, names)).filter((path) => path !== undefined));
  for await (const whole of readParquet(store, source, projected, { by: "name" })) {
    if (whole.columns.every((column) => column.nullCount === whole.rows)) continue;
    yield toActionBatch(source, isLasting, ...(await withPickedStats(projected, whole, wanted)));
  }
}

function toActionBatch(source: string, isLasting: boolean, fields: readonly Field[], batch: Batch): ActionBatch {
  return {
    source,
    count: batch.rows,
    bytes: buffersOf(batch.columns).reduce((bytes, buffer) => bytes + buffer.byteLength, 0),
    isLasting,
    mayHave: (kind) => fields.some(({ name }, at) => name === kind && batch.columns[at]!.nullCount < batch.rows),
    reader() {
      const read = rowReader(fields, batch, false);
      return (row) => withoutBlanks(read(row));
    },
  };
}

/** A file's batches come from the cache if they fit half of it. Otherwise they are read as they are wanted. */
async function* batchesOf(store: CheckedStorage, source: string, wanted: Wanted): AsyncGenerator<ActionBatch> {
  const room = metadataCache.stats().maxBytes / 2;
  const load = async (): Promise<{ batches?: ActionBatch[]; bytes: number }> => {
    const held = { batches: [] as ActionBatch[], bytes: 0 };
    for await (const batch of readBatches(store, source, wanted, true)) {
      held.batches.push(batch);
      held.bytes += batch.bytes;
      if (held.bytes > room) return { bytes: 0 };
    }
    return held;
  };
  const what = `checkpoint ${JSON.stringify(wanted)} in ${room}`;
  const held = store.isCaching
    ? await store.cached({ files: [source], what, load, bytesOf: ({ bytes }) => bytes })
    : undefined;
  yield* held?.batches ?? readBatches(store, source, wanted, false);
}

/** The actions of a checkpoint and of the sidecars that it names. */
export async function* batchesWithSidecars(
  store: CheckedStorage,
  { files }: Checkpoint,
  wanted: Wanted,
): AsyncGenerator<ActionBatch> {
  const folder = joinPath(parentOf(files[0]!), "_sidecars");
  const sidecars: string[] = [];
  const sidecarOf = (action: unknown): string =>
    resolvePath(folder, asString(asObject(action, "a sidecar").path, "a sidecar's path"));
  for (const file of files) {
    for await (const batch of batchesOf(store, file, [...wanted, ["sidecar", "path"]])) {
      for await (const { actions } of inGroups(batch.mayHave("sidecar") ? [batch] : []))
        for (const { sidecar } of actions) if (sidecar) sidecars.push(decodingFile(file, () => sidecarOf(sidecar)));
      yield batch;
    }
  }
  for (const sidecar of sidecars) yield* batchesOf(store, sidecar, wanted);
}

async function* inGroups(batches: AsyncIterable<ActionBatch> | Iterable<ActionBatch>): AsyncGenerator<ActionGroup> {
  for await (const { source, count, reader } of batches) {
    const read = reader();
    for (let row = 0; row < count; ) {
      await pause();
      const actions: Properties[] = [];
      while (row < count && actions.length < GROUP_ACTIONS) actions.push(read(row++));
      yield { source, actions };
    }
  }
}

/** The actions of a checkpoint's own files. */
export async function* readCheckpoint(
  store: CheckedStorage,
  { files }: Checkpoint,
  wanted: Wanted,
): AsyncGenerator<ActionGroup> {
  for (const file of files) yield* inGroups(batchesOf(store, file, wanted));
}

export function readWithSidecars(
  store: CheckedStorage,
  checkpoint: Checkpoint,
  wanted: Wanted,
): AsyncGenerator<ActionGroup> {
  return inGroups(batchesWithSidecars(store, checkpoint, wanted));
}

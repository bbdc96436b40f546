import { encodeUtf8 } from "../../../base/bytes.ts";
import type { PrimitiveType } from "../../../base/data-type.ts";
import { stringifyJson } from "../../../base/json.ts";
import { MIB } from "../../../base/limits.ts";
import { formatScalar } from "../../../base/scalar-text.ts";
import { asObject, own, type Properties } from "../../../base/shape.ts";
import { buildBatch } from "../../../columns/build-column.ts";
import type { Batch } from "../../../columns/column.ts";
import { parquetStream } from "../../../engine/write/parquet-stream.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { joinPath } from "../../../storage/location.ts";
import { asMap, fileOf, identityOf, readActions } from "../actions.ts";
import { readWithSidecars } from "../checkpoint.ts";
import { type Definition, definitionOf, isOn } from "../definition.ts";
import { parseStats } from "../file-stats.ts";
import { liveFiles } from "../live-files.ts";
import type { Log } from "../log.ts";
import type { LogState } from "../log-state.ts";
import { partitionValueOf } from "../plan.ts";
import { padVersion } from "../probe-log.ts";
import { checkpointFields, toValue } from "./checkpoint-schema.ts";
import { metadataLine } from "./file-actions.ts";
import { Ledger } from "./ledger.ts";
import { statsCandidates, statsTextOf } from "./stats-text.ts";
import { fileRetentionOf } from "./table-properties.ts";
import { supports } from "./writer-features.ts";

const ENCODER_BYTES = 32 * MIB;
const HINT = "_last_checkpoint";

export function logFileOf(version: number, extension: string): string {
  return `${padVersion(version)}.${extension}`;
}

function parsedPartition({ partitionFields }: Definition, action: Properties): Properties {
  const values = asMap(action.partitionValues, "partitionValues");
  return Object.fromEntries(
    partitionFields.map((field) => {
      const value = partitionValueOf(values, field);
      const text = typeof value === "object" ? value : formatScalar(value, field.type as PrimitiveType);
      return [field.physicalName ?? field.name, text];
    }),
  );
}

/** The `remove` actions that VACUUM still needs, so as not to take a file from under a reader. */
async function* tombstones(
  { root, listing, written }: Log,
  state: LogState,
  since: number,
  store: CheckedStorage,
): AsyncGenerator<Properties[]> {
  const recent = new Map<string, Properties>();
  const identify = ({ remove }: Properties): [string, Properties][] => {
    if (!remove) return [];
    const action = asObject(remove, "a remove action");
    return [[identityOf(fileOf(root, action), action), action]];
  };
  const toLines = (removes: Iterable<readonly [string, Properties]>): Properties[] =>
    [...removes].flatMap(([, remove]) =>
      Number(remove.deletionTimestamp ?? 0) > since ? [{ remove: { ...remove, dataChange: false } }] : [],
    );
  if (state.checkpoint) {
    for await (const { actions } of readWithSidecars(store, state.checkpoint, [["remove"]]))
      yield toLines(actions.flatMap(identify).filter(([identity]) => !state.files.has(identity)));
  }
  if (![...state.files.values()].includes(null)) return;
  const listed = listing.filesFor((state.checkpoint?.version ?? -1) + 1, state.version - (written ? 1 : 0), true);
  for (const file of [...listed.map((part) => part.file), ...(written ? [written[1]] : [])]) {
    for await (const lines of readActions(store, file))
      for (const [identity, action] of lines.flatMap(identify))
        if (state.files.get(identity) === null) recent.set(identity, action);
  }
  yield toLines(recent);
}

/**
 * One Parquet file under the classic name, which every reader finds. In a table with V2 checkpoints it follows that
 * specification, with its file actions inside. `isNewest` also points the hint at it.
 */
export async function writeCheckpoint(
  log: Log,
  state: LogState,
  store: CheckedStorage,
  isNewest: boolean,
): Promise<void> {
  const { version } = state;
  const definition = definitionOf(state, false);
  const ledger = await Ledger.load(store, state);
  const fields = checkpointFields(definition, ledger.clustering);
  const candidates = statsCandidates(definition);
  const isParsed = isOn(definition.properties, "delta.checkpoint.writeStatsAsStruct");
  const hint = { version, size: 0, sizeInBytes: 0, numOfAddFiles: 0 };

  const toBatch = (lines: readonly Properties[]): Batch => {
    hint.size += lines.length;
    return buildBatch(
      fields,
      lines.map((line) => fields.map(({ name, type }) => toValue(own(line, name), type))),
    );
  };
  const toAddLine = (action: Properties): Properties => {
    const stats = statsTextOf(action, candidates);
    const parsed = isParsed && {
      stats_parsed: parseStats({ stats }),
      partitionValues_parsed: parsedPartition(definition, action),
    };
    return { add: { ...action, partitionValues: action.partitionValues ?? {}, dataChange: false, stats, ...parsed } };
  };
  async function* batches(): AsyncGenerator<Batch> {
    const head = supports(definition.protocol, "v2Checkpoint") ? [{ checkpointMetadata: { version } }] : [];
    yield toBatch([...head, { protocol: state.protocol.action }, metadataLine(state.metadata.action), ...ledger.lines]);
    for await (const adds of liveFiles(store, log.root, state)) {
      hint.numOfAddFiles += adds.length;
      if (adds.length > 0) yield toBatch(adds.map(({ action }) => toAddLine(action)));
    }
    for await (const lines of tombstones(log, state, Date.now() - fileRetentionOf(definition.properties), store))
      if (lines.length > 0) yield toBatch(lines);
  }

  const { folder } = log.listing;
  const writer = await store.create(joinPath(folder, logFileOf(version, "checkpoint.parquet")));
  try {
    for await (const chunk of parquetStream(fields, batches(), {
      threads: 1,
      memory: ENCODER_BYTES,
      signal: store.signal,
    })) {
      hint.sizeInBytes += chunk.length;
      await writer.write(chunk);
    }
    await writer.close();
  } catch (error) {
    await writer.abort();
    throw error;
  }
  if (!isNewest) return;
  // Hadoop keeps a checksum beside a local file, and refuses the file once the two differ.
  if (store.isLocal) await store.delete(joinPath(folder, `.${HINT}.crc`));
  await store.writeAll(joinPath(folder, HINT), encodeUtf8(`${stringifyJson(hint)}\n`));
}

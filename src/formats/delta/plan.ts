import { decodeUtf8, encodeUtf8 } from "../../base/bytes.ts";
import { isNested, type PrimitiveType, typeName } from "../../base/data-type.ts";
import { type Field, leafOf, walkFields } from "../../base/field.ts";
import { corrupt, decodingFile } from "../../base/lake-error.ts";
import type { Scalar } from "../../base/scalar.ts";
import { formatScalar, parseScalar } from "../../base/scalar-text.ts";
import { asInteger, asLong, asObject, optional, own, type Properties } from "../../base/shape.ts";
import type { Sequence } from "../../engine/scan/task.ts";
import { type Filter, keysOf } from "../../expr/filter.ts";
import { constantStats, prune } from "../../expr/prune.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { PlannedFile, PlanRequest } from "../../table/plannable.ts";
import { type AddFile, asMap, fileOf, identityOf, vectorOf } from "./actions.ts";
import { readWithSidecars } from "./checkpoint.ts";
import type { Definition } from "./definition.ts";
import { columnStatsOf, parseStats, physicalPath, rowCountOf } from "./file-stats.ts";
import type { LogState } from "./log-state.ts";
import { hasSpellings, SPELLING, spellingOf } from "./partition-spelling.ts";
import type { Wanted } from "./picked-stats.ts";

const GROUP_FILES = 4096;
const HIVE_NULL = "__HIVE_DEFAULT_PARTITION__";

export interface PlanSource {
  readonly root: string;
  readonly state: LogState;
  readonly definition: Definition;
  readonly isWhole: boolean;
}

function partitionTextOf(values: Properties, { name, physicalName = name }: Field): string {
  const lower = physicalName.toLowerCase();
  const key = Object.hasOwn(values, physicalName)
    ? physicalName
    : Object.keys(values).find((other) => other.toLowerCase() === lower);
  return String((key === undefined ? null : own(values, key)) ?? "");
}

export function partitionValueOf(values: Properties, field: Field): Scalar | null {
  const { name, type } = field;
  const text = partitionTextOf(values, field);
  if (text === "" || type.kind === "null" || (text === HIVE_NULL && type.kind !== "string")) return null;
  const value = type.kind === "binary" ? encodeUtf8(text) : isNested(type) ? undefined : parseScalar(text, type);
  if (value === undefined)
    throw corrupt(`the partition value ${JSON.stringify(text)} of column ${name} is not a valid ${typeName(type)}`);
  return value;
}

function describePartition(
  fields: readonly Field[],
  values: ReadonlyMap<number, Scalar | null>,
): [string, string | null][] {
  return fields.map(({ key, name, type }) => {
    const value = values.get(key) ?? null;
    return [name, value === null ? null : formatScalar(value, type as PrimitiveType)];
  });
}

function constantsOf({ partitionFields }: Definition, action: Properties): Map<number, Scalar | null> {
  const values = asMap(action.partitionValues, "partitionValues");
  return new Map(partitionFields.map((field) => [field.key, partitionValueOf(values, field)]));
}

function sequencesOf({ lineage }: Definition, action: Properties): Map<number, Sequence> | undefined {
  if (!lineage) return undefined;
  const rowId = optional(asLong, action.baseRowId, "baseRowId");
  const version = optional(asLong, action.defaultRowCommitVersion, "defaultRowCommitVersion");
  const sequences = new Map<number, Sequence>();
  if (rowId !== undefined) sequences.set(lineage.rowId.key, { first: rowId, step: 1n, stored: true });
  if (version !== undefined) sequences.set(lineage.lastUpdated.key, { first: version, step: 0n, stored: true });
  return sequences;
}

export function toTask(
  { root, definition, isWhole }: PlanSource,
  add: AddFile,
  filter: Filter = true,
  constants = constantsOf(definition, add.action),
): PlannedFile {
  const { action } = add;
  const vector = vectorOf(root, add);
  const { partitionFields } = definition;
  const textOf = (field: Field): string => partitionTextOf(asMap(action.partitionValues, "partitionValues"), field);
  const spelling =
    isWhole && partitionFields.some(hasSpellings) ? spellingOf(partitionFields, constants, textOf) : undefined;
  return {
    file: add.file,
    format: "parquet",
    size: Math.max(0, asInteger(action.size, "an add action's size")),
    rowCount: rowCountOf(action),
    constants: spelling === undefined ? constants : new Map(constants).set(SPELLING.key, spelling),
    sequences: sequencesOf(definition, action),
    filter,
    positionDeletes: vector && { vector },
    partition: describePartition.bind(undefined, definition.partitionFields, constants),
    partitionSpelling: spelling ? decodeUtf8(spelling) : undefined,
    origin: isWhole ? add : undefined,
  };
}

/**
 * The checkpoint's files that no later commit mentions, and then those of the later commits, in groups.
 * Of a checkpoint's `add` actions only the wanted parts are read, or else all.
 */
export async function* liveFiles(
  store: CheckedStorage,
  root: string,
  state: LogState,
  wanted: Wanted = [[]],
): AsyncGenerator<AddFile[]> {
  const columns = wanted.map((names) => ["add", ...names]);
  for await (const { source, actions } of state.checkpoint ? readWithSidecars(store, state.checkpoint, columns) : []) {
    yield decodingFile(source, () =>
      actions.flatMap(({ add }) => {
        if (!add) return [];
        const action = asObject(add, "an add action");
        const file = fileOf(root, action);
        return state.files.size > 0 && state.files.has(identityOf(file, action)) ? [] : [{ file, action, source }];
      }),
    );
  }
  const recent = [...state.files.values()].filter((add) => add !== null);
  for (let at = 0; at < recent.length; at += GROUP_FILES) yield recent.slice(at, at + GROUP_FILES);
}

export async function* planSnapshot(source: PlanSource, request: PlanRequest): AsyncGenerator<PlannedFile[]> {
  const { root, state, definition, isWhole } = source;
  const { store, report } = request;
  const filtered = request.audited ?? keysOf(request.filter);
  const columns = new Map(
    [...walkFields(definition.fields)]
      .filter((path) => filtered.includes(leafOf(path).key))
      .map((path) => [leafOf(path).key, { path, names: physicalPath(path) }]),
  );

  /** What the partition values leave of a filter, and then the statistics. */
  const pruneFile = (
    { action }: AddFile,
    constants: ReadonlyMap<number, Scalar | null>,
    given: Filter,
  ): [Filter, Filter] => {
    const residual = prune(given, (key) => (constants.has(key) ? constantStats(constants.get(key)!) : undefined));
    const stats = typeof residual === "boolean" ? undefined : parseStats(action);
    const filter = prune(residual, (key) => {
      const column = columns.get(key);
      return column && columnStatsOf(stats, column.path, column.names);
    });
    return [residual, filter];
  };

  const planFile = (add: AddFile): PlannedFile[] => {
    const constants = constantsOf(definition, add.action);
    const [residual, filter] = pruneFile(add, constants, request.filter);
    report.files++;
    if (filter !== false) {
      const task = toTask(source, add, filter, constants);
      if (request.audited) task.prune = (other) => pruneFile(add, constants, other)[1];
      return [task];
    }
    report[residual === false ? "filesSkippedByPartition" : "filesSkippedByStatistics"]++;
    return [];
  };

  const parsedStats = [...columns.values()].flatMap(({ path, names }) =>
    isNested(leafOf(path).type)
      ? []
      : ["minValues", "maxValues", "nullCount"].map((statistic) => ["stats_parsed", statistic, ...names]),
  );
  const parts = ["path", "size", "partitionValues", "deletionVector", "stats"];
  if (definition.lineage) parts.push("baseRowId", "defaultRowCommitVersion");
  const wanted = [...parts.map((name) => [name]), ["stats_parsed", "numRecords"], ...parsedStats];
  for await (const adds of liveFiles(store, root, state, isWhole ? undefined : wanted))
    yield adds.flatMap((add) => decodingFile(add.source, () => planFile(add)));
}

import { decodeUtf8, encodeUtf8 } from "../../base/bytes.ts";
import { isNested, type PrimitiveType, typeName } from "../../base/data-type.ts";
import { type Field, type FieldPath, leafOf, walkFields } from "../../base/field.ts";
import { corrupt, decodingFile } from "../../base/lake-error.ts";
import { forEachPausing, runPausing } from "../../base/pause.ts";
import { type Scalar, tupleKey } from "../../base/scalar.ts";
import { formatScalar, parseScalar } from "../../base/scalar-text.ts";
import { asInteger, asLong, optional, own, type Properties } from "../../base/shape.ts";
import type { Sequence } from "../../engine/scan/task.ts";
import { type Filter, keysOf } from "../../expr/filter.ts";
import { type ColumnStats, constantStats, prune } from "../../expr/prune.ts";
import { FileIndex } from "../../table/file-index.ts";
import type { PlannedFile, PlanRequest } from "../../table/plannable.ts";
import { type AddFile, asMap, vectorOf } from "./actions.ts";
import type { Definition } from "./definition.ts";
import { columnStatsOf, parseStats, physicalPath, rowCountOf } from "./file-stats.ts";
import { type AddBatch, addsOf, liveBatches } from "./live-files.ts";
import type { LogState } from "./log-state.ts";
import { hasSpellings, SPELLING, spellingOf } from "./partition-spelling.ts";
import type { Wanted } from "./picked-stats.ts";

const HIVE_NULL = "__HIVE_DEFAULT_PARTITION__";

export interface PlanSource {
  readonly root: string;
  readonly state: LogState;
  readonly definition: Definition;
  readonly isWhole: boolean;
}

/** A column whose statistics are read, and its physical names. */
interface TestedColumn {
  readonly key: number;
  readonly path: FieldPath;
  readonly names: readonly string[];
}

/** A file's partition values, by their fields' keys. */
type Constants = ReadonlyMap<number, Scalar | null>;

function byPartition(filter: Filter, constants: Constants): Filter {
  return prune(filter, (key) => (constants.has(key) ? constantStats(constants.get(key)!) : undefined));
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

/** The parts of an `add` action that planning reads, where these columns are tested. */
function wantedOf({ lineage }: Definition, columns: readonly TestedColumn[]): Wanted {
  const parsedStats = columns.flatMap(({ path, names }) =>
    isNested(leafOf(path).type)
      ? []
      : ["minValues", "maxValues", "nullCount"].map((statistic) => ["stats_parsed", statistic, ...names]),
  );
  const parts = ["path", "size", "partitionValues", "deletionVector", "stats"];
  if (lineage) parts.push("baseRowId", "defaultRowCommitVersion");
  return [...parts.map((name) => [name]), ["stats_parsed", "numRecords"], ...parsedStats];
}

/** Plans one scan of one version. */
class Planner {
  readonly #source: PlanSource;
  readonly #request: PlanRequest;
  readonly #columns: readonly TestedColumn[];

  constructor(source: PlanSource, request: PlanRequest) {
    const { audited, filter, bounded = [] } = request;
    const tested = audited ?? [...keysOf(filter), ...bounded];
    this.#source = source;
    this.#request = request;
    this.#columns = [...walkFields(source.definition.fields)]
      .filter((path) => tested.includes(leafOf(path).key))
      .map((path) => ({ key: leafOf(path).key, path, names: physicalPath(path) }));
  }

  async *plan(): AsyncGenerator<PlannedFile[]> {
    const { root, state, definition, isWhole } = this.#source;
    const wanted = isWhole ? undefined : wantedOf(definition, this.#columns);
    for await (const batch of liveBatches(this.#request.store, root, state, wanted)) {
      for await (const adds of addsOf(batch, await this.#candidates(batch)))
        yield adds.flatMap((add) => decodingFile(add.source, () => this.#planFile(add)));
    }
  }

  /** The places of the files that the filter may need, if not all. The others are counted in the report. */
  async #candidates(batch: AddBatch): Promise<number[] | undefined> {
    const { store, filter, report } = this.#request;
    if (filter === true || !store.isCaching || batch.identity === undefined) return undefined;
    const index = await store.cached({
      files: [],
      what: `index of ${batch.identity} by ${this.#columns.map(({ key }) => key)}`,
      load: () => this.#index(batch),
      bytesOf: ({ bytes }) => bytes,
    });
    return runPausing(index.select(filter, (constants) => byPartition(filter, constants), report));
  }

  async #index(batch: AddBatch): Promise<FileIndex<number, Constants>> {
    const columns = this.#columns;
    const index = new FileIndex<number, Constants>(columns.map(({ key }) => key));
    const read = batch.reader();
    await forEachPausing(new Array(batch.count).keys(), (place) => {
      const add = read(place);
      if (!add) return;
      const constants = decodingFile(add.source, () => constantsOf(this.#source.definition, add.action));
      const stats = parseStats(add.action);
      const statsAt = (at: number): ColumnStats | undefined => this.#statsOf(stats, columns[at]!.key);
      index.add(place, tupleKey([...constants.values()]), () => constants, statsAt);
    });
    return index;
  }

  #statsOf(stats: unknown, key: number): ColumnStats | undefined {
    const column = this.#columns.find((tested) => tested.key === key);
    return column && columnStatsOf(stats, column.path, column.names);
  }

  /** What the partition values leave of a filter, and then the statistics. */
  #prune({ action }: AddFile, constants: Constants, given: Filter): [Filter, Filter] {
    const residual = byPartition(given, constants);
    const stats = typeof residual === "boolean" ? undefined : parseStats(action);
    return [residual, prune(residual, (key) => this.#statsOf(stats, key))];
  }

  #planFile(add: AddFile): PlannedFile[] {
    const { report, audited, bounded } = this.#request;
    const constants = constantsOf(this.#source.definition, add.action);
    const [residual, filter] = this.#prune(add, constants, this.#request.filter);
    report.files++;
    if (filter === false) {
      report[residual === false ? "filesSkippedByPartition" : "filesSkippedByStatistics"]++;
      return [];
    }
    const task = toTask(this.#source, add, filter, constants);
    if (audited) task.prune = (other) => this.#prune(add, constants, other)[1];
    if (!bounded) return [task];
    const stats = parseStats(add.action);
    const boundsSkipDeleted = task.positionDeletes && own(stats, "tightBounds") !== false;
    return [{ ...task, boundsSkipDeleted, bounds: bounded.map((key) => this.#statsOf(stats, key)) }];
  }
}

export function planSnapshot(source: PlanSource, request: PlanRequest): AsyncIterable<PlannedFile[]> {
  return new Planner(source, request).plan();
}

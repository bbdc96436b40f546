import { encodeUtf8 } from "../core/bytes.ts";
import { isNested, type PrimitiveType, typeName } from "../core/data-type.ts";
import { type Field, leafOf, walkFields } from "../core/field.ts";
import { corrupt, decodingFile } from "../core/lake-error.ts";
import type { Scalar } from "../core/scalar.ts";
import { formatScalar, parseScalar } from "../core/scalar-text.ts";
import { asInteger, asObject, own, type Properties } from "../core/shape.ts";
import { keysOf } from "../expr/filter.ts";
import { constantStats, prune } from "../expr/prune.ts";
import type { PlannedFile, PlanRequest } from "../table/snapshot.ts";
import { type AddFile, asMap, fileOf, identityOf, vectorOf } from "./actions.ts";
import { readWithSidecars } from "./checkpoint.ts";
import { columnStatsOf, parseStats, physicalPath, rowCountOf } from "./file-stats.ts";
import type { LogState } from "./log-state.ts";

const GROUP_FILES = 4096;
const HIVE_NULL = "__HIVE_DEFAULT_PARTITION__";

export interface PlanSource {
  readonly root: string;
  readonly state: LogState;
  readonly fields: readonly Field[];
  readonly partitionFields: readonly Field[];
}

function partitionValueOf(values: Properties, { name, physicalName = name, type }: Field): Scalar | null {
  const lower = physicalName.toLowerCase();
  const key = Object.hasOwn(values, physicalName)
    ? physicalName
    : Object.keys(values).find((other) => other.toLowerCase() === lower);
  const text = String((key === undefined ? null : own(values, key)) ?? "");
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

/** The checkpoint's files that no later commit mentions, and then those of the later commits. */
export async function* planSnapshot(
  { root, state, fields, partitionFields }: PlanSource,
  request: PlanRequest,
): AsyncGenerator<PlannedFile[]> {
  const { store, report } = request;
  const filtered = keysOf(request.filter);
  const columns = new Map(
    [...walkFields(fields)]
      .filter((path) => filtered.includes(leafOf(path).key))
      .map((path) => [leafOf(path).key, { path, names: physicalPath(path) }]),
  );

  const planFile = (add: AddFile): PlannedFile[] => {
    const { action } = add;
    const values = asMap(action.partitionValues, "partitionValues");
    const constants = new Map(partitionFields.map((field) => [field.key, partitionValueOf(values, field)]));
    const residual = prune(request.filter, (key) =>
      constants.has(key) ? constantStats(constants.get(key)!) : undefined,
    );
    const stats = typeof residual === "boolean" ? undefined : parseStats(action);
    const filter = prune(residual, (key) => {
      const column = columns.get(key);
      return column && columnStatsOf(stats, column.path, column.names);
    });
    report.files++;
    if (filter === false) {
      report[residual === false ? "filesSkippedByPartition" : "filesSkippedByStatistics"]++;
      return [];
    }
    const vector = vectorOf(root, add);
    return [
      {
        file: add.file,
        format: "parquet",
        size: Math.max(0, asInteger(action.size, "an add action's size")),
        rowCount: rowCountOf(action),
        constants,
        filter,
        positionDeletes: vector && { vector },
        partition: describePartition.bind(undefined, partitionFields, constants),
      },
    ];
  };

  if (state.checkpoint) {
    const parsedStats = [...columns.values()].flatMap(({ path, names }) =>
      isNested(leafOf(path).type)
        ? []
        : ["minValues", "maxValues", "nullCount"].map((statistic) => ["stats_parsed", statistic, ...names]),
    );
    const wanted = [
      ["path"],
      ["size"],
      ["partitionValues"],
      ["deletionVector"],
      ["stats"],
      ["stats_parsed", "numRecords"],
      ...parsedStats,
    ];
    for await (const { source, actions } of readWithSidecars(
      store,
      state.checkpoint,
      wanted.map((names) => ["add", ...names]),
    )) {
      yield decodingFile(source, () =>
        actions.flatMap(({ add }) => {
          if (!add) return [];
          const action = asObject(add, "an add action");
          const file = fileOf(root, action);
          return state.files.has(identityOf(file, action)) ? [] : planFile({ file, action, source });
        }),
      );
    }
  }
  const recent = [...state.files.values()].filter((add) => add !== null);
  for (let at = 0; at < recent.length; at += GROUP_FILES) {
    yield recent.slice(at, at + GROUP_FILES).flatMap((add) => decodingFile(add.source, () => planFile(add)));
  }
}

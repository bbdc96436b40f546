import {
  type EqualityDeleteSet,
  type Field,
  type FieldMatch,
  type FieldPath,
  isVariant,
  leafOf,
  type PlannedFile,
  remember,
  type ScanTask,
  type Scope,
  unsupported,
  walkFields,
} from "../api/extension.ts";
import { JOB_VERSION } from "./job.ts";

/** All that a worker needs to read some rows, deletes included. */
export interface Unit {
  readonly version: number;
  /** A worker that lacks one of these refuses the unit. */
  readonly requires: readonly string[];
  readonly fields: readonly Field[];
  /** Of the fields that the tasks' filters test. */
  readonly paths: readonly FieldPath[];
  readonly match: FieldMatch;
  readonly tasks: readonly ScanTask[];
  /** For a job that writes to a table: what the files must be like. */
  readonly layout?: string | undefined;
  /** For a query: the table's columns, from which every worker plans it again. */
  readonly scope?: Scope | undefined;
}

/** The features that each part of a task stands for. A new part cannot be added to `ScanTask` without a line here. */
const NEEDS: {
  readonly [Part in keyof Required<ScanTask>]: (task: ScanTask) => readonly (string | false | undefined)[];
} = {
  file: () => [],
  size: () => [],
  rowCount: () => [],
  refusal: () => [],
  constants: () => [],
  filter: () => [],
  format: ({ format = "parquet" }) => [format],
  sequences: ({ sequences }) => [Boolean(sequences?.size) && "row-positions"],
  positionDeletes: ({ positionDeletes: deletes }) =>
    !deletes
      ? []
      : "vector" in deletes
        ? ["deletion-vectors"]
        : ["position-deletes", ...deletes.files.map(({ format }) => format)],
  equalityDeletes: ({ equalityDeletes = [] }) =>
    equalityDeletes.flatMap(({ set }) => ["equality-deletes", ...set.files.map(({ format }) => format)]),
};

export const FEATURES = [
  "parquet",
  "orc",
  "avro",
  "variant",
  "row-positions",
  "deletion-vectors",
  "position-deletes",
  "equality-deletes",
];

export function makeUnit(shared: Omit<Unit, "version" | "requires" | "tasks">, files: readonly PlannedFile[]): Unit {
  const parts = Object.keys(NEEDS) as (keyof ScanTask)[];
  const tasks = files.map((file) => Object.fromEntries(parts.map((part) => [part, file[part]])) as unknown as ScanTask);
  const hasVariant = [...walkFields(shared.fields)].some((path) => isVariant(leafOf(path).type));
  const needs = [hasVariant && "variant", ...tasks.flatMap((task) => parts.flatMap((part) => NEEDS[part](task)))];
  return {
    version: JOB_VERSION,
    requires: [...new Set(needs)].filter((need) => typeof need === "string"),
    ...shared,
    tasks,
  };
}

export function checkVersion(version: unknown, file?: string): void {
  if (!(typeof version === "number" && version >= 1 && version <= JOB_VERSION))
    throw unsupported(
      `this worker runs tasks up to version ${JOB_VERSION}, but got version ${version}; give the workers and the client the same lakekit`,
      file,
    );
}

/** Its tasks, if this worker understands all of them. Tasks that had one set of equality deletes share it again. */
export function acceptUnit(unit: Unit, features: readonly string[], file: string): PlannedFile[] {
  checkVersion(unit.version, file);
  const unknown = [
    ...unit.requires.filter((need) => !features.includes(need)),
    ...unit.tasks.flatMap((task) => Object.keys(task).filter((part) => !Object.hasOwn(NEEDS, part))),
  ];
  if (unknown.length > 0)
    throw unsupported(
      `a worker does not support ${[...new Set(unknown)].join(", ")}, which the job's tasks need, so it refused them`,
      file,
    );
  const sets = new Map<number, EqualityDeleteSet>();
  return unit.tasks.map((task) => ({
    ...task,
    format: task.format ?? "parquet",
    equalityDeletes: task.equalityDeletes?.map(({ set, rank }) => ({ set: remember(sets, set.id, () => set), rank })),
    partition: () => [],
  }));
}

import { childrenOf, type Field, leafOf } from "../../base/field.ts";
import { corrupt } from "../../base/lake-error.ts";
import type { Value } from "../../base/scalar.ts";
import { expressionsOf, type Filter, keysOf, type Predicate, rewrite } from "../../expr/filter.ts";
import { constantStats, prune } from "../../expr/prune.ts";
import type { DataFile } from "../../files/reader/data-file.ts";
import { type Binding, FieldBinder } from "./bind-fields.ts";
import type { JobTask } from "./job.ts";
import type { ScanSpec } from "./task.ts";

/** A file with a scan's fields bound to it. */
export interface BoundFile {
  readonly file: DataFile;
  readonly outputs: readonly Binding[];
  /** The task's filter, without the fields that are constant in this file. */
  readonly filter: Filter;
  /** The same for a filter on the scan's ranking. */
  withoutConstants(filter: Filter): Filter;
  /** What the filter and the ranking refer to, by key. */
  readonly probes: ReadonlyMap<number, Binding>;
  /** What the filter's expressions read, by key: the tree that leads to each field. */
  readonly inputs: ReadonlyMap<number, Binding>;
  /** The key columns of each of the task's equality deletes. */
  readonly keys: readonly (readonly Binding[])[];
}

/** The value of the field `key` within a constant of a tree that leads to it alone. */
function valueWithin(field: Field, value: Value, key: number): Value {
  if (field.key === key || value === null) return value;
  return valueWithin(childrenOf(field)[0]!, (value as readonly Value[])[0] ?? null, key);
}

export function bindFile(file: DataFile, spec: ScanSpec, task: JobTask): BoundFile {
  if (task.rowCount !== undefined && task.rowCount !== file.rows) {
    throw corrupt(`the table records ${task.rowCount} rows for this file, but it has ${file.rows}`);
  }
  const binder = new FieldBinder(file, spec.match, task);
  const probes = new Map<number, Binding>();
  const constants = new Map<number, { value: Value; parent: Binding | undefined }>();
  const wanted = [...keysOf(task.filter), ...(spec.ranking ?? []).map(({ path }) => leafOf(path).key)];
  for (const { root, key } of spec.references.filter((reference) => wanted.includes(reference.key))) {
    let parent: Binding | undefined;
    let binding = binder.bind(root, key);
    while (binding.kind === "group" && binding.field.key !== key) [parent, binding] = [binding, binding.children[0]!];
    if (binding.kind === "constant")
      constants.set(key, { value: valueWithin(binding.field, binding.value, key), parent });
    const probe = binding.kind === "constant" ? parent : binding;
    if (probe) probes.set(probe.field.key, probe);
  }

  const computed = expressionsOf(task.filter).flatMap(({ keys }) => keys);

  // A constant inside a struct is null where the struct is, so a test of it becomes a test of the struct.
  const withoutConstant = (predicate: Predicate): Filter => {
    const constant = constants.get(predicate.key);
    if (!constant) return predicate;
    const [passes, nullPasses] = [constant.value, null].map(
      (value) => prune(predicate, () => constantStats(value)) === true,
    );
    if (!constant.parent || passes === nullPasses) return passes!;
    return { op: "null", key: constant.parent.field.key, negated: passes! };
  };
  return {
    file,
    outputs: spec.fields.map((field) => binder.bind(field)),
    filter: rewrite(task.filter, withoutConstant),
    withoutConstants: (filter) => rewrite(filter, withoutConstant),
    probes,
    inputs: new Map(
      spec.references.filter(({ key }) => computed.includes(key)).map(({ root, key }) => [key, binder.bind(root)]),
    ),
    keys: task.equalityDeletes.map(({ keys }) => keys.map(({ root }) => binder.bind(root))),
  };
}

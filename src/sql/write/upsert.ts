// An upsert is a MERGE on its key, in which a column that a row lacks keeps its stored value.
import { LONG } from "../../base/data-type.ts";
import { childrenOf, type Field, type FieldPath } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import type { Aggregate } from "../../engine/query/pipeline.ts";
import { fieldOf } from "../../expr/coerce.ts";
import { compare } from "../../expr/comparison.ts";
import { type ColumnRef, type Expr, not, when } from "../../expr/expression.ts";
import { EQUAL, LESS } from "../../expr/filter.ts";
import type { Input } from "../../rows/in/input.ts";
import { beginIntake } from "../../table/write/intake.ts";
import { transactOnInput } from "../../table/write/load-once.ts";
import { parseKey } from "../../table/write/parse-key.ts";
import { PositionSet } from "../../table/write/position-set.ts";
import { describeFields } from "../../table/write/read-set.ts";
import { conflict } from "../../table/write/retry.ts";
import { type RowWork, reusable } from "../../table/write/reusable.ts";
import type { Transaction, WriteTarget } from "../../table/write/transaction.ts";
import { checkWriteOptions, type UpsertOptions, type WriteResult } from "../../table/write/write-options.ts";
import { rowsOf } from "../bind/bind-from.ts";
import { aggregate } from "../plan/grouping.ts";
import { filter, join, newColumn, type Plan, type RowsInput } from "../plan/plan.ts";
import { PreparedQuery } from "../prepared-query.ts";
import { applyChanges, type ChangeRules, prepareChanges, runOptionsOf } from "./apply-changes.ts";
import { defaultOf, insertedValues, isPresent, nullOf, planChanges, RowKind, updatedValues } from "./change-plan.ts";
import { KeyedInput, TAG, tagAt } from "./keyed-input.ts";
import { TargetTable, watchedSource } from "./target-table.ts";

/** The share of the memory in which the input is kept. */
const INPUT_SHARE = 1 / 8;

function planRows(input: RowsInput): { plan: Plan; columnOf(field: Field): ColumnRef | undefined } {
  const plan = rowsOf(input);
  return { plan, columnOf: (field) => plan.columns[input.fields.indexOf(field)] };
}

function valueAt(path: FieldPath, root: Expr): Expr {
  return path.slice(1).reduce((outer, field, at) => fieldOf(outer, childrenOf(path[at]!).indexOf(field)), root);
}

async function refuseRepeats(transaction: Transaction, input: KeyedInput, key: readonly FieldPath[]): Promise<void> {
  const { plan, columnOf } = planRows(input.keys());
  const groups = key
    .map((path) => valueAt(path, columnOf(path[0]!)!))
    .map((value) => ({ column: newColumn("key", value.type), value }));
  const ends = (["min", "max"] as const).map(
    (op): Aggregate => ({ op, args: [columnOf(TAG)!], outputs: [newColumn(op, LONG)] }),
  );
  const [first, last] = ends.map(({ outputs }) => outputs[0]!) as [ColumnRef, ColumnRef];
  const repeats = filter(aggregate(plan, groups, ends), [compare(LESS, first, last)]);
  for await (const { columns } of (
    await PreparedQuery.ofPlan(repeats, [first, last], runOptionsOf(transaction))
  ).batches())
    throw new LakeError(
      "invalid-input",
      `${columns.map((tags) => input.locate(tagAt(tags, 0))).join(" and ")} have the same key; keep one of them`,
    );
}

/** Several stored rows with one key are all replaced by the one input row: the first is updated, and the others deleted. */
function rulesFor(input: KeyedInput, column: ColumnRef): ChangeRules {
  const matched = new PositionSet();
  const review: NonNullable<ChangeRules["input"]>["review"] = (tags, kinds) => {
    const words = new Uint32Array(tags.values!.buffer, tags.values!.byteOffset, kinds.length * 2);
    for (let row = 0; row < kinds.length; row++) {
      if (kinds[row] !== RowKind.Update || matched.add((words[row * 2]! >>> 1) + words[row * 2 + 1]! * 2 ** 31))
        continue;
      if (words[row * 2]! & 1)
        throw new LakeError(
          "invalid-input",
          `the table has several rows with the key of ${input.locate(tagAt(tags, row))}, so it is unclear whose values to keep; give every column`,
        );
      kinds[row] = RowKind.Delete;
    }
  };
  return { input: { column, review, locate: (tags, row) => input.locate(tagAt(tags, row)) } };
}

/** `fields` are those that the input was read for, which the table's must still equal. */
function merging(
  transaction: Transaction,
  input: KeyedInput,
  fields: readonly Field[],
  key: readonly FieldPath[],
): RowWork {
  return async (writer, reads, staging) => {
    const target = new TargetTable("the table", watchedSource(transaction, writer, reads), writer);
    const { input: rows, flags } = input.rows();
    const { plan, columnOf } = planRows(rows);
    const valuesOr = (otherwise: (field: Field) => Expr): Map<Field, Expr> =>
      new Map(
        fields.flatMap((field, at) => {
          const [value, lacks, now] = [columnOf(field), flags.get(field), writer.snapshot.scope.fields[at]!];
          return value ? [[now, lacks ? when(columnOf(lacks)!, otherwise(now), value) : value]] : [];
        }),
      );
    const isGenerated = ({ key: own }: Field): boolean => writer.generated.some(({ field }) => field.key === own);
    const equal = key.map((path) =>
      compare(EQUAL, valueAt(path, columnOf(path[0]!)!), valueAt(path, target.columnOf(path[0]!))),
    );
    const isStored = isPresent(target.place);
    const kept = (field: Field): Expr => (isGenerated(field) ? nullOf(field) : target.columnOf(field));
    const clauses = [
      { condition: isStored, kind: RowKind.Update, values: updatedValues(target, valuesOr(kept)) },
      { condition: not(isStored), kind: RowKind.Insert, values: insertedValues(writer, valuesOr(defaultOf)) },
    ];
    const [changes, rules] = [
      planChanges(join("left", plan, target.scan, equal), clauses, target, writer),
      rulesFor(input, columnOf(TAG)!),
    ];
    return applyChanges(
      transaction,
      writer,
      changes,
      await prepareChanges(transaction, changes, rules),
      rules,
      staging,
    );
  };
}

export function upsert(target: WriteTarget, given: Input, options: UpsertOptions): Promise<WriteResult> {
  checkWriteOptions(options, ["evolve", "once"], ["key"]);
  return transactOnInput(target, "upsert", given, options, async (transaction, rows) => {
    const intake = await beginIntake(transaction, rows, options.evolve);
    const { fields } = intake.writer.snapshot.scope;
    const key = parseKey(options.key, fields);
    const input = new KeyedInput(fields, key, transaction.resources.memory * INPUT_SHARE);
    try {
      for await (const batch of intake.batches(true)) input.add(batch);
      if (input.count > 1) await refuseRepeats(transaction, input, key);
      const propose = reusable(transaction, merging(transaction, input, fields, key));
      return await transaction.commit((base) => {
        const writer = intake.rebase(base);
        if (describeFields(writer.snapshot.scope.fields) !== describeFields(fields))
          throw conflict("another commit changed the table's columns meanwhile", target.location);
        return propose(writer);
      });
    } finally {
      input.close();
    }
  });
}

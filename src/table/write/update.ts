import { childrenOf, type Field, type FieldPath, isSingular, leafOf, pathName } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import type { Value } from "../../base/scalar.ts";
import { isObject } from "../../base/shape.ts";
import { constantColumn } from "../../columns/build-column.ts";
import { type Batch, type Column, isValid } from "../../columns/column.ts";
import type { Staging } from "../../engine/write/staging.ts";
import { parseFilter } from "../../expr/parse-filter.ts";
import { expectValue } from "../../expr/read-literal.ts";
import { resolveColumn } from "../../expr/resolve-column.ts";
import { Sql } from "../../expr/sql.ts";
import { Tokens } from "../../expr/tokens.ts";
import { parseValue } from "../../rows/in/to-input.ts";
import { POSITION, scopeOf } from "../planned-scan.ts";
import { invalidArgument } from "../scan-options.ts";
import { findColumn } from "./alter-fields.ts";
import { type ReadSet, type RowChanges, readSetOf, reusable } from "./read-set.ts";
import { RowRemoval } from "./row-removal.ts";
import { transact, type WriteTarget } from "./transaction.ts";
import { checkWriteOptions, type UpdateOptions, type WriteResult } from "./write-options.ts";

interface Assignment {
  readonly path: FieldPath;
  readonly value: Value;
}

function readAssignments(set: UpdateOptions["set"], fields: readonly Field[]): Assignment[] {
  if (typeof set !== "string" && !(set instanceof Sql)) {
    if (!isObject(set)) throw invalidArgument("set must be an object of new values, or text such as a = 1");
    const given = Object.entries(set).filter(([, value]) => value !== undefined);
    return given.map(([name, value]) => {
      const path = findColumn(fields, name);
      return { path, value: parseValue(value, leafOf(path)) };
    });
  }
  const tokens = new Tokens(typeof set === "string" ? [set] : set.pieces, "new values");
  const assignments = tokens.list(() => {
    const path = resolveColumn(tokens.path(), { fields, hidden: [] }, tokens);
    tokens.expect("=");
    return { path, value: expectValue(tokens, leafOf(path)) };
  });
  tokens.expectEnd("a comma or the end; a new value is a literal");
  return assignments;
}

function parseAssignments(set: UpdateOptions["set"], fields: readonly Field[]): Assignment[] {
  const assignments = readAssignments(set, fields);
  if (assignments.length === 0) throw invalidArgument("there is no column to set");
  for (const { path } of assignments) {
    if (!isSingular(path)) throw invalidArgument(`${pathName(path)} is inside a list or map; set the whole column`);
    if (assignments.some((other) => other.path !== path && other.path.includes(leafOf(path))))
      throw invalidArgument(`${pathName(path)} is set twice`);
  }
  return assignments;
}

/** Under a null struct a field may hold anything, such as its default. */
function nullWhere(struct: Column, child: Column): Column {
  if (struct.nullCount === 0 || child.nullCount === child.length) return child;
  const validity = new Uint8Array(Math.ceil(child.length / 8));
  let nullCount = 0;
  for (let row = 0; row < child.length; row++) {
    if (isValid(struct, row) && isValid(child, row)) validity[row >>> 3]! |= 1 << (row & 7);
    else nullCount++;
  }
  return { ...child, validity, nullCount };
}

/** As in Spark, setting a field of a null struct makes the struct. */
function assign(fields: readonly Field[], columns: readonly Column[], assignments: readonly Assignment[]): Column[] {
  return fields.map((field, at) => {
    const column = columns[at]!;
    const inside = assignments.filter(({ path }) => path.includes(field));
    if (inside.length === 0) return column;
    if (leafOf(inside[0]!.path) === field) return constantColumn(field.type, inside[0]!.value, column.length);
    const children = childrenOf(field);
    const unset = children.find((child) => !child.nullable && !inside.some(({ path }) => leafOf(path) === child));
    if (unset && column.nullCount > 0)
      throw new LakeError(
        "invalid-input",
        `${field.name} is null in a row to be updated, so its required field ${unset.name} must be set too`,
      );
    const kept = column.children!.map((child) => nullWhere(column, child));
    return { length: column.length, nullCount: 0, children: assign(children, kept, inside) };
  });
}

async function updateRows(readSet: ReadSet, staging: Staging, set: UpdateOptions["set"]): Promise<RowChanges> {
  const { transaction, writer, run, files, fields } = readSet;
  const assignments = parseAssignments(set, writer.snapshot.scope.fields);
  if (writer.lineage) assignments.push({ path: [writer.lineage.lastUpdated], value: null });
  const removal = new RowRemoval(readSet);
  let rowsUpdated = 0;
  async function* rows(): AsyncGenerator<Batch> {
    for await (const { task, batch } of run.read([...fields, POSITION], [files], {})) {
      await removal.remove(task, batch.columns.at(-1)!);
      rowsUpdated += batch.rows;
      yield { rows: batch.rows, columns: assign(fields, batch.columns, assignments) };
    }
    yield* removal.survivors();
  }
  const added = await transaction.write(rows(), writer.layout(true), staging);
  return { added, deleted: removal.deleted, rows: { rowsUpdated } };
}

export function update(target: WriteTarget, options: UpdateOptions): Promise<WriteResult> {
  checkWriteOptions(options, [], ["set", "where"]);
  return transact(target, "update", options, (transaction) => {
    const propose = reusable(transaction, (readSet, staging) => updateRows(readSet, staging, options.set));
    return transaction.commit(async (writer) =>
      propose(await readSetOf(transaction, writer, parseFilter(options.where, scopeOf(writer.snapshot)))),
    );
  });
}

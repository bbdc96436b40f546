// The new values of an update: reading them, and putting them into the rows.

import { childrenOf, type Field, type FieldPath, field, isSingular, leafOf, pathName } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { runPausing } from "../../base/pause.ts";
import type { Value } from "../../base/scalar.ts";
import { isObject } from "../../base/shape.ts";
import { constantColumn } from "../../columns/build-column.ts";
import { type Batch, type Column, isValid } from "../../columns/column.ts";
import { columnAt } from "../../columns/project-batch.ts";
import { placed } from "../../expr/bind-term.ts";
import { cast } from "../../expr/coerce.ts";
import type { Expr } from "../../expr/expression.ts";
import { exactValue } from "../../expr/read-literal.ts";
import { resolveColumn } from "../../expr/resolve-column.ts";
import { Sql } from "../../expr/sql.ts";
import { TableTerms } from "../../expr/table-terms.ts";
import { Tokens } from "../../expr/tokens.ts";
import { plainType } from "../../expr/types.ts";
import { convertBatch } from "../../rows/in/convert-batch.ts";
import { parseValue } from "../../rows/in/to-input.ts";
import { loadExpressions } from "../planned-scan.ts";
import { invalidArgument } from "../scan-options.ts";
import { findColumn } from "./alter-fields.ts";
import type { UpdateOptions } from "./write-options.ts";

export interface Assignment {
  readonly path: FieldPath;
  /** From the rows as they were, whose first columns are the table's. */
  valuesFor(old: Batch): Column | Promise<Column>;
}

export function constantAssignment(path: FieldPath, value: Value): Assignment {
  return { path, valuesFor: ({ rows }) => constantColumn(leafOf(path).type, value, rows) };
}

function computedAssignment(path: FieldPath, value: Expr, { paths }: TableTerms, fields: readonly Field[]): Assignment {
  const target = leafOf(path);
  return {
    path,
    async valuesFor({ rows, columns }) {
      const { computeColumn } = await loadExpressions();
      const column = computeColumn(value, value.type, rows, (key) =>
        columnAt(fields, { rows, columns }, paths.get(key)!),
      );
      // An expression's type allows null everywhere, and the field's may not.
      const given = [field(target.name, value.type)];
      return convertBatch(given, { rows, columns: [column] }, [target], {}, () => "a row to be updated").columns[0]!;
    },
  };
}

/** A literal must be exactly a value of its column. Anything else is converted as CAST does. */
async function readAssignments(set: UpdateOptions["set"], fields: readonly Field[]): Promise<Assignment[]> {
  if (typeof set !== "string" && !(set instanceof Sql)) {
    if (!isObject(set)) throw invalidArgument("set must be an object of new values, or text such as a = 1");
    const given = Object.entries(set).filter(([, value]) => value !== undefined);
    return given.map(([name, value]) => {
      const path = findColumn(fields, name);
      return constantAssignment(path, parseValue(value, leafOf(path)));
    });
  }
  const [tokens, scope] = [
    new Tokens(typeof set === "string" ? [set] : set.pieces, "new values"),
    { fields, hidden: [] },
  ];
  const terms = new TableTerms(tokens, scope);
  const assignments = tokens.list(() => {
    const path = resolveColumn(tokens.path(), scope, tokens);
    tokens.expect("=");
    const term = terms.parser.term();
    if (term.kind === "literal") return constantAssignment(path, exactValue(term.literal, leafOf(path), tokens));
    const value = placed(tokens, term.at, () => cast(terms.binder.bind(term), plainType(leafOf(path).type)));
    return computedAssignment(path, value, terms, fields);
  });
  tokens.expectEnd("a comma or the end");
  for (const steps of terms.deferred) await runPausing(steps);
  return assignments;
}

export async function parseAssignments(set: UpdateOptions["set"], fields: readonly Field[]): Promise<Assignment[]> {
  const assignments = await readAssignments(set, fields);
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

type NewColumn = { readonly path: FieldPath; readonly column: Column };

/** As in Spark, setting a field of a null struct makes the struct. */
function replace(fields: readonly Field[], columns: readonly Column[], changes: readonly NewColumn[]): Column[] {
  return fields.map((one, at) => {
    const column = columns[at]!;
    const inside = changes.filter(({ path }) => path.includes(one));
    if (inside.length === 0) return column;
    if (leafOf(inside[0]!.path) === one) return inside[0]!.column;
    const children = childrenOf(one);
    const unset = children.find((child) => !child.nullable && !inside.some(({ path }) => leafOf(path) === child));
    if (unset && column.nullCount > 0)
      throw new LakeError(
        "invalid-input",
        `${one.name} is null in a row to be updated, so its required field ${unset.name} must be set too`,
      );
    const kept = column.children!.map((child) => nullWhere(column, child));
    return { length: column.length, nullCount: 0, children: replace(children, kept, inside) };
  });
}

/** Every new value is worked out from the old row, so `a = b, b = a` swaps. */
export async function assign(fields: readonly Field[], old: Batch, assignments: readonly Assignment[]): Promise<Batch> {
  const changes: NewColumn[] = [];
  for (const { path, valuesFor } of assignments) changes.push({ path, column: await valuesFor(old) });
  return { rows: old.rows, columns: replace(fields, old.columns, changes) };
}

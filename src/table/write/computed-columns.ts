// Generated and identity columns, which a table fills in for the rows that are written to it. A null stands for a value
// that was left out.
import { viewOf } from "../../base/bytes.ts";
import { type Field, pathName, pathsByKey } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { type Batch, type Column, isValid } from "../../columns/column.ts";
import { columnAt } from "../../columns/project-batch.ts";
import { same } from "../../expr/comparison.ts";
import { connect, type Expr, fail, isNull, macro, when } from "../../expr/expression.ts";
import { convertBatch } from "../../rows/in/convert-batch.ts";
import type { GeneratedColumn, IdentityColumn, TableWriter } from "../format.ts";
import { loadExpressions } from "../planned-scan.ts";

/** The fields, with those that need not be given made optional. */
export function withOptionalComputed({ generated, identities }: TableWriter, fields: readonly Field[]): Field[] {
  const keys = new Set([...generated, ...identities].map(({ field }) => field.key));
  return fields.map((field) => (keys.has(field.key) ? { ...field, nullable: true } : field));
}

export function alwaysNumbered(field: Field): string {
  return `${pathName([field])} is an identity column that the table always numbers itself, so it cannot be given a value`;
}

/** A value that was given must be the one that would be worked out. */
function checkedValue({ field, value, sql }: GeneratedColumn): Expr {
  const given: Expr = { kind: "column", id: field.key, name: field.name, type: value.type };
  const refusal = fail(value.type, `${pathName([field])} is generated as ${sql}, and a row gives it another value`);
  return macro("generated", [given, value], (own, right) =>
    when(connect("or", [isNull(own), same(own, right)]), right, refusal),
  );
}

/** Fills in the rows of one write. Its numbers follow those that the table had given out when it began. */
export class ComputedColumns {
  /** Whether any new row came with a number of its own. */
  hasGivenNumbers = false;
  readonly #writer: TableWriter;
  /** By field key. */
  readonly #lastNumbers = new Map<number, bigint>();

  constructor(writer: TableWriter) {
    this.#writer = writer;
  }

  /** The batch's first columns are the table's. Rows that are not new keep their numbers. */
  async fill<Rows extends Batch>(batch: Rows, areNew: boolean): Promise<Rows> {
    const { generated, identities, snapshot } = this.#writer;
    const [{ fields }, columns] = [snapshot.scope, [...batch.columns]];
    const placeOf = ({ key }: Field): number => fields.findIndex((field) => field.key === key);
    for (const identity of areNew ? identities : [])
      columns[placeOf(identity.field)] = this.#numbered(identity, columns[placeOf(identity.field)]!);
    for (const one of generated) {
      const [{ computeColumn }, paths, { rows }] = [await loadExpressions(), pathsByKey(fields), batch];
      const column = computeColumn(checkedValue(one), one.value.type, rows, (key) =>
        columnAt(fields, { rows, columns }, paths.get(key)!),
      );
      const given = [{ ...one.field, type: one.value.type, nullable: true }];
      const filled = convertBatch(given, { rows, columns: [column] }, [one.field], {}, () => "a row");
      columns[placeOf(one.field)] = filled.columns[0]!;
    }
    return { ...batch, columns };
  }

  #numbered({ field, next, step, takesValues }: IdentityColumn, column: Column): Column {
    const { length, nullCount } = column;
    if (nullCount < length && !takesValues) throw new LakeError("invalid-input", alwaysNumbered(field));
    this.hasGivenNumbers ||= nullCount < length;
    if (nullCount === 0) return column;
    const values = column.values!.slice();
    const view = viewOf(values);
    let last = this.#lastNumbers.get(field.key) ?? next - step;
    for (let row = 0; row < length; row++) {
      if (isValid(column, row)) continue;
      last += step;
      view.setBigInt64(row * 8, last, true);
    }
    if (BigInt.asIntN(64, last) !== last)
      throw new LakeError("invalid-input", `the identity column ${pathName([field])} has run out of numbers`);
    this.#lastNumbers.set(field.key, last);
    return { length, nullCount: 0, values };
  }

  /** False if another commit has given out the same numbers meanwhile. */
  canClaim(writer: TableWriter): boolean {
    const nextOf = ({ identities }: TableWriter, key: number): bigint | undefined =>
      identities.find(({ field }) => field.key === key)?.next;
    return [...this.#lastNumbers.keys()].every((key) => nextOf(writer, key) === nextOf(this.#writer, key));
  }

  /** The writer whose commit records the numbers as given out. */
  claim(writer: TableWriter): TableWriter {
    return this.#lastNumbers.size > 0 ? writer.withLastNumbers!(new Map(this.#lastNumbers)) : writer;
  }
}

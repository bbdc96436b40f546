import { isNested, typeName } from "../../base/data-type.ts";
import { type Field, leafOf, pathName, pathsByKey } from "../../base/field.ts";
import type { Input, InputBatch, InputRequest } from "../../rows/in/input.ts";
import type { TableWriter } from "../format.ts";
import type { TypeRules } from "./change.ts";
import { withOptionalComputed } from "./computed-columns.ts";
import { mergeFields } from "./new-fields.ts";
import { conflict } from "./retry.ts";
import type { Transaction } from "./transaction.ts";

/** An input, bound to the table's schema as it was when the write began. */
export interface Intake {
  /** With the input's new columns, if it may bring any. */
  readonly writer: TableWriter;
  batches(partial: boolean): AsyncIterable<InputBatch>;
  /** The same for a newer state. Refuses one whose schema would read the rows written so far differently. */
  rebase(base: TableWriter): TableWriter;
}

function holds(now: Field, written: Field | undefined, rules: TypeRules): boolean {
  if (!written) return now.nullable || (now.initialDefault ?? null) !== null;
  if (written.nullable && !now.nullable) return false;
  if (isNested(now.type) || isNested(written.type)) return now.type.kind === written.type.kind;
  return typeName(now.type) === typeName(written.type) || rules.canWiden(written.type, now.type);
}

function requestOf({ signal, resources, context }: Transaction): InputRequest {
  return { signal, threads: resources.threads, onWarning: context.warn };
}

export async function beginIntake(
  transaction: Transaction,
  input: Input,
  evolve: boolean | undefined,
): Promise<Intake> {
  const first = await transaction.begin();
  const incoming = evolve ? await input.describe(first.snapshot.scope.fields, requestOf(transaction)) : undefined;
  return intakeOf(transaction, first, input, incoming);
}

/** `incoming` are the input's own fields, if the table is to gain those that it lacks. */
export function intakeOf(
  transaction: Transaction,
  first: TableWriter,
  input: Pick<Input, "batches">,
  incoming?: readonly Field[],
): Intake {
  const evolved = (base: TableWriter): TableWriter =>
    incoming ? base.withFields(mergeFields(base.snapshot.scope.fields, incoming, base.types)) : base;
  const writer = evolved(first);
  const { fields } = writer.snapshot.scope;
  return {
    writer,
    batches: (partial) => input.batches(withOptionalComputed(writer, fields), { ...requestOf(transaction), partial }),
    rebase(base) {
      if (base === first) return writer;
      const newer = evolved(base);
      const [committed, written, now] = [first, writer, newer].map(({ snapshot }) => pathsByKey(snapshot.scope.fields));
      // A column that has gone would lose its values, and the id that a new column was written under may have gone to
      // another column meanwhile.
      const isMisread = [...written!].some(([key, path]) =>
        committed!.has(key) ? !now!.has(key) : pathName(now!.get(key) ?? []) !== pathName(path),
      );
      const isUnfit = [...now!].some(([key, path]) => {
        const parent = path.at(-2);
        return (!parent || written!.has(parent.key)) && !holds(leafOf(path), written!.get(key)?.at(-1), newer.types);
      });
      if (isMisread || isUnfit)
        throw conflict("another commit changed the table's columns meanwhile", transaction.target.location);
      return newer;
    },
  };
}

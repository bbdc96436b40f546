import { checkNames, type Field, hasCode, walkFields } from "../../api/extension.ts";
import { mergeSchemas } from "../model/merge-schemas.ts";
import { badRecord } from "../model/record.ts";
import type { Schema } from "../model/schema.ts";
import { type Evolution, evolveFields, membersOf } from "./evolve-fields.ts";

type Leeway = Pick<Evolution, "mayRelax" | "renames">;

export const countColumns = (fields: readonly Field[]): number => Array.from(walkFields(fields)).length;

/**
 * The fields that hold all these schemas. A schema that the table cannot follow goes into `refused`, and costs the
 * others nothing. `validate` throws for fields that the table's format does not allow.
 */
export function planEvolution(
  fields: readonly Field[],
  schemas: Iterable<Schema>,
  rules: Omit<Evolution, keyof Leeway> & { readonly maxColumns: number; validate(fields: readonly Field[]): unknown },
  refused: WeakMap<Schema, unknown>,
): readonly Field[] {
  const most = Math.max(rules.maxColumns, countColumns(fields));
  const evolve = (schema: Schema, leeway: Leeway): readonly Field[] => {
    const evolved = evolveFields(fields, membersOf(schema)!, { ...rules, ...leeway });
    if (evolved === fields) return fields;
    const total = countColumns(evolved);
    if (total > most)
      throw badRecord(
        `its fields would give the table ${total} columns, above the lakekit.max.columns of ${rules.maxColumns}`,
      );
    checkNames(evolved);
    rules.validate(evolved);
    return evolved;
  };
  let [merged, result]: [Schema | undefined, readonly Field[]] = [undefined, fields];
  for (const schema of schemas) {
    const both: Schema = merged ? mergeSchemas(merged, schema) : schema;
    // Plain JSON says nothing of what may be missing. And an identifier field must stay required.
    const relaxing: boolean[] = both.inferred ? [false] : [true, false];
    for (const leeway of relaxing.flatMap((mayRelax) => [false, true].map((renames) => ({ mayRelax, renames })))) {
      try {
        [result, merged] = [evolve(both, leeway), both];
        refused.delete(schema);
        break;
      } catch (error) {
        if (!hasCode(error, "invalid-input", "invalid-argument", "unsupported", "schema-mismatch")) throw error;
        refused.set(schema, error);
      }
    }
  }
  return result;
}

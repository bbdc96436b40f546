// Generated and identity columns, as the protocol's sections of those names describe them.
import { parseJson, stringifyJson } from "../../../base/json.ts";
import { asLong, asObject, asObjects, type Properties } from "../../../base/shape.ts";
import type { GeneratedColumn, IdentityColumn } from "../../../table/format.ts";
import type { Definition } from "../definition.ts";
import type { LogState } from "../log-state.ts";
import { sparkExpression } from "./spark-expression.ts";

export const GENERATION = "delta.generationExpression";
export const IDENTITY_START = "delta.identity.start";
const STEP = "delta.identity.step";
export const HIGH_WATER_MARK = "delta.identity.highWaterMark";

/** Leaves out those whose expression lakekit does not have. */
export function generatedColumnsOf({ fields, spellings }: Definition): GeneratedColumn[] {
  return fields.flatMap((field) => {
    const sql = spellings.get(field.key)!.metadata[GENERATION];
    const value = typeof sql === "string" && sparkExpression(sql, fields, field.type);
    return value ? [{ field, sql, value }] : [];
  });
}

export function identityColumnsOf({ fields, spellings }: Definition): IdentityColumn[] {
  return fields.flatMap((field) => {
    const { metadata } = spellings.get(field.key)!;
    if (!(IDENTITY_START in metadata && metadata[STEP]) || field.type.kind !== "integer" || field.type.bytes !== 8)
      return [];
    const [start, step] = [IDENTITY_START, STEP].map((name) => asLong(metadata[name], name)) as [bigint, bigint];
    // The mark need not be one of the column's own numbers, since Spark can set it from values that were given.
    const taken =
      metadata[HIGH_WATER_MARK] == null ? -step : asLong(metadata[HIGH_WATER_MARK], HIGH_WATER_MARK) - start;
    const next = taken * step < 0n ? start : start + (taken / step + 1n) * step;
    return [{ field, next, step, takesValues: metadata["delta.identity.allowExplicitInsert"] === true }];
  });
}

/** `numbers` are by field key. */
export function withHighWaterMarks(
  state: LogState,
  { fields }: Definition,
  numbers: ReadonlyMap<number, bigint>,
): LogState {
  const { action, source } = state.metadata;
  const schema = asObject(parseJson(String(action.schemaString), "the schema"), "the schema");
  const marked = asObjects(schema.fields, "the schema's fields").map((field, at) => {
    const mark = numbers.get(fields[at]!.key);
    return mark === undefined
      ? field
      : { ...field, metadata: { ...(field.metadata as Properties), [HIGH_WATER_MARK]: mark } };
  });
  return {
    ...state,
    metadata: { action: { ...action, schemaString: stringifyJson({ ...schema, fields: marked }) }, source },
  };
}

import type { Field } from "../../base/field.ts";
import type { Value } from "../../base/scalar.ts";
import { valueReader } from "../../columns/read-value.ts";
import { ColumnBuilder } from "./column-builder.ts";
import { locating } from "./misfit.ts";
import { valueAdder } from "./value-adder.ts";

/** One plain JavaScript value as a value of the field, by the rules for the properties of plain objects. */
export function parseValue(value: unknown, field: Field, place = "the value given"): Value {
  const builder = new ColumnBuilder(field.type, true);
  locating(
    () => place,
    () => valueAdder([field], builder)(value),
  );
  return valueReader(field.type, builder.finish())(0);
}

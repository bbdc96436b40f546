import type { PrimitiveType } from "../base/data-type.ts";
import { leafOf } from "../base/field.ts";
import type { Scalar } from "../base/scalar.ts";
import { restate } from "./bind-literal.ts";
import { combine, EQUAL, type Filter, GREATER, LESS } from "./filter.ts";
import type { SortKey } from "./select-fields.ts";

/** A filter that exactly those rows pass which come before a row with these values. `nextId` numbers its tests. */
export function rowsBefore(keys: readonly SortKey[], values: readonly (Scalar | null)[], nextId: () => number): Filter {
  return keys.reduceRight<Filter>((amongTies, { path, descending, nullsFirst }, at) => {
    const { key, type } = leafOf(path);
    if (type.kind === "null") return amongTies;
    const value = values[at] ?? null;
    const isNull = (negated: boolean): Filter => ({ op: "null", key, negated });
    const compare = (outcomes: number): Filter => {
      const { accept, value: bound } = restate(outcomes, { value: value!, exact: true });
      return accept !== 0 && { op: "compare", key, type: type as PrimitiveType, id: nextId(), accept, value: bound! };
    };
    const before =
      value === null
        ? [!nullsFirst && isNull(true)]
        : [compare(descending ? GREATER : LESS), nullsFirst && isNull(false)];
    return combine("or", [...before, combine("and", [value === null ? isNull(false) : compare(EQUAL), amongTies])]);
  }, false);
}

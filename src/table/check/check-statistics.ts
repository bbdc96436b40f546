import { isNested } from "../../base/data-type.ts";
import { leafOf, pathName } from "../../base/field.ts";
import type { Scalar } from "../../base/scalar.ts";
import { formatScalar } from "../../base/scalar-text.ts";
import { EQUAL, type Filter, GREATER } from "../../expr/filter.ts";
import type { ColumnStatistics, Totals } from "../column-stats.ts";
import type { PlannedFile } from "../plannable.ts";
import { type Finding, finding } from "./finding.ts";

const SHOWN_CHARACTERS = 60;

/** Filters that some row of the column passes, each with what that row holds. */
function* witnesses({ path, nulls, min, max }: Totals, rows: number): Generator<[Filter, string]> {
  const { key, type } = leafOf(path);
  if (isNested(type)) return;
  if (nulls > 0n) yield [{ op: "null", key, negated: false }, "nulls"];
  if (nulls < rows) yield [{ op: "null", key, negated: true }, "values"];
  for (const value of [min, max].filter((bound): bound is Scalar => bound !== undefined)) {
    const test = Number.isNaN(value) ? { accept: GREATER, value: Number.POSITIVE_INFINITY } : { accept: EQUAL, value };
    yield [{ op: "compare", key, type, id: 0, ...test }, formatScalar(value, type).slice(0, SHOWN_CHARACTERS)];
  }
}

/** Statistics and partition values are wrong exactly where they would prune a row that the file has. */
export function checkStatistics(file: PlannedFile, statistics: ColumnStatistics, rows: number): Finding[] {
  return statistics.totals.flatMap((totals) => {
    const [, denied] = [...witnesses(totals, rows)].find(([filter]) => file.prune?.(filter) === false) ?? [];
    return denied === undefined
      ? []
      : finding(
          "wrong-statistics",
          file.file,
          `${pathName(totals.path)} holds ${denied}, which its bounds, counts or partition rule out`,
        );
  });
}

// Asks each table's metadata what a scan will meet, and settles which of its conditions the scan itself can test.
import { familyOf, isNested } from "../../base/data-type.ts";
import { leafOf } from "../../base/field.ts";
import { runPausing } from "../../base/pause.ts";
import { toFilter } from "../../engine/evaluate/to-filter.ts";
import { type ColumnRef, columnsOf, type Expr } from "../../expr/expression.ts";
import { combine, type Filter } from "../../expr/filter.ts";
import type { BoundFilter } from "../../expr/parse-filter.ts";
import { PlannedScan } from "../../table/planned-scan.ts";
import type { ScanOptions } from "../../table/scan-options.ts";
import { filter, type Plan, type ScanPlan } from "../plan/plan.ts";
import type { Estimates } from "./estimates.ts";

/** For a file whose rows are not recorded. */
const LIKELY_ROW_BYTES = 50;

let tests = 0;

/** The filter of the conditions that are plain tests, and which those are. */
export async function translate(
  { paths }: ScanPlan,
  conditions: readonly Expr[],
): Promise<{ filter: Filter; tested: Expr[] }> {
  const translation = { keyOf: ({ id }: ColumnRef) => leafOf(paths.get(id)!).key, nextId: () => tests++ % 2 ** 29 };
  const [filters, tested]: [Filter[], Expr[]] = [[], []];
  for (const condition of conditions) {
    const one = await runPausing(toFilter(condition, translation));
    if (one === undefined) continue;
    filters.push(one);
    tested.push(condition);
  }
  return { filter: combine("and", filters), tested };
}

export function boundFilterOf({ paths }: ScanPlan, filter: Filter, conditions: readonly Expr[]): BoundFilter {
  return { filter, paths: columnsOf(conditions).map(({ id }) => paths.get(id)!) };
}

async function measure(
  scan: ScanPlan,
  where: BoundFilter,
  columns: readonly ColumnRef[],
  estimates: Estimates,
  options: ScanOptions,
): Promise<number> {
  const ranged = columns.filter(
    ({ type }) => !isNested(type) && type.kind !== "boolean" && familyOf(type) === "integer",
  );
  const ranges = ranged.map(() => [Infinity, -Infinity] as [number, number]);
  const run = new PlannedScan({ ...scan.table.source, onPlan: undefined }, where, options, false);
  let rows = 0;
  try {
    for await (const files of run.plan([], { bounded: ranged.map(({ id }) => leafOf(scan.paths.get(id)!).key) })) {
      for (const { rowCount, size, bounds } of files) {
        rows += rowCount ?? size / LIKELY_ROW_BYTES;
        for (const [at, range] of ranges.entries()) {
          const { min = -Infinity, max = Infinity } = bounds?.[at] ?? {};
          [range[0], range[1]] = [Math.min(range[0], Number(min)), Math.max(range[1], Number(max))];
        }
      }
    }
  } finally {
    run.close();
  }
  for (const column of columns) {
    const range = ranges[ranged.indexOf(column)];
    estimates.facts.set(column.id, {
      tableRows: Math.max(1, rows),
      range: range?.every(Number.isFinite) ? range : undefined,
    });
  }
  return rows;
}

/** `used` has the columns that are joined on, grouped by or tested. Without `estimates`, no metadata is read. */
export async function surveyScan(
  scan: ScanPlan,
  used: ReadonlySet<number>,
  estimates: Estimates | undefined,
  options: ScanOptions,
): Promise<Plan> {
  const { filter: pushed, tested } = await translate(scan, scan.conditions);
  const columns = scan.columns.filter(({ id }) => used.has(id));
  const rows = estimates && (await measure(scan, boundFilterOf(scan, pushed, tested), columns, estimates, options));
  return filter(
    { ...scan, conditions: tested, survey: { filter: pushed, rows } },
    scan.conditions.filter((condition) => !tested.includes(condition)),
  );
}

import { compareScalars, type Scalar } from "../../base/scalar.ts";
import type { Direction } from "../../columns/sort-order.ts";
import type { ColumnStats } from "../../expr/prune.ts";

/** Where those stand that have no bound to go by. */
const [FIRST, BY_BOUND, LAST] = [0, 1, 2];

/**
 * Files or row groups, with those first whose statistics promise the earliest rows. It only guesses, and only saves
 * work: once the best rows are known, the rest can be ruled out unread.
 */
export function byPromise<T>(
  items: readonly T[],
  statsOf: (item: T) => ColumnStats | undefined,
  { descending, nullsFirst }: Direction,
): T[] {
  const ranked = items.map((item): { item: T; tier: number; bound?: Scalar } => {
    const { nulls, min, max } = statsOf(item) ?? {};
    const bound = descending ? max : min;
    if (nulls === "all") return { item, tier: nullsFirst ? FIRST : LAST };
    return bound === undefined || (nullsFirst && !nulls) ? { item, tier: FIRST } : { item, tier: BY_BOUND, bound };
  });
  const sign = descending ? -1 : 1;
  ranked.sort((a, b) => a.tier - b.tier || (a.tier === BY_BOUND ? compareScalars(a.bound!, b.bound!) * sign : 0));
  return ranked.map(({ item }) => item);
}

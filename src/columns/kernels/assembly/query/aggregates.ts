// Folding values into the states of their groups. `groups` holds each row's group, and states start as zeros.
import { Layout } from "../../layout";
import { indexAt, isValidAt, moveValue, orderAt } from "./access";

/** Adds each row's count, or 1 if `counts` is 0. */
export function countInto(groups: usize, counts: usize, valid: usize, count: usize, totals: usize): void {
  for (let at: usize = 0; at < count; at++) {
    const total = totals + indexAt(groups, at) * 8;
    if (inline.always(isValidAt(valid, at)))
      store<i64>(total, load<i64>(total) + (counts ? load<i64>(counts + at * 8) : 1));
  }
}

export function sumIntoDoubles(
  groups: usize,
  values: usize,
  valid: usize,
  count: usize,
  sums: usize,
  seen: usize,
): void {
  for (let at: usize = 0; at < count; at++) {
    if (!inline.always(isValidAt(valid, at))) continue;
    const group = indexAt(groups, at);
    store<u8>(seen + group, 1);
    store<f64>(sums + group * 8, load<f64>(sums + group * 8) + load<f64>(values + at * 8));
  }
}

/**
 * Keeps each group's least value if `outcome` is 0, its greatest if 2, and otherwise its first. Unless `won` is 0, it
 * marks the rows that took the place of another.
 */
export function pickInto(
  layout: Layout,
  width: usize,
  outcome: u32,
  groups: usize,
  values: usize,
  valid: usize,
  count: usize,
  best: usize,
  seen: usize,
  won: usize,
): void {
  for (let at: usize = 0; at < count; at++) {
    const group = indexAt(groups, at);
    const wins =
      inline.always(isValidAt(valid, at)) &&
      (!load<u8>(seen + group) ||
        (outcome !== 1 && inline.always(orderAt(layout, values, at, best, group)) === outcome));
    if (won) store<bool>(won + at, wins);
    if (!wins) continue;
    store<u8>(seen + group, 1);
    moveValue(best + group * width, values + at * width, width);
  }
}

/** Joins counts, means and sums of squared deviations (Chan, Golub and LeVeque), which keeps a variance's digits. */
export function mergeMoments(
  groups: usize,
  counts: usize,
  means: usize,
  squares: usize,
  valid: usize,
  count: usize,
  toCounts: usize,
  toMeans: usize,
  toSquares: usize,
): void {
  for (let at: usize = 0; at < count; at++) {
    const added = load<f64>(counts + at * 8);
    if (!inline.always(isValidAt(valid, at)) || added === 0) continue;
    const place = indexAt(groups, at) * 8;
    const before = load<f64>(toCounts + place);
    const distance = load<f64>(means + at * 8) - load<f64>(toMeans + place);
    const share = added / (before + added);
    store<f64>(toCounts + place, before + added);
    store<f64>(toMeans + place, load<f64>(toMeans + place) + distance * share);
    store<f64>(
      toSquares + place,
      load<f64>(toSquares + place) + load<f64>(squares + at * 8) + distance * (distance * before * share),
    );
  }
}

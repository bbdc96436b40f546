// Structs and lists.

import type { NestedType } from "../../base/data-type.ts";
import { runThrough } from "../../base/pause.ts";
import { Frame } from "../../columns/vectors/frame.ts";
import { type Items, itemsOf, itemType, listsOf, pack, unpack } from "../../columns/vectors/nested.ts";
import { orderOfKeys, sortKeysOf } from "../../columns/vectors/sort-keys.ts";
import type { Vector } from "../../columns/vectors/vector.ts";
import type { Workspace } from "../../columns/vectors/workspace.ts";
import { AND_NOT, NOT } from "../../columns/vectors/workspace.ts";
import type { Lambda, NestedOp } from "../../expr/expression.ts";
import { EQUAL } from "../../expr/filter.ts";
import { compareVectors } from "./logic.ts";
import { type Operands, type Operation, strict } from "./operation.ts";

const ASCENDING = { descending: false, nullsFirst: false };

function itemsIn({ call, args, space }: Operands): Items {
  return itemsOf(args[0], itemType(call.args[0]!.type as NestedType), space);
}

export function lengthsOf({ offsets }: Items, count: number, space: Workspace): Vector {
  const at = space.take(count * 4);
  const [lengths, ends] = [space.integers(at, count), space.integers(offsets, count + 1)];
  for (let row = 0; row < count; row++) lengths[row] = ends[row + 1]! - ends[row]!;
  return space.longs(at, count);
}

/** For each row, an item of a list: the one that `indexes` has, from 1 or from the end. Without such an item it is null. */
export function pickItems({ values, offsets }: Items, lists: number, indexes: Vector, space: Workspace): Vector {
  const { count } = indexes;
  const [at, found] = [space.take(count * 4), space.take(count)];
  const [chosen, words, rows] = [
    space.integers(at, count),
    space.integers(indexes.data, count * 2),
    space.integers(lists, count),
  ];
  const { heap } = space;
  for (let row = 0; row < count; row++) {
    const [start, end] = [heap.uint32(offsets + rows[row]! * 4), heap.uint32(offsets + rows[row]! * 4 + 4)];
    const index = words[row * 2]!;
    const place = index < 0 ? end + index : start + index - 1;
    const exists = words[row * 2 + 1] === index >> 31 && place >= start && place < end;
    chosen[row] = exists ? place : 0;
    heap.bytes[found + row] = Number(exists);
  }
  if (values.count === 0) return space.constant(values.layout, null, count);
  const picked = space.gather(values, { at, count });
  return { ...picked, valid: space.bothValid(space.bothValid(found, indexes.valid, count), picked.valid, count) };
}

function findItem(operands: Operands): Vector {
  const { args, count, space } = operands;
  const { values, owners, offsets } = itemsIn(operands);
  const sought = space.gather(args[1], owners);
  const equal = space.booleans(
    compareVectors(EQUAL, values, sought, space),
    values.count,
    space.bothValid(values.valid, sought.valid, values.count),
  );
  const matches = space.where(space.trueBytes(equal), values.count);
  const [positions, valid] = [space.filled(count * 4, 0), space.filled(count, 0)];
  const { heap } = space;
  for (const item of space.integers(matches.at, matches.count).reverse()) {
    const row = heap.uint32(owners.at + item * 4);
    heap.setUint32(positions + row * 4, item - heap.uint32(offsets + row * 4) + 1);
    heap.bytes[valid + row] = 1;
  }
  return { ...space.longs(positions, count), valid };
}

/** Every item is written behind a separator, and the first of those is cut off. A list of only nulls gives what `detail` says. */
function joinItems(operands: Operands): Vector {
  const { call, args, count, space } = operands;
  const { values, owners } = itemsIn(operands);
  const separators = space.gather(args[1], owners);
  const parts = space.concatenate(values.count, (writes, to) =>
    [separators, values].reduce(
      (size, { data }) => size + space.kernels.appendViews(0, data, values.valid, values.count, writes, to),
      0,
    ),
  );
  const joined = space.concatenate(count, (writes, to) =>
    space.kernels.appendViews(owners.at, parts.data, 0, values.count, writes, to),
  );
  const present = space.within(owners, space.where(space.validBytes(values), values.count));
  const [hasValue, hasItem] = [present, owners].map((rows) => {
    const marks = space.filled(count, 0);
    space.kernels.markIndexes(rows.at, rows.count, marks);
    return marks;
  }) as [number, number];
  const isText = space.combine(NOT, space.combine(AND_NOT, hasItem, hasValue, count), hasItem, count);
  const [views, skipped] = [space.integers(joined.data, count * 2), space.integers(args[1].data, count * 2)];
  for (let row = 0; row < count; row++) {
    const length = Math.min(views[row * 2 + 1]!, skipped[row * 2 + 1]!);
    views[row * 2]! += length;
    views[row * 2 + 1]! -= length;
  }
  return {
    ...joined,
    valid: call.detail === "null" ? space.bothValid(operands.valid, isText, count) : operands.valid,
  };
}

/** `finish` gets the items, and what the call's own expression makes of each. It gives the new items. */
function withLambda(finish: (items: Items, results: Vector, space: Workspace) => Vector): Operation {
  return (call, frame, evaluate) =>
    strict((operands) => {
      const [items, { count, valid, space }] = [itemsIn(operands), operands];
      const results = evaluate((call.detail as Lambda).body, Frame.of(items.values.count, space, [0], [items.values]));
      return listsOf(finish(items, results, space), items.offsets, count, space, valid);
    })(call, frame, evaluate);
}

export const NESTED: Record<NestedOp, Operation> = {
  pack: strict(({ args, count, space }) => pack(args, count, space)),
  field: strict(({ call, args, space }) => {
    const fields = (call.args[0]!.type as NestedType).children.slice(0, (call.detail as number) + 1);
    return unpack(
      args[0],
      fields.map(({ type }) => type),
      space,
    ).at(-1)!;
  }),
  listLength: strict((operands) => ({
    ...lengthsOf(itemsIn(operands), operands.count, operands.space),
    valid: operands.valid,
  })),
  element: strict((operands) =>
    pickItems(itemsIn(operands), operands.space.range(0, operands.count).at, operands.args[1], operands.space),
  ),
  findItem: strict(findItem),
  joinItems: strict(joinItems),
  mapItems: withLambda((_, results) => results),
  sortItems: withLambda(({ values, owners }, keys, space) => {
    const withOwners = sortKeysOf(
      [space.longs(owners.at, owners.count), keys],
      [ASCENDING, ASCENDING],
      owners.count,
      space,
    );
    return space.gather(values, runThrough(orderOfKeys(withOwners, space)));
  }),
};

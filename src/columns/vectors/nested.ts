// Structs and lists as packed bytes, which `assembly/query/packing.ts` describes.
import type { DataType, NestedType } from "../../base/data-type.ts";
import { Layout } from "../kernels/layout.ts";
import { layoutOf, type Vector, WIDTHS } from "./vector.ts";
import type { Indexes, Workspace } from "./workspace.ts";

/** The items of some lists, one list after another. */
export interface Items {
  readonly values: Vector;
  /** The address of one more offset than there are lists. */
  readonly offsets: number;
  /** The list of each item. */
  readonly owners: Indexes;
}

function packedWidth(layout: Layout): number {
  return layout === Layout.View ? 0 : WIDTHS[layout];
}

/** A map's item is a struct of its key and its value. */
export function itemType({ kind, children }: NestedType): DataType {
  return kind === "map" ? { kind: "struct", children } : children[0]!.type;
}

/** For each row, a struct of these fields or a list of these elements. */
export function pack(parts: readonly Vector[], count: number, space: Workspace, valid = 0): Vector {
  const append = (writes: boolean, to: number): number =>
    parts.reduce(
      (size, part) =>
        size + space.kernels.appendItems(part.data, packedWidth(part.layout), part.valid, count, writes, to),
      0,
    );
  return space.concatenate(count, append, valid);
}

function takeItems(views: number, layout: Layout, count: number, space: Workspace): Vector {
  const items = space.blank(layout, count, space.take(count));
  return space.kernels.takeItems(views, packedWidth(layout), count, items.data, items.valid)
    ? items
    : { ...items, valid: 0 };
}

/** The first fields of structs. A null struct's are null. */
export function unpack(structs: Vector, types: readonly DataType[], space: Workspace): Vector[] {
  const { count } = structs;
  const [{ data }, rest] = [space.cleared(structs), space.take(count * 8)];
  space.heap.bytes.copyWithin(rest, data, data + count * 8);
  return types.map((type) => takeItems(rest, layoutOf(type), count, space));
}

export function listsOf(items: Vector, offsets: number, count: number, space: Workspace, valid = 0): Vector {
  const lists = space.blank(Layout.View, count, valid);
  space.kernels.spanViews(pack([items], items.count, space).data, offsets, count, lists.data);
  return lists;
}

/** A null list has none. */
export function itemsOf(lists: Vector, type: DataType, space: Workspace): Items {
  const [{ data, count }, layout] = [space.cleared(lists), layoutOf(type)];
  const offsets = space.take((count + 1) * 4);
  const total = space.kernels.countItems(data, packedWidth(layout), count, offsets);
  const [views, owners] = [space.takeBytes(total * 8), space.take(total * 4)];
  space.kernels.splitItems(data, packedWidth(layout), count, views, owners);
  return { values: takeItems(views, layout, total, space), offsets, owners: { at: owners, count: total } };
}

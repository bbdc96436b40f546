// From Arrow's layout to vectors.
import { type DataType, isNested, isSigned, type PrimitiveType } from "../../base/data-type.ts";
import { corrupt } from "../../base/lake-error.ts";
import type { Column } from "../column.ts";
import { Layout } from "../kernels/layout.ts";
import { convertValues, copyInColumn, floatsToDoubles, resizeIntegers, toComparable, type Values } from "../values.ts";
import { listsOf, pack } from "./nested.ts";
import { layoutOf, type Vector, WIDTHS } from "./vector.ts";
import type { Workspace } from "./workspace.ts";

/** The result may point into `values`. Integers may come in any width. */
export function vectorOfValues(type: PrimitiveType, values: Values, valid: number, space: Workspace): Vector {
  const [layout, { count, offsets, width }] = [layoutOf(type), values];
  let { data } = values;
  if (layout === Layout.View) {
    data = space.take(count * 8);
    space.kernels.makeViews(values.data, offsets, width, count, data);
  } else if (layout === Layout.Double) {
    data = convertValues(values, width === 4 ? [floatsToDoubles] : toComparable(type), space).data;
  } else if (width < WIDTHS[layout]) {
    data = resizeIntegers(isSigned(type), WIDTHS[layout], true)(values, space).data;
  } else if (width > WIDTHS[layout]) {
    data = space.take(count * 8);
    if (space.kernels.narrowWide(values.data, valid, count, data) >= 0)
      throw corrupt("a decimal has more digits than its type");
  }
  return { layout, count, data, valid, dictionary: undefined };
}

export function validityOf({ length, nullCount, validity }: Column, space: Workspace): number {
  if (nullCount === 0) return 0;
  const valid = space.filled(length, 0);
  if (validity) space.heap.kernels.unpackBits(space.copyIn(validity), 0, length, valid);
  return valid;
}

export function vectorOfColumn(type: DataType, column: Column, space: Workspace): Vector {
  const { length, offsets } = column;
  if (type.kind === "null") return space.constant(Layout.Byte, null, length);
  const valid = validityOf(column, space);
  if (!isNested(type)) return vectorOfValues(type, copyInColumn(type, column, space), valid, space);
  const children = type.children.map((child, at) => vectorOfColumn(child.type, column.children![at]!, space));
  if (type.kind === "struct") return pack(children, length, space, valid);
  const items = type.kind === "map" ? pack(children, children[0]!.count, space) : children[0]!;
  const starts = space.copyIn(new Uint8Array(offsets!.buffer, offsets!.byteOffset, offsets!.byteLength));
  return listsOf(items, starts, length, space, valid);
}

/** A field within structs, which is null where any of them is. */
export function vectorWithin(
  key: { type: DataType; column: Column; parents: readonly Column[] },
  space: Workspace,
): Vector {
  const vector = vectorOfColumn(key.type, key.column, space);
  const valid = key.parents.reduce(
    (inner, parent) => space.bothValid(inner, validityOf(parent, space), vector.count),
    vector.valid,
  );
  return { ...vector, valid };
}

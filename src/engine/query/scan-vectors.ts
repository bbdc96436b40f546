// From a file's decoded leaves to vectors, without leaving the heap. A dictionary stays one, and a decimal that is stored
// as a long stays a long.
import type { PrimitiveType } from "../../base/data-type.ts";
import { remember } from "../../base/remember.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import { convertValues, type Values } from "../../columns/values.ts";
import { vectorOfValues, vectorWithin } from "../../columns/vectors/from-column.ts";
import { layoutOf, type Vector, WIDTHS } from "../../columns/vectors/vector.ts";
import type { Workspace } from "../../columns/vectors/workspace.ts";
import type { Dictionary } from "../../files/reader/leaf-batch.ts";
import { PhysicalType } from "../../files/reader/physical-type.ts";
import { assemble } from "../scan/assemble.ts";
import type { Binding, LeafBinding } from "../scan/bind-fields.ts";
import { keyColumnOf } from "../scan/key-columns.ts";
import type { LeafSet } from "../scan/leaf-set.ts";

/** `null` for one that only `assemble` may judge. */
const dictionaries = new WeakMap<Dictionary, Vector | null>();

function staysAsStored({ field: { type }, node, cast }: LeafBinding): boolean {
  const isInteger = node.physical === PhysicalType.INT32 || node.physical === PhysicalType.INT64;
  return (
    type.kind === "decimal" &&
    layoutOf(type) === Layout.Long &&
    isInteger &&
    node.type.kind === "decimal" &&
    cast.steps.length === 0
  );
}

/** `undefined` if text is not UTF-8. */
function vectorOf({ field }: LeafBinding, values: Values, space: Workspace): Vector | undefined {
  const type = field.type as PrimitiveType;
  if (type.kind === "string" && !space.heap.kernels.isUtf8(values.data, values.offsets, values.count)) return undefined;
  return vectorOfValues(type, values, 0, space);
}

function entriesOf(binding: LeafBinding, dictionary: Dictionary, leaves: LeafSet, space: Workspace): Vector | null {
  const vector = vectorOf(
    binding,
    staysAsStored(binding) ? dictionary.values : leaves.convertDictionary(binding, dictionary),
    space,
  );
  if (!vector) return null;
  const { count, layout } = vector;
  const size = count * WIDTHS[layout];
  const [data, valid] = [leaves.arena.take(size), leaves.arena.take(count + 1)];
  const { bytes } = space.heap;
  bytes.copyWithin(data, vector.data, vector.data + size).fill(1, valid, valid + count);
  bytes[valid + count] = 0;
  return { ...vector, data, valid };
}

function leafVector(
  binding: LeafBinding,
  rows: number,
  isRequired: boolean,
  leaves: LeafSet,
  space: Workspace,
): Vector | undefined {
  const [batch, { heap }] = [leaves.batchOf(binding), space];
  const { dictionary } = batch;
  const bits = batch.allDefined ? 0 : batch.markDefined(batch.maxDefinition, space);
  const hasNulls = bits !== 0 && heap.kernels.countBits(bits, rows) < rows;
  if (batch.count !== rows || (hasNulls && isRequired)) return undefined;
  const source = dictionary
    ? remember(dictionaries, dictionary, () => entriesOf(binding, dictionary, leaves, space))
    : vectorOf(binding, convertValues(batch.values.values, staysAsStored(binding) ? [] : binding.steps, space), space);
  if (!source || (!dictionary && !hasNulls)) return source ?? undefined;
  let [at, valid] = [dictionary ? batch.indexes.data.address : 0, 0];
  if (hasNulls) {
    // Nulls are gathered from one more value, a zero in the slack behind the last.
    const [end, spread] = [source.data + source.count * WIDTHS[source.layout], space.take(rows * 4)];
    valid = space.take(rows);
    heap.bytes.fill(0, end, end + WIDTHS[source.layout]);
    heap.kernels.spreadIndexes(bits, rows, at, source.count, spread);
    heap.kernels.unpackBits(bits, 0, rows, valid);
    at = spread;
  }
  const entries = hasNulls ? { ...source, count: source.count + 1 } : { ...source, valid: 0 };
  const data = space.pick(source.data, WIDTHS[source.layout], { at, count: rows });
  return { layout: source.layout, count: rows, data, valid, dictionary: dictionary && { entries, indexes: at } };
}

/** The field with this key, in a loaded tree that leads to it alone. It is good until the next batch is read. */
export function vectorOfBinding(root: Binding, key: number, rows: number, leaves: LeafSet, space: Workspace): Vector {
  let [binding, hasRequired] = [root, !root.field.nullable];
  while (binding.kind === "group" && binding.field.key !== key) {
    binding = binding.children[0]!;
    hasRequired ||= !binding.field.nullable;
  }
  const direct =
    binding.kind === "leaf" && binding.field.key === key
      ? leafVector(binding, rows, hasRequired, leaves, space)
      : undefined;
  return direct ?? vectorWithin(keyColumnOf(root.field, assemble(root, rows, leaves, space), key), space);
}

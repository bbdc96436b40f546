// From the levels and values of leaves to Arrow columns, each copied once into its batch's own memory.

import { corrupt, LakeError } from "../../base/lake-error.ts";
import { constantColumn } from "../../columns/build-column.ts";
import { byteSizeOf, type Column } from "../../columns/column.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import { ValueBuffer } from "../../columns/value-buffer.ts";
import { convertValues, dataSizeOf, type Values } from "../../columns/values.ts";
import { TOP_LEVELS } from "../../files/reader/file-node.ts";
import { gatherEntries, type LeafBatch } from "../../files/reader/leaf-batch.ts";
import type { BatchMemory } from "./batch-memory.ts";
import type { Binding, LeafBinding, SequenceBinding } from "./bind-fields.ts";
import type { LeafSet } from "./leaf-set.ts";
import { unshred } from "./unshred.ts";

/** A value for each of `length` slots, where those that `validity` leaves out are zero or empty. */
function spacedValues(
  binding: LeafBinding | SequenceBinding,
  length: number,
  validity: number,
  leaves: LeafSet,
  arena: Arena,
): Values {
  const { heap } = arena;
  const batch = leaves.batchOf(binding);
  const { dictionary } = batch;
  const coded = dictionary && binding.kind === "leaf";
  const steps = binding.kind === "leaf" ? binding.steps : [];
  const source = coded
    ? leaves.convertDictionary(binding, dictionary)
    : convertValues(batch.values.values, steps, arena);
  if (!coded && !validity) return source;
  if (!coded && !source.width) {
    const offsets = arena.take((length + 1) * 4);
    heap.kernels.spreadOffsets(validity, length, source.offsets, offsets);
    return { ...source, count: length, offsets };
  }

  let indexes = coded ? batch.indexes.data.address : 0;
  if (validity) {
    // Nulls are gathered from one more entry, an empty one behind the last.
    const end = source.data + dataSizeOf(source, arena);
    if (source.width) heap.bytes.fill(0, end, end + source.width);
    else heap.setUint32(source.offsets + (source.count + 1) * 4, end - source.data);
    const spread = arena.take(length * 4);
    heap.kernels.spreadIndexes(validity, length, indexes, source.count, spread);
    indexes = spread;
  }
  const spaced = new ValueBuffer(arena, source.width);
  const lengths = { longest: dictionary?.longest ?? 0, areEven: !validity && Boolean(dictionary?.areEven) };
  gatherEntries(source, lengths, indexes, length, spaced, leaves.budget);
  return spaced.values;
}

function copyValues(
  binding: LeafBinding | SequenceBinding,
  values: Values,
  output: BatchMemory,
  arena: Arena,
): Pick<Column, "offsets" | "values"> {
  const { heap } = arena;
  const { data, offsets, count } = values;
  const { type, name } = binding.field;
  if (type.kind === "boolean") {
    const bits = arena.takeBits(count);
    heap.kernels.markLevels(data, count, 1, 1, bits);
    return { values: output.bytes(bits, Math.ceil(count / 8)) };
  }
  if (type.kind === "string" && !heap.kernels.isUtf8(data, offsets, count)) {
    throw corrupt(`column ${name} holds a string that is not valid UTF-8`);
  }
  return {
    values: output.bytes(data, dataSizeOf(values, arena)),
    offsets: offsets ? output.offsets(offsets, count) : undefined,
  };
}

/** Which of a node's slots are not null, or 0 if all are. */
function markValid(
  batch: LeafBatch,
  slots: number,
  length: number,
  definition: number,
  arena: Arena,
): { bits: number; nulls: number } {
  if (batch.allDefined || definition === 0) return { bits: 0, nulls: 0 };
  const bits = batch.markPresent(slots, definition, arena);
  const nulls = length - arena.heap.kernels.countBits(bits, length);
  return { bits: nulls ? bits : 0, nulls };
}

/** The column of a loaded binding. Its parent has `length` slots, and is not null from `parentDefinition` on. */
export function assemble(
  binding: Binding,
  length: number,
  leaves: LeafSet,
  arena: Arena,
  parentDefinition = 0,
): Column {
  const { field } = binding;
  if (binding.kind === "constant") {
    leaves.budget.charge(byteSizeOf([constantColumn(field.type, binding.value, 8)]) * Math.floor(length / 8));
    return constantColumn(field.type, binding.value, length);
  }
  return arena.scoped(() => {
    const { kernels } = arena.heap;
    const batch = leaves.batchOf(binding);
    const levels = binding.kind === "sequence" ? TOP_LEVELS : binding.node.levels;
    const slots = batch.markSlots(levels, arena);
    if ((slots ? kernels.countBits(slots, batch.count) : batch.count) !== length) {
      throw corrupt(`the levels of column ${field.name} disagree with those of the columns beside it`);
    }
    const { bits, nulls } = markValid(batch, slots, length, levels.definition, arena);
    if (!field.nullable && nulls > 0 && nulls > markValid(batch, slots, length, parentDefinition, arena).nulls) {
      throw new LakeError("schema-mismatch", `column ${field.name} is required, but the file has nulls in it`);
    }
    // A required field has no validity, even under a null struct.
    const nullCount = field.nullable ? nulls : 0;
    const base = {
      length,
      nullCount,
      validity: nullCount ? leaves.output.bytes(bits, Math.ceil(length / 8)) : undefined,
    };
    if (binding.kind !== "group")
      return {
        ...base,
        ...copyValues(binding, spacedValues(binding, length, bits, leaves, arena), leaves.output, arena),
      };
    if (field.type.kind === "struct") {
      const children = binding.children.map((child) => assemble(child, length, leaves, arena, levels.definition));
      return binding.shredded ? unshred(field, { ...base, children }, leaves.budget) : { ...base, children };
    }

    const inner = { slot: levels.definition + 1, repetition: levels.repetition + 1, definition: levels.definition + 1 };
    const offsets = arena.take((length + 1) * 4);
    const [outer, elements] = [slots, batch.markSlots(inner, arena)].map(
      (marked) => marked || batch.markDefined(0, arena),
    );
    const items = kernels.rankBits(outer!, elements!, batch.count, offsets);
    return {
      ...base,
      offsets: leaves.output.offsets(offsets, length),
      children: binding.children.map((child) => assemble(child, items, leaves, arena, inner.definition)),
    };
  });
}

// Puts shredded variants together again, as Parquet's VariantShredding.md lays down.

import { compareBytes, decodeUtf8, encodeUtf8 } from "../../base/bytes.ts";
import { isNested, type PrimitiveType, typeName, widthOf } from "../../base/data-type.ts";
import { childrenOf, type Field } from "../../base/field.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";
import type { BatchBudget } from "../../columns/batch-budget.ts";
import { type Column, isValid } from "../../columns/column.ts";
import {
  BasicType,
  Container,
  decimalClass,
  PRIMITIVE_TYPES,
  PrimitiveId,
  readKeys,
} from "../../files/codecs/variant-format.ts";
import { type Member, VariantWriter } from "../../files/codecs/variant-writer.ts";

/** Writes the value in a slot, and tells whether there was one. */
type Emit = (slot: number) => boolean;

interface Part {
  readonly field: Field;
  readonly column: Column;
}

function partsOf({ field, column }: Part): Part[] {
  return childrenOf(field).map((child, at) => ({ field: child, column: column.children![at]! }));
}

function partOf(group: Part, name: string): Part | undefined {
  return partsOf(group).find(({ field }) => field.name === name);
}

function bytesAt({ offsets, values }: Column, slot: number): Uint8Array {
  return values!.subarray(offsets![slot], offsets![slot + 1]);
}

function primitiveIdOf(type: PrimitiveType): number {
  if (type.kind === "decimal" && widthOf(type) === 16 && type.scale >= 0)
    return PrimitiveId.Decimal4 + decimalClass(type.precision);
  const at = PRIMITIVE_TYPES.findIndex((known) => typeName(known) === typeName(type));
  if (at < 0) throw unsupported(`a variant is shredded as ${typeName(type)}, which is no type of a variant`);
  return PrimitiveId.Int8 + at;
}

class Unshredder {
  readonly writer = new VariantWriter();
  #metadata: Uint8Array | undefined;
  #keys: Uint8Array[] = [];
  #ids = new Map<string, number>();

  /** Sets the dictionary of the row that is written next. Rows mostly share theirs. */
  useMetadata(metadata: Uint8Array): void {
    if (this.#metadata && compareBytes(metadata, this.#metadata) === 0) return;
    this.#metadata = metadata;
    this.#keys = readKeys(metadata);
    this.#ids = new Map(this.#keys.map((key, id) => [decodeUtf8(key), id]));
  }

  /** For a place that must have a value, where a missing one is null. */
  present(group: Part): (slot: number) => void {
    const emit = this.#pair(group);
    return (slot) => emit(slot) || this.writer.primitive(PrimitiveId.Null);
  }

  /** A group of `value` and `typed_value`, either of which may be left out. */
  #pair(group: Part): Emit {
    const [value, typed] = [partOf(group, "value"), partOf(group, "typed_value")];
    if ((!value && !typed) || (value && value.field.type.kind !== "binary"))
      throw corrupt(`${group.field.name} is not laid out as part of a variant`);
    const rest = value?.column;
    const emitTyped = typed && this.#typed(typed, rest);
    const isObject = typed?.field.type.kind === "struct";
    return (slot) => {
      if (!isValid(group.column, slot)) return false;
      const hasRest = rest !== undefined && isValid(rest, slot);
      if (typed && isValid(typed.column, slot)) {
        if (hasRest && !isObject) throw corrupt("a shredded variant has both a value and a typed_value");
        emitTyped!(slot);
        return true;
      }
      if (hasRest) this.writer.copy(rest.values!, rest.offsets![slot], rest.offsets![slot + 1]);
      return hasRest;
    };
  }

  #typed(typed: Part, rest: Column | undefined): (slot: number) => void {
    const { type } = typed.field;
    if (!isNested(type)) return this.#primitive(type, typed.column);
    if (type.kind === "map") throw unsupported("a variant is shredded as a map, which is no type of a variant");
    if (type.kind === "struct") return this.#object(partsOf(typed), rest);
    const { writer } = this;
    const offsets = typed.column.offsets!;
    const emit = this.present(partsOf(typed)[0]!);
    return (slot) => {
      const start = writer.size;
      const members: Member[] = [];
      for (let item = offsets[slot]!; item < offsets[slot + 1]!; item++) {
        members.push({ id: 0, at: writer.size });
        emit(item);
      }
      writer.container(BasicType.Array, start, members);
    };
  }

  #primitive(type: PrimitiveType, { values, offsets }: Column): (slot: number) => void {
    const { writer } = this;
    if (type.kind === "boolean")
      return (slot) =>
        writer.primitive(values![slot >>> 3]! & (1 << (slot & 7)) ? PrimitiveId.True : PrimitiveId.False);
    const id = primitiveIdOf(type);
    if (offsets) {
      return (slot) => {
        writer.sized(id, offsets[slot + 1]! - offsets[slot]!);
        writer.copy(values!, offsets[slot], offsets[slot + 1]);
      };
    }
    const width = widthOf(type);
    const size = type.kind === "decimal" ? 4 << decimalClass(type.precision) : width;
    return (slot) => {
      writer.primitive(id);
      if (type.kind === "decimal") writer.unsigned(type.scale, 1);
      writer.copy(values!, slot * width, slot * width + size);
    };
  }

  /** The shredded fields, and those that the object in `rest` holds. */
  #object(parts: readonly Part[], rest: Column | undefined): (slot: number) => void {
    const { writer } = this;
    const fields = parts
      .map((part) => ({ name: part.field.name, key: encodeUtf8(part.field.name), emit: this.#pair(part) }))
      .sort((left, right) => compareBytes(left.key, right.key));
    return (slot) => {
      const start = writer.size;
      const members: Member[] = [];
      for (const { name, emit } of fields) {
        const at = writer.size;
        if (!emit(slot)) continue;
        const id = this.#ids.get(name);
        if (id === undefined) throw corrupt(`a variant's metadata lacks the key of its shredded field ${name}`);
        members.push({ id, at });
      }
      if (rest && isValid(rest, slot)) this.#merge(members, bytesAt(rest, slot));
      writer.container(BasicType.Object, start, members);
    };
  }

  #merge(members: Member[], rest: Uint8Array): void {
    if ((rest[0]! & 3) !== BasicType.Object) throw corrupt("a variant has shredded fields, but is not an object");
    const keys = this.#keys;
    const object = new Container(rest, 0);
    const shift = this.writer.size - object.start;
    this.writer.copy(rest, object.start, object.end);
    for (let index = 0; index < object.count; index++) {
      if (object.member(index) >= object.end) throw corrupt("a variant is damaged: a member lies outside its object");
      members.push({ id: object.id(index, keys.length), at: object.member(index) + shift });
    }
    const order = (left: Member, right: Member): number => compareBytes(keys[left.id]!, keys[right.id]!);
    if (members.sort(order).some((member, at) => at > 0 && order(member, members[at - 1]!) === 0))
      throw corrupt("a variant has the same field both shredded and not");
  }
}

/** The variants in a column of the `stored` struct, all of whose fields are nullable. */
export function unshred(stored: Field, column: Column, budget: BatchBudget): Column {
  const group = { field: stored, column };
  const metadata = partOf(group, "metadata")!.column;
  const unshredder = new Unshredder();
  const { writer } = unshredder;
  const emit = unshredder.present(group);
  const { length } = column;
  const offsets = new Int32Array(length + 1);
  for (let slot = 0; slot < length; slot++) {
    if (isValid(metadata, slot)) {
      unshredder.useMetadata(bytesAt(metadata, slot));
      emit(slot);
    } else if (stored.nullable && isValid(column, slot))
      throw corrupt(`a variant in column ${stored.name} has no metadata`);
    offsets[slot + 1] = writer.size;
  }
  budget.charge(writer.size);
  const children = [
    { length, nullCount: 0, offsets: metadata.offsets, values: metadata.values },
    { length, nullCount: 0, offsets, values: writer.take() },
  ];
  return { ...column, children };
}

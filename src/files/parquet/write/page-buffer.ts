import { widthOf } from "../../../base/data-type.ts";
import { firstIndex } from "../../../base/first-index.ts";
import { LakeError } from "../../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../../base/limits.ts";
import type { Arena, Region } from "../../../columns/kernels/arena.ts";
import { ValueBuffer } from "../../../columns/value-buffer.ts";
import type { Leaf } from "./file-schema.ts";
import { type LeafPart, malformed, type PartNode } from "./leaf-part.ts";

/** The levels and non-null values of the page that is being filled. Only these rows are ever in the heap. */
export class PageBuffer {
  rows = 0;
  levels = 0;
  readonly definitions: Region;
  readonly repetitions: Region;
  /** As Arrow holds them, and a boolean as a byte. */
  readonly values: ValueBuffer;
  readonly #leaf: Leaf;
  readonly #arena: Arena;
  readonly #mostRows: number;
  readonly #mostBytes: number;
  readonly #scratch: ValueBuffer;
  #bytes = 0;

  constructor(leaf: Leaf, arena: Arena, mostRows: number, mostBytes: number) {
    this.#leaf = leaf;
    this.#arena = arena;
    this.#mostRows = mostRows;
    this.#mostBytes = mostBytes;
    this.definitions = arena.region();
    this.repetitions = arena.region();
    this.values = new ValueBuffer(arena, widthOf(leaf.type));
    this.#scratch = new ValueBuffer(arena, widthOf(leaf.type));
  }

  clear(): void {
    this.rows = this.levels = this.values.count = this.#bytes = 0;
  }

  /** Takes as many rows as fit from `first` on, and at least one into an empty page. Returns the row after them. */
  fill(part: LeafPart, first: number): number {
    const room = this.#mostBytes - this.#bytes;
    const least = first + Number(this.rows === 0);
    let end = Math.min(part.rows, first + this.#mostRows - this.rows);
    if (least < end && this.#sizeOf(part, first, end) > room)
      end = least + firstIndex(end - least, (at) => this.#sizeOf(part, first, least + at + 1) > room);
    if (end === first) return end;
    const size = this.#sizeOf(part, first, end);
    if (end === first + 1) checkLimit(`the size of one row of ${this.#leaf.steps.at(-1)!.name}`, size, LIMITS.rowBytes);
    this.#bytes += size;
    this.rows += end - first;
    this.#arena.scoped(() => this.#shred(part, first, end));
    return end;
  }

  /** The size of the rows in the plain encoding, counting nulls too, and a byte for each level in a list. */
  #sizeOf({ nodes }: LeafPart, first: number, end: number): number {
    const { steps, width } = this.#leaf;
    let size = 0;
    for (let depth = 0; depth < nodes.length; depth++) {
      const { offsets } = nodes[depth]!;
      if (!offsets) continue;
      size += (end - first) * (steps[depth]!.repeated ? 1 : 4);
      first = offsets[first]!;
      end = offsets[end]!;
      if (!(first >= 0 && first <= end && end <= offsets.at(-1)!)) throw malformed(steps[depth]!.name);
    }
    return size + (end - first) * (width || 1);
  }

  #shred({ nodes }: LeafPart, first: number, end: number): void {
    const arena = this.#arena;
    const { heap } = arena;
    const { kernels } = heap;
    const { steps, maxRepetition } = this.#leaf;
    let count = end - first;
    let definition = 0;
    let repetition = 0;
    // Without nulls or lists, each row is a value and needs no slot.
    let slots = 0;
    let repetitions = 0;
    if (maxRepetition > 0 || nodes.some((node) => node.validity)) {
      slots = arena.take(count * 4);
      repetitions = arena.take(count);
      kernels.startSlots(slots, count);
      heap.bytes.fill(0, repetitions, repetitions + count);
    }

    for (const [depth, { name, optional, repeated }] of steps.entries()) {
      const { validity, offsets } = nodes[depth]!;
      const bits = validity && arena.copyIn(validity.subarray(first >>> 3, Math.ceil(end / 8)));
      if (bits && kernels.maskSlots(slots, count, bits, first & 7, definition) > 0 && !optional) {
        throw new LakeError("invalid-input", `column ${name} is required, but holds a null`);
      }
      definition += Number(optional);
      if (!repeated) continue;
      const starts = arena.take((end - first + 1) * 4);
      this.#copyOffsets(offsets!.subarray(first, end + 1), starts, 0, name);
      first = offsets![first]!;
      end = offsets![end]!;
      const [toSlots, toRepetitions] = [arena.take((count + end - first) * 4), arena.take(count + end - first)];
      count = kernels.expandSlots(
        slots,
        repetitions,
        count,
        starts,
        definition++,
        ++repetition,
        toSlots,
        toRepetitions,
      );
      [slots, repetitions] = [toSlots, toRepetitions];
    }

    const { levels } = this;
    this.levels += count;
    if (maxRepetition > 0) {
      const to = this.repetitions.reserve(this.levels, levels) + levels;
      heap.bytes.copyWithin(to, repetitions, repetitions + count);
    }
    const definitions = this.definitions.reserve(this.levels, levels) + levels;
    if (!slots) heap.bytes.fill(definition, definitions, definitions + count);
    const present = slots ? kernels.finishSlots(slots, count, definition, definitions) : count;
    if (present === 0) return;
    const isDense = present === end - first;
    this.#scratch.count = 0;
    this.#append(nodes.at(-1)!, first, end, isDense ? this.values : this.#scratch);
    if (!isDense) this.values.gather(this.#scratch.values, slots, present, this.#scratch.size);
  }

  #append({ offsets, values }: PartNode, first: number, end: number, to: ValueBuffer): void {
    const { heap } = to;
    const count = end - first;
    if (this.#leaf.type.kind === "boolean") {
      const bits = this.#arena.copyIn(values!.subarray(first >>> 3, Math.ceil(end / 8)));
      heap.kernels.unpackBits(bits, first & 7, count, to.reserveData(count));
    } else {
      const data = offsets
        ? values!.subarray(offsets[first], offsets[end])
        : values!.subarray(first * to.width, end * to.width);
      const address = to.reserveData(data.length);
      heap.write(data, address);
      const { name } = this.#leaf.steps.at(-1)!;
      if (offsets) this.#copyOffsets(offsets.subarray(first, end + 1), to.reserveOffsets(count), to.size, name);
    }
    to.count += count;
  }

  #copyOffsets(offsets: Int32Array, to: number, base: number, name: string): void {
    const { heap } = this.#arena;
    heap.write(new Uint8Array(offsets.buffer, offsets.byteOffset, offsets.byteLength), to);
    if (!heap.kernels.rebaseOffsets(to, offsets.length - 1, base)) throw malformed(name);
  }
}

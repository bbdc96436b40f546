// Rows between the stages of a query. A chunk is one buffer, so it moves between threads, or to a file, in one piece.
import { Layout } from "../kernels/layout.ts";
import { type Vector, WIDTHS } from "./vector.ts";
import type { Workspace } from "./workspace.ts";

export interface Chunk {
  readonly rows: number;
  /** So many rows of the buffer come before those that count. */
  readonly skipped: number;
  /** For each column, where its values start in the buffer, and where their validity does or else -1. Views count from the buffer's start. */
  readonly places: readonly number[];
  readonly buffer: ArrayBuffer;
}

const aligned = (size: number): number => Math.ceil(size / 8) * 8;

export function chunkOf(vectors: readonly Vector[], rows: number, space: Workspace): Chunk {
  const places: number[] = [];
  const parts: [from: number, size: number, to: number][] = [];
  let size = 0;
  const add = (from: number, length: number): number => {
    parts.push([from, length, size]);
    size += aligned(length);
    return size - aligned(length);
  };
  for (const vector of vectors) {
    let { data } = vector;
    if (vector.layout === Layout.View) {
      const length = space.bytesBehind(vector);
      const bytes = space.takeBytes(length);
      data = space.take(rows * 8);
      space.kernels.copyViews(vector.data, vector.valid, rows, bytes, add(bytes, length), data);
    }
    places.push(add(data, rows * WIDTHS[vector.layout]), vector.valid ? add(vector.valid, rows) : -1);
  }
  const bytes = new Uint8Array(size);
  for (const [from, length, to] of parts) bytes.set(space.heap.at(from, length), to);
  return { rows, skipped: 0, places, buffer: bytes.buffer };
}

export function vectorsOf(
  { rows, skipped, places, buffer }: Chunk,
  layouts: readonly Layout[],
  space: Workspace,
): Vector[] {
  const start = space.copyIn(new Uint8Array(buffer));
  return layouts.map((layout, at) => {
    const [data, valid] = [start + places[at * 2]! + skipped * WIDTHS[layout], places[at * 2 + 1]!];
    if (layout === Layout.View) space.kernels.moveViews(data, rows, start);
    return { layout, count: rows, data, valid: valid < 0 ? 0 : start + valid + skipped, dictionary: undefined };
  });
}

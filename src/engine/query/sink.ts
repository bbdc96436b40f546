// The end of a pipeline, where rows leave the heap: as chunks for the next stage, or as Arrow batches for the caller.
import { KIB, MIB } from "../../base/limits.ts";
import type { Steps } from "../../base/pause.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { chunkOf } from "../../columns/vectors/chunk.ts";
import type { Frame } from "../../columns/vectors/frame.ts";
import { KeyShape } from "../../columns/vectors/key-table.ts";
import { columnOfVector } from "../../columns/vectors/to-column.ts";
import { Workspace } from "../../columns/vectors/workspace.ts";
import { evaluate } from "../evaluate/evaluate.ts";
import { vectorOfCells } from "../evaluate/operation.ts";
import { HeldRows, inSlices, layoutsOf } from "./frames.ts";
import type { Allowance, Operator, Output, Sink, Split } from "./pipeline.ts";

/** Each sample is an object on the calling thread, for its collector to mark. */
const ROWS_PER_SAMPLE = 1024;
/** Dealing out fewer bytes than this would make chunks that cost more to send than to read. */
const WORTH_SPLITTING = 32 * KIB;
const MOST_SPLIT_BYTES = 8 * MIB;

/** The address of each row's part. */
function partsOf(split: Split, frame: Frame): number {
  const { rows, space } = frame;
  if (split.by === "hash") {
    const { hashes } = new KeyShape(layoutsOf(split.keys), true).pack(
      split.keys.map((key) => evaluate(key, frame)),
      rows,
      space,
      split.seed,
    );
    space.kernels.hashesToParts(hashes, rows, split.parts);
    return hashes;
  }
  const bounds = vectorOfCells(split.key.type, split.bounds, space);
  const [below, upTo] = [false, true].map((orEqual) => {
    const found = space.take(rows * 4);
    space.kernels.searchViews(bounds.data, bounds.count, frame.column(split.key.id).data, rows, orEqual, found);
    return found;
  }) as [number, number];
  const [parts, others] = [space.integers(below, rows), space.integers(upTo, rows)];
  for (let row = 0; row < rows; row++) parts[row]! += others[row]!;
  return below;
}

function* deal(split: Split, frame: Frame, give: (rows: Frame, part: number) => void): Steps<void> {
  const { rows, space } = frame;
  const count = split.by === "hash" ? split.parts : split.bounds.length * 2 + 1;
  const [parts, starts, placed] = [partsOf(split, frame), space.filled((count + 1) * 4, 0), space.take(rows * 4)];
  space.kernels.countNumbers(parts, rows, starts + 4);
  space.kernels.countsToStarts(starts + 4, count);
  space.kernels.placeRows(parts, 0, rows, starts + 4, placed);
  yield* inSlices(
    count,
    space.heap,
    (part, _, own) => {
      const [start, end] = [space.heap.uint32(starts + part * 4), space.heap.uint32(starts + part * 4 + 4)];
      if (end > start) give(frame.select({ at: placed + start * 4, count: end - start }, own), part);
    },
    1,
  );
}

export function sinking(sink: Sink, heap: Heap, allowance: Allowance, emit: (output: Output) => void): Operator {
  const { columns } = sink;
  const split = sink.kind === "chunks" ? sink.split : undefined;
  const mostBytes = split ? Math.min(allowance.step, MOST_SPLIT_BYTES) : allowance.chunk;
  const mostRows = sink.kind === "batches" ? sink.batchRows : (sink.limit ?? Infinity);
  let held = new HeldRows(columns, heap);

  const give = (frame: Frame, part: number): undefined => {
    const { rows, space } = frame;
    const vectors = columns.map(({ id }) => frame.column(id));
    if (sink.kind === "batches")
      return void emit({
        batch: { rows, columns: vectors.map((vector, at) => columnOfVector(columns[at]!.type, vector, space)) },
      });
    const keys = sink.sampled && frame.column(sink.sampled.id);
    const count = Math.ceil(rows / ROWS_PER_SAMPLE);
    const samples =
      keys &&
      Array.from(
        { length: count },
        (_, at) => space.valueAt(keys, Math.floor(((at + 0.5) * rows) / count)) as Uint8Array,
      );
    emit({ chunk: chunkOf(vectors, rows, space), part, samples });
  };

  function* flush(): Steps<void> {
    const [full, space] = [held, new Workspace(heap)];
    held = new HeldRows(columns, heap);
    const frame = full.frame(space);
    const staysWhole = split?.by === "hash" && !split.exact && full.bytes < Math.min(WORTH_SPLITTING, mostBytes);
    if (split && !staysWhole) yield* deal(split, frame, give);
    else
      yield* inSlices(
        frame.rows,
        heap,
        (start, end, own) => give(frame.slice(start, end, own), split ? -1 : 0),
        sink.kind === "batches" ? sink.batchRows : frame.rows,
      );
    space.release();
    full.close();
  }

  /** A few rows of a join can stand for very many bytes. */
  function* push(frame: Frame): Steps<void> {
    const { rows, space } = frame;
    const bytes = columns.reduce(
      (size, { id }) => size + space.bytesBehind(frame.column(id)),
      rows * columns.length * 8,
    );
    if (rows > 1 && bytes > mostBytes * 2)
      return yield* inSlices(rows, heap, (start, end, own) => push(frame.slice(start, end, own)), Math.ceil(rows / 2));
    held.add(frame);
    if (held.bytes >= mostBytes || held.rows >= mostRows) yield* flush();
  }

  return {
    push,
    *end() {
      if (held.rows > 0) yield* flush();
      held.close();
    },
  };
}

// Where partitions, peers and frames begin and end among sorted rows.
import type { Frame } from "../../columns/vectors/frame.ts";
import { sliceOf, type Vector } from "../../columns/vectors/vector.ts";
import type { Workspace } from "../../columns/vectors/workspace.ts";
import { GREATER, LESS } from "../../expr/filter.ts";
import { compareVectors } from "../evaluate/logic.ts";
import type { FrameEdge, WindowFrame, Windowing } from "./pipeline.ts";

/** Runs of equal values: where each starts, with the end behind the last, and the run of each row. */
export interface Runs {
  readonly starts: Int32Array;
  readonly of: Int32Array;
}

export interface Spans {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
}

function runsOf(keys: Vector, space: Workspace): Runs {
  const { count } = keys;
  return space.scoped(() => {
    const changes = space.where(compareVectors(LESS | GREATER, sliceOf(keys, 1, count), keys, space), count - 1);
    const [starts, of] = [new Int32Array(changes.count + 2), new Int32Array(count)];
    const before = space.integers(changes.at, changes.count);
    for (let run = 0; run < changes.count; run++) starts[run + 1] = before[run]! + 1;
    starts[changes.count + 1] = count;
    for (let row = 0, run = 0; row < count; row++) of[row] = row === starts[run + 1] ? ++run : run;
    return { starts, of };
  });
}

export class SortedRows {
  readonly frame: Frame;
  readonly partitions: Runs;
  readonly peers: Runs;
  readonly #order: Vector;

  constructor(frame: Frame, { partition, order }: Windowing) {
    this.frame = frame;
    this.#order = frame.column(order.id);
    this.partitions = runsOf(frame.column(partition.id), frame.space);
    this.peers = runsOf(this.#order, frame.space);
  }

  /** `past` is 1 for the edge behind a frame's last row, and 0 for the one before its first. */
  #edges(edge: FrameEdge, past: number): Int32Array {
    const [{ rows, space }, { partitions, peers }] = [this.frame, this];
    let edges = new Int32Array(rows);
    if (edge.by === "key") {
      const needles = this.frame.column(edge.key.id);
      edges = space.scoped(() => {
        const found = space.take(rows * 4);
        space.kernels.searchViews(this.#order.data, rows, needles.data, rows, past === 1, found);
        return space.integers(found, rows).slice();
      });
    }
    const [lastPeer, distance] = [peers.starts.length - 1, "distance" in edge ? edge.distance + past : 0];
    for (let row = 0; row < rows; row++) {
      const [first, end] = [partitions.starts[partitions.of[row]!]!, partitions.starts[partitions.of[row]! + 1]!];
      let place = edges[row]!;
      if (edge.by === "partition") place = past ? end : first;
      else if (edge.by === "rows") place = row + distance;
      else if (edge.by === "groups") place = peers.starts[Math.max(0, Math.min(lastPeer, peers.of[row]! + distance))]!;
      edges[row] = Math.max(first, Math.min(end, place));
    }
    return edges;
  }

  /** A frame whose end is not after its start is empty. */
  spans([start, end]: WindowFrame): Spans {
    return { starts: this.#edges(start, 0), ends: this.#edges(end, 1) };
  }
}

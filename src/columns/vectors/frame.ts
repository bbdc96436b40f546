import { remember } from "../../base/remember.ts";
import { sliceOf, type Vector } from "./vector.ts";
import type { Indexes, Workspace } from "./workspace.ts";

/** So many rows of a few columns stay in the processor's cache from one step of a query to the next. */
export const FRAME_ROWS = 16384;

/** Some rows, whose columns are known by number. A column is fetched when it is first asked for, so one that no step reads costs nothing. */
export class Frame {
  readonly rows: number;
  /** What is derived from the frame lives here, and as long as it does. */
  readonly space: Workspace;
  /** Its columns by number, and what has been computed from them by expression. */
  readonly known = new Map<number | object, Vector>();
  readonly #fetch: (id: number) => Vector;

  constructor(rows: number, space: Workspace, fetch: (id: number) => Vector) {
    this.rows = rows;
    this.space = space;
    this.#fetch = fetch;
  }

  static of(rows: number, space: Workspace, ids: readonly number[], vectors: readonly Vector[]): Frame {
    const frame = new Frame(rows, space, (id) => {
      throw new Error(`a step of the query lacks column ${id}`);
    });
    for (const [at, id] of ids.entries()) frame.known.set(id, vectors[at]!);
    return frame;
  }

  column(id: number): Vector {
    return remember(this.known, id, () => this.#fetch(id));
  }

  /** The same rows with more columns. */
  with(ids: readonly number[], vectors: readonly Vector[], space = this.space): Frame {
    const frame = new Frame(this.rows, space, (id) => this.column(id));
    for (const [at, id] of ids.entries()) frame.known.set(id, vectors[at]!);
    return frame;
  }

  /** These rows of it, in this order. */
  select(rows: Indexes, space = this.space): Frame {
    return new Frame(rows.count, space, (id) => space.gather(this.column(id), rows));
  }

  /** The rows whose byte is set. */
  filter(bytes: number): Frame {
    const rows = this.space.where(bytes, this.rows);
    return rows.count === this.rows ? this : this.select(rows);
  }

  slice(start: number, end: number, space = this.space): Frame {
    return new Frame(end - start, space, (id) => sliceOf(this.column(id), start, end));
  }
}

import type { Batch, Column } from "./column.ts";

/** A batch as it crosses between threads. Cloning an object and its views for each column costs more than decoding it. */
export interface FlatBatch {
  readonly rows: number;
  /** A list of columns is its length and then each one: length, null count, three views, and its children's list. */
  readonly layout: Float64Array;
  readonly buffers: ArrayBuffer[];
}

/** In place of a view's buffer, which its start and length would follow, or of a list's length. */
const ABSENT = -1;

export function flatten({ rows, columns }: Batch): FlatBatch {
  const layout: number[] = [];
  const buffers = new Map<ArrayBuffer, number>();
  const addView = (view: Uint8Array | Int32Array | undefined): void => {
    if (!view) return void layout.push(ABSENT);
    const buffer = view.buffer as ArrayBuffer;
    if (!buffers.has(buffer)) buffers.set(buffer, buffers.size);
    layout.push(buffers.get(buffer)!, view.byteOffset, view.length);
  };
  const addList = (list: readonly Column[] | undefined): void => {
    layout.push(list?.length ?? ABSENT);
    for (const column of list ?? []) {
      layout.push(column.length, column.nullCount);
      addView(column.validity);
      addView(column.offsets);
      addView(column.values);
      addList(column.children);
    }
  };
  addList(columns);
  return { rows, layout: new Float64Array(layout), buffers: [...buffers.keys()] };
}

export function unflatten({ rows, layout, buffers }: FlatBatch): Batch {
  let at = 0;
  const next = (): number => layout[at++]!;
  const nextView = <T>(View: new (buffer: ArrayBuffer, start: number, length: number) => T): T | undefined => {
    const buffer = next();
    return buffer === ABSENT ? undefined : new View(buffers[buffer]!, next(), next());
  };
  const nextList = (): Column[] | undefined => {
    const count = next();
    if (count === ABSENT) return undefined;
    const list: Column[] = [];
    while (list.length < count) {
      list.push({
        length: next(),
        nullCount: next(),
        validity: nextView(Uint8Array),
        offsets: nextView(Int32Array),
        values: nextView(Uint8Array),
        children: nextList(),
      });
    }
    return list;
  };
  return { rows, columns: nextList()! };
}

// Rows in memory. A column is buffers in Arrow's layout and nothing more, so it crosses threads without being copied,
// and becomes an Arrow vector without being converted. No hot path makes a JavaScript value for a row.

/** Values in Arrow's layout, as plain data that can be sent between threads. The type is kept apart, in a field. */
export interface Column {
  readonly length: number;
  readonly nullCount: number;
  /** Absent when nothing is null. */
  readonly validity?: Uint8Array | undefined;
  /** `length + 1` of them, from 0, for strings, binary, lists and maps. */
  readonly offsets?: Int32Array | undefined;
  readonly values?: Uint8Array | undefined;
  /** One for each child of the type. */
  readonly children?: readonly Column[] | undefined;
}

export interface Batch {
  readonly rows: number;
  readonly columns: readonly Column[];
}

export function isValid(column: Column, index: number): boolean {
  if (!column.validity) return column.nullCount === 0;
  return (column.validity[index >>> 3]! & (1 << (index & 7))) !== 0;
}

/** Every buffer behind the columns, once. */
export function buffersOf(columns: readonly Column[]): ArrayBuffer[] {
  const found = new Set<ArrayBuffer>();
  const add = ({ validity, offsets, values, children }: Column): void => {
    for (const view of [validity, offsets, values]) if (view) found.add(view.buffer as ArrayBuffer);
    children?.forEach(add);
  };
  columns.forEach(add);
  return [...found];
}

export function byteSizeOf(columns: readonly Column[]): number {
  let size = 0;
  for (const { validity, offsets, values, children = [] } of columns) {
    for (const view of [validity, offsets, values]) size += view?.byteLength ?? 0;
    size += byteSizeOf(children);
  }
  return size;
}

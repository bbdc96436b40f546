import type { Row, Scan } from "../api/index.ts";
import type { Answers } from "./answers.ts";

const PAGE_ROWS = 200;
const CELL_CHARACTERS = 500;
const MOST_CURSORS = 4;

interface Cursor {
  readonly rows: AsyncIterator<Row>;
  offset: number;
}

function cellText(value: unknown): string | null {
  const text = value === null ? null : typeof value === "string" ? value : JSON.stringify(value);
  return text !== null && text.length > CELL_CHARACTERS ? `${text.slice(0, CELL_CHARACTERS)}…` : text;
}

/** Pages of scans. The last few scans are kept open, so that scrolling on reads nothing twice. */
export class RowPages {
  readonly #cursors = new Map<string, Cursor>();

  /** Scans with the same `key` give the same rows. */
  async read(key: string, scan: Scan, offset: number, signal: AbortSignal): Promise<Answers["rows"]> {
    // It is taken out while in use, so two requests never share one.
    const cursor = this.#cursors.get(`${offset} ${key}`) ?? {
      rows: scan.rows({ json: true })[Symbol.asyncIterator](),
      offset: 0,
    };
    this.#cursors.delete(`${offset} ${key}`);
    const { columns } = scan;
    const rows: (string | null)[][] = [];
    while (rows.length < PAGE_ROWS && !signal.aborted) {
      const next = await cursor.rows.next();
      if (next.done) return { columns, rows, isLast: true };
      if (cursor.offset++ >= offset) rows.push(columns.map(({ name }) => cellText(next.value[name])));
    }
    const place = `${cursor.offset} ${key}`;
    const evicted = this.#cursors.has(place)
      ? place
      : this.#cursors.size >= MOST_CURSORS
        ? [...this.#cursors.keys()][0]!
        : "";
    void this.#cursors.get(evicted)?.rows.return?.();
    this.#cursors.delete(evicted);
    this.#cursors.set(place, cursor);
    return { columns, rows, isLast: false };
  }

  close(): void {
    for (const { rows } of this.#cursors.values()) void rows.return?.();
    this.#cursors.clear();
  }
}

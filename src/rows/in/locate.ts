// Where a row of an input came from. Each function is made here, apart from any rows, so that holding it holds none.

/** Names a row of a batch, such as `line 12 of orders.csv` or `row 7`. */
export type Locate = (row: number) => string;

/** The rows that come before a batch, and what they are rows of, such as ` of orders.parquet`. */
export interface RowsBefore {
  readonly before: number;
  readonly of: string;
}

export function atLine(line: number, file: string): string {
  return `line ${line} of ${file}`;
}

export function rowLocator({ before, of }: RowsBefore): Locate {
  return (row) => `row ${before + row + 1}${of}`;
}

function lineLocator(first: number, offsets: Uint32Array | undefined, file: string): Locate {
  return (row) => atLine(first + (offsets?.[row] ?? row), file);
}

/** `lines` count from `first`. Mostly each row is one line, and they need not be kept. */
export function linesLocator(first: number, lines: Uint32Array, file: string): Locate {
  const areSteady =
    lines.at(-1)! - lines[0]! === lines.length - 1 && lines.every((line, row) => line === lines[0]! + row);
  return areSteady ? lineLocator(first + lines[0]!, undefined, file) : lineLocator(first, lines, file);
}

export function pickedLocator(locate: Locate, indexes: Uint32Array): Locate {
  return (row) => locate(indexes[row]!);
}

// How kernels describe the cells of CSV and JSON text. Compiled by both TypeScript and AssemblyScript.

/**
 * A cell is two words: the address of its text, without quotes, and its length with these flags. The second is 0 for a
 * null, and both are for a member that an object lacks.
 */
export enum Cell {
  Bytes = 8,
  Length = 0x0fffffff,
  Quoted = 0x10000000,
  /** It has doubled quotes, or backslashes. */
  Escaped = 0x20000000,
}

/** What a kernel made of a cell, in one byte. */
export enum CellState {
  Null = 0,
  Done = 1,
  /** Not in the usual spelling of its type. TypeScript reads it, or says what is wrong. */
  Odd = 2,
}

/** Why splitting stopped. */
export enum Stop {
  /** The table is full, or no whole record is left. */
  Done = 0,
  Syntax = 1,
  CellCount = 2,
  UnknownKey = 3,
  Unclosed = 4,
}

/** The offsets of the words through which a splitter is set up, and answers. */
export enum Split {
  At = 0,
  End = 4,
  /** Whether the file ends at `End`. */
  IsLast = 8,
  /** The line ends before `At`. */
  Line = 12,
  /** Column after column, `Stride` bytes apart. */
  Table = 16,
  Stride = 20,
  Columns = 24,
  Capacity = 28,
  /** The `Line` of each row. */
  Lines = 32,
  /** For JSON: `KeyCount` times the address of a key, its length and its column. */
  Keys = 36,
  KeyCount = 40,
  Stop = 44,
  /** The cells of a record that has too few or too many, or the address of an unknown key. */
  Found = 48,
  /** Where the record at fault ends. */
  RecordEnd = 52,
  /** How many rows had all their cells, and all of them empty; and the `Line` of the first. */
  EmptyRows = 56,
  FirstEmpty = 60,
  Bytes = 64,
}

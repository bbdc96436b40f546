import { LakeError } from "../../base/lake-error.ts";
import { isObject } from "../../base/shape.ts";
import type { Storage } from "../../storage/storage.ts";
import type { StorageProperties } from "../../storage/storage-config.ts";
import { optionName, showValue } from "./misfit.ts";

/** The kinds of file that rows can be loaded from. `jsonl` also covers a JSON array of objects. */
export type InputFormat = "parquet" | "arrow" | "csv" | "jsonl";

/** The path or URL of a file, a folder or a glob; the bytes of a file; or a stream of them. */
export type InputSource = string | URL | Uint8Array | AsyncIterable<Uint8Array>;

/** A row that was set aside. */
export interface RejectedRow {
  readonly file: string;
  /** From 1. In Parquet and Arrow it is the row's number. */
  readonly line: number;
  readonly reason: string;
  /** As the file has it, if it could not be read as a row of the table. */
  readonly text?: string | undefined;
}

/** How `readInput` reads a file, where the file itself does not make that clear. */
export interface InputOptions {
  /** By default, what each file's first bytes or its extension show. */
  format?: InputFormat | undefined;
  /** Between the cells of CSV. By default, whichever of comma, semicolon, tab and bar fits the first lines. */
  delimiter?: string | undefined;
  /** Of text, as `TextDecoder` names it. By default UTF-8, or UTF-16 if a byte-order mark says so. */
  encoding?: string | undefined;
  /** How to read a date such as 01/02/2026. */
  dateOrder?: "dmy" | "mdy" | undefined;
  /** The decimal mark of numbers in CSV. */
  decimal?: "." | "," | undefined;
  /** What stands for null in CSV, besides an empty cell. */
  nullText?: string | readonly string[] | undefined;
  /** The line of CSV that names the columns, from 1; or 0 if none does. */
  headerLine?: number | undefined;
  /** Whether a row of CSV whose cells are all empty is a row of nulls, or is left out. */
  emptyRows?: "null" | "skip" | undefined;
  /** Takes no columns from the folders named `name=value` in the files' paths. */
  ignoreFolders?: boolean | undefined;
  /** A column that gets the name of each row's file. */
  sourceColumn?: string | undefined;
  /** Is given each bad row, which is then left out and does not fail the write. It is called before the commit. */
  onReject?: ((row: RejectedRow) => void) | undefined;
  /** With `onReject`, the share of rows that may be bad, from 0 to 1. By default a tenth, or in a small input ten rows and at most half. */
  maxRejects?: number | undefined;
  /** Where the files are. By default, the store that each one's URL names, or the local file system. */
  storage?: Storage | undefined;
  /** Settings of such a store, as for `openTable`. */
  storageOptions?: StorageProperties | undefined;
  /** What messages call bytes or a stream. Its extension counts as a file's does. */
  name?: string | undefined;
}

const isString = (value: unknown): value is string => typeof value === "string";
const oneOf = (...choices: string[]): Rule => [
  `one of ${choices.map(showValue).join(", ")}`,
  (value) => choices.includes(value as string),
];

function isEncoding(value: unknown): boolean {
  try {
    return isString(value) && Boolean(new TextDecoder(value));
  } catch {
    return false;
  }
}

type Rule = [expected: string, accepts: (value: unknown) => boolean];

const RULES: Record<keyof InputOptions, Rule> = {
  format: oneOf("parquet", "arrow", "csv", "jsonl"),
  delimiter: [
    "one ASCII character other than a quote or a line end",
    (value) => isString(value) && /^(?!["\r\n])\p{ASCII}$/u.test(value),
  ],
  encoding: ["the name of an encoding, such as windows-1252", isEncoding],
  dateOrder: oneOf("dmy", "mdy"),
  decimal: oneOf(".", ","),
  nullText: ["a string or an array of them", (value) => [value].flat().every(isString)],
  headerLine: ["a whole number", (value) => Number.isSafeInteger(value) && (value as number) >= 0],
  emptyRows: oneOf("null", "skip"),
  ignoreFolders: ["true or false", (value) => typeof value === "boolean"],
  sourceColumn: ["a column's name", (value) => isString(value) && value !== ""],
  onReject: ["a function", (value) => typeof value === "function"],
  maxRejects: ["a share from 0 to 1", (value) => typeof value === "number" && value >= 0 && value <= 1],
  storage: ["an object", isObject],
  storageOptions: ["an object", isObject],
  name: ["a string", isString],
};

export function checkSource(source: unknown): void {
  const isKnown = isString(source) || source instanceof URL || source instanceof Uint8Array;
  if (isKnown || typeof (source as Partial<AsyncIterable<unknown>>)?.[Symbol.asyncIterator] === "function") return;
  throw new LakeError("invalid-argument", `an input is a path, a URL, bytes or a stream, not ${showValue(source)}`);
}

export function checkInputOptions(options: InputOptions): void {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(RULES, name)) {
      const known = Object.keys(RULES).join(", ");
      throw new LakeError("invalid-argument", `unknown option ${name}; the options are ${known}`);
    }
    const [expected, accepts] = RULES[name as keyof InputOptions];
    if (!accepts(value))
      throw new LakeError("invalid-argument", `${optionName(name)} must be ${expected}, not ${showValue(value)}`);
  }
}

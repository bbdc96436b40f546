import { toHex } from "../base/bytes.ts";
import { LakeError } from "../base/lake-error.ts";

/** Numbers and times stay text until the column's type is known. Bytes are in hexadecimal. */
export interface Literal {
  readonly type: "null" | "boolean" | "number" | "string" | "bytes" | "date" | "time" | "timestamp";
  readonly text: string;
  /** A string from a program, which may spell a number or bytes as `rows()` does. */
  readonly isPassed?: boolean | undefined;
  /** A timestamp that was written as TIMESTAMPTZ. */
  readonly isZoned?: boolean | undefined;
}

/** What may stand in a `sql` template. It is always a value, and never read as filter text. */
export type SqlValue = string | number | bigint | boolean | null | Date | Uint8Array | Sql | readonly SqlValue[];

/** Literals of one type with commas between them, which stand together so that a long list makes few objects. */
export interface LiteralRun extends Omit<Literal, "text"> {
  readonly texts: readonly string[];
}

/** Filter text, values that are never read as text, or a column's name. */
export type Piece = string | Literal | LiteralRun | { readonly name: string };

/** A filter made by `sql`. */
export class Sql {
  /** Never set. Without a member in the published type, any value would pass for a filter. */
  declare protected readonly isSql: true;
  /** @internal */
  readonly pieces: readonly Piece[];

  /** @internal */
  constructor(pieces: readonly Piece[]) {
    this.pieces = pieces;
  }
}

/** In a shorter list each value is a piece, so that an error can point at it. */
const LONG_LIST = 64;
const RUN_TYPES: Partial<Record<string, Literal["type"]>> = { string: "string", number: "number", bigint: "number" };

function listPieces(items: readonly SqlValue[]): Piece[] {
  const pieces: Piece[] = ["("];
  let run: (LiteralRun & { texts: string[] }) | undefined;
  for (const item of items) {
    const type = items.length < LONG_LIST ? undefined : RUN_TYPES[typeof item];
    if (type && type === run?.type) {
      run.texts.push(String(item));
      continue;
    }
    if (pieces.length > 1) pieces.push(",");
    run = type && { type, isPassed: type === "string", texts: [String(item)] };
    for (const piece of run ? [run] : piecesOf(item)) pieces.push(piece);
  }
  pieces.push(")");
  return pieces;
}

function piecesOf(value: SqlValue): readonly Piece[] {
  if (value instanceof Sql) return value.pieces;
  if (value === null) return [{ type: "null", text: "NULL" }];
  if (typeof value === "string") return [{ type: "string", text: value, isPassed: true }];
  if (typeof value === "boolean") return [{ type: "boolean", text: String(value) }];
  if (typeof value === "number" || typeof value === "bigint") return [{ type: "number", text: String(value) }];
  if (value instanceof Uint8Array) return [{ type: "bytes", text: toHex(value) }];
  if (value instanceof Date && !Number.isNaN(value.getTime()))
    return [{ type: "timestamp", text: value.toISOString() }];
  if (Array.isArray(value)) return listPieces(value);
  const kind = value instanceof Date ? "an invalid Date" : `a value of type ${typeof value}`;
  throw new LakeError("invalid-filter", `${kind} cannot be used in a filter`);
}

/**
 * A filter with values in it: sql`kind = ${kind} AND id IN ${ids}`. A value is never parsed as part of the filter,
 * whatever it holds. An array becomes a list in brackets, and another `sql` is inserted as it is.
 */
export function sql(text: TemplateStringsArray, ...values: readonly SqlValue[]): Sql {
  return new Sql(text.flatMap((part, at) => (at < values.length ? [part, ...piecesOf(values[at]!)] : [part])));
}

/** A column chosen at run time, with a name for each level of struct: sql`${sql.column(name)} > 3`. */
sql.column = (...path: readonly string[]): Sql => new Sql(path.flatMap((name, at) => [at > 0 ? "." : "", { name }]));

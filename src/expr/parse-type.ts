// The types of CAST: those of a schema, and PostgreSQL's and DuckDB's spellings besides.
import * as types from "../base/data-type.ts";
import { listOf } from "../base/field.ts";
import { LIMITS } from "../base/limits.ts";
import { readType } from "./parse-schema.ts";
import type { Tokens } from "./tokens.ts";

const SPELLINGS: readonly (readonly [string, types.DataType])[] = [
  ["DOUBLE PRECISION", types.DOUBLE],
  ["FLOAT8", types.DOUBLE],
  ["FLOAT4", types.FLOAT],
  ["INT2", types.SHORT],
  ["INT4", types.INT],
  ["INT8", types.LONG],
  ["HUGEINT", { kind: "decimal", precision: 38, scale: 0 }],
  ["TIMESTAMP WITH TIME ZONE", types.TIMESTAMPTZ],
  ["TIMESTAMP WITHOUT TIME ZONE", types.TIMESTAMP],
  ["DATETIME", types.TIMESTAMP],
  ["INTERVAL", types.INTERVAL],
  ["BLOB", types.BINARY],
  ["BYTEA", types.BINARY],
  ...["CHARACTER VARYING", "CHARACTER", "CHAR", "JSON", "JSONB"].map((name) => [name, types.STRING] as const),
];

function readElementType(tokens: Tokens): types.DataType {
  if (tokens.peek(1).text !== "(" && (tokens.accept("DECIMAL") || tokens.accept("NUMERIC")))
    return { kind: "decimal", precision: 18, scale: 3 };
  const type = SPELLINGS.find(([words]) => tokens.accept(words))?.[1] ?? readType(tokens);
  // As in DuckDB, a length is no limit.
  if (type.kind === "string" && tokens.peek(1).type === "number" && tokens.accept("(")) {
    tokens.take();
    tokens.expect(")");
  }
  return type;
}

export function readCastType(tokens: Tokens): types.DataType {
  let type = readElementType(tokens);
  for (let depth = 0; depth < LIMITS.nestingDepth && tokens.accept("[ ]"); depth++) type = listOf(type);
  return type;
}

// Schemas and partitioning as people write them: `id long not null, tags list<string>` and `day(ts), bucket(16, id)`.

import * as types from "../base/data-type.ts";
import { type Field, type FieldPath, field, isSingular, leafOf, pathName } from "../base/field.ts";
import { LIMITS } from "../base/limits.ts";
import { expectValue } from "./read-literal.ts";
import { resolveColumn } from "./resolve-column.ts";
import type { SortKey } from "./select-fields.ts";
import { readDirection } from "./select-fields.ts";
import { Tokens } from "./tokens.ts";

const nanoseconds = (utc: boolean): types.DataType => ({ kind: "timestamp", unit: "ns", utc });

/** Iceberg's names first, then those of SQL and Spark. */
const NAMED_TYPES: readonly (readonly [string, types.DataType])[] = [
  ["boolean bool", types.BOOLEAN],
  ["byte tinyint", types.BYTE],
  ["short smallint", types.SHORT],
  ["int integer", types.INT],
  ["long bigint", types.LONG],
  ["float real", types.FLOAT],
  ["double", types.DOUBLE],
  ["date", types.DATE],
  ["time", { kind: "time", unit: "us" }],
  ["timestamp timestamp_ntz", types.TIMESTAMP],
  ["timestamptz timestamp_ltz", types.TIMESTAMPTZ],
  ["timestamp_ns", nanoseconds(false)],
  ["timestamptz_ns", nanoseconds(true)],
  ["string text varchar", types.STRING],
  ["binary", types.BINARY],
  ["uuid", types.UUID],
  ["variant", types.VARIANT],
  ["unknown void", types.NULL],
];
const TYPE_LIST = `${NAMED_TYPES.map(([names]) => names.split(" ")[0]).join(", ")}, decimal(p, s), fixed(n), geometry, geography, list<…>, map<…, …> and struct<…>`;

function readNumber(tokens: Tokens, least: number, most: number): number {
  const { type, text } = tokens.peek();
  if (type === "number" && /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most)
    return Number(tokens.take().text);
  throw tokens.error(`expected a whole number from ${least} to ${most}`);
}

function within<T>(tokens: Tokens, brackets: string, read: () => T): T {
  tokens.expect(brackets[0]!);
  const inside = read();
  tokens.expect(brackets[1]!);
  return inside;
}

function readText(tokens: Tokens): string {
  if (tokens.peek().type !== "string") throw tokens.error("expected text in 'single quotes'");
  return tokens.take().text;
}

function readSpatial(tokens: Tokens, isGeography: boolean): types.DataType {
  const [crs = types.DEFAULT_CRS, edges = "spherical"] =
    tokens.peek().text === "(" ? within(tokens, "()", () => tokens.list(() => readText(tokens))) : [];
  return isGeography ? { kind: "geometry", crs, edges } : { kind: "geometry", crs };
}

export function readType(tokens: Tokens, depth = 0): types.DataType {
  if (depth >= LIMITS.nestingDepth) throw tokens.error(`types nest deeper than the limit of ${LIMITS.nestingDepth}`);
  const { kind, text, at } = tokens.take();
  const name = kind === "word" ? text.toLowerCase() : "";
  const part = (partName: string): Field => readDefinition(tokens, partName, depth + 1);
  switch (name) {
    case "decimal":
    case "numeric":
      return within(tokens, "()", () => {
        const precision = readNumber(tokens, 1, 38);
        return { kind: "decimal", precision, scale: tokens.accept(",") ? readNumber(tokens, 0, precision) : 0 };
      });
    case "fixed":
      return {
        kind: "fixed",
        bytes: within(tokens, tokens.peek().text === "[" ? "[]" : "()", () => readNumber(tokens, 1, 2 ** 24)),
      };
    case "geometry":
    case "geography":
      return readSpatial(tokens, name === "geography");
    case "list":
    case "array":
      return { kind: "list", children: [within(tokens, "<>", () => part("element"))] };
    case "map":
      return within(tokens, "<>", () => {
        const key = { ...part("key"), nullable: false };
        tokens.expect(",");
        return { kind: "map", children: [key, part("value")] };
      });
    case "struct":
      return { kind: "struct", children: within(tokens, "<>", () => readFields(tokens, depth + 1)) };
  }
  const named = NAMED_TYPES.find(([names]) => names.split(" ").includes(name));
  if (!named) throw tokens.error(`expected a type; there are ${TYPE_LIST}`, at);
  return named[1];
}

/** What follows a column's name: `TYPE [NOT NULL] [DEFAULT value] [COMMENT 'text']`. */
export function readDefinition(tokens: Tokens, name: string, depth = 0): Field {
  tokens.accept(":");
  let column = field(name, readType(tokens, depth));
  for (;;) {
    if (tokens.accept("NOT")) {
      tokens.expect("NULL");
      column = { ...column, nullable: false };
    } else if (tokens.accept("DEFAULT")) column = { ...column, writeDefault: expectValue(tokens, column) };
    else if (tokens.accept("COMMENT")) column = { ...column, doc: readText(tokens) };
    else return column;
  }
}

function readFields(tokens: Tokens, depth: number): Field[] {
  return tokens.list(() => {
    const [name, nested] = tokens.path();
    if (nested) throw tokens.error('put a name with a dot in "double quotes"', name!.at);
    return readDefinition(tokens, name!.text, depth);
  });
}

/** The fields have no keys or ids yet. */
export function parseSchemaText(text: string): Field[] {
  const tokens = new Tokens([text], "schema");
  const fields = readFields(tokens, 0);
  tokens.expectEnd('NOT NULL, DEFAULT, COMMENT or a comma; put a name with spaces in "double quotes"');
  return fields;
}

export interface PartitionTerm {
  readonly path: FieldPath;
  /** As Iceberg's metadata spells it, such as `identity` or `bucket[16]`. */
  readonly transform: string;
}

/** Empty text means no partitioning. */
export function parsePartitionText(text: string, fields: readonly Field[]): PartitionTerm[] {
  return readTerms(new Tokens([text], "partitioning"), fields, () => ({}));
}

/** Such as `country, day(ts) DESC NULLS FIRST`. */
export function parseSortText(text: string, fields: readonly Field[]): (PartitionTerm & Omit<SortKey, "path">)[] {
  return readTerms(new Tokens([text], "sort order"), fields, readDirection);
}

function readTerms<More>(
  tokens: Tokens,
  fields: readonly Field[],
  readMore: (tokens: Tokens) => More,
): (PartitionTerm & More)[] {
  const column = (): FieldPath => {
    const { at } = tokens.peek();
    const path = resolveColumn(tokens.path(), { fields, hidden: [] }, tokens);
    if (isSingular(path) && !types.isNested(leafOf(path).type)) return path;
    throw tokens.error(`${pathName(path)} is not a single value in each row`, at);
  };
  const term = (): PartitionTerm => {
    if (tokens.peek(1).text !== "(") return { path: column(), transform: "identity" };
    const { text: given, at } = tokens.take();
    const name = given.toLowerCase().replace(/s$/, "");
    if (["identity", "year", "month", "day", "hour"].includes(name))
      return { path: within(tokens, "()", column), transform: name };
    if (name !== "bucket" && name !== "truncate")
      throw tokens.error("expected a column, year, month, day, hour, bucket or truncate", at);
    return within(tokens, "()", () => {
      // Spark puts the number first, and Trino last.
      const first = tokens.peek().type === "number" ? undefined : column();
      if (first) tokens.expect(",");
      const transform = `${name}[${readNumber(tokens, 1, 2 ** 31 - 1)}]`;
      if (!first) tokens.expect(",");
      return { path: first ?? column(), transform };
    });
  };
  const terms = tokens.peek().kind === "end" ? [] : tokens.list(() => ({ ...term(), ...readMore(tokens) }));
  tokens.expectEnd("a comma");
  return terms;
}

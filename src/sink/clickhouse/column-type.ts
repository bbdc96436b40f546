// ClickHouse's type names: reading them, and choosing one for a new column.
import { meaningOf } from "../decode/logical-types.ts";
import { badRecord } from "../model/record.ts";
import type { Schema } from "../model/schema.ts";

export interface ColumnType {
  readonly text: string;
  readonly name: string;
  readonly args: readonly string[];
}

const QUOTED_OR_MARK = /'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`|[(),]/gs;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", b: "\b", f: "\f", 0: "\0" };
const ALIASES = new Map([
  ["Point", "Tuple(Float64, Float64)"],
  ["Ring", "Array(Point)"],
  ["LineString", "Array(Point)"],
  ["Polygon", "Array(Ring)"],
  ["MultiLineString", "Array(LineString)"],
  ["MultiPolygon", "Array(Polygon)"],
]);

export function unquote(text: string): string {
  return /^['`]/.test(text)
    ? text.slice(1, -1).replace(/\\(.)/gs, (_, letter: string) => ESCAPES[letter] ?? letter)
    : text;
}

function splitType(text: string): ColumnType {
  const args: string[] = [];
  let [depth, start] = [0, 0];
  for (const { 0: mark, index } of text.matchAll(QUOTED_OR_MARK)) {
    if (depth === 1 && (mark === "," || mark === ")")) args.push(text.slice(start, index).trim());
    if ((mark === "(" && depth === 0) || (mark === "," && depth === 1)) start = index + 1;
    depth += Number(mark === "(") - Number(mark === ")");
  }
  return { text, name: text.split("(")[0]!, args };
}

/** Sees through the types that are sent just as another is. */
export function parseType(text: string): ColumnType {
  const type = splitType(ALIASES.get(text) ?? text);
  if (type.name === "LowCardinality" || type.name === "SimpleAggregateFunction") return parseType(type.args.at(-1)!);
  return type.name === "Nested" ? parseType(`Array(Tuple(${type.args.join(", ")}))`) : type;
}

/** A tuple's member, as `name Type` or a type alone. */
export function parseMember(text: string): { name: string | undefined; type: ColumnType } {
  const [, name, type = text] = /^(`(?:[^`\\]|\\.)*`|\w+)\s+(.*)$/s.exec(text) ?? [];
  return { name: name && unquote(name), type: parseType(type) };
}

const SIMPLE: Partial<Record<Schema["type"], string>> = {
  int8: "Int8",
  int16: "Int16",
  int32: "Int32",
  int64: "Int64",
  float32: "Float32",
  float64: "Float64",
  boolean: "Bool",
  string: "String",
  bytes: "String",
  json: "String",
  date: "Date32",
  time: "Int64",
};
const PRECISIONS = { ms: 3, us: 6, ns: 9 };
/** ClickHouse refuses a Variant with two types of one of these kinds, since it could not tell their values apart. */
const ALIKE = [/^(Int|Float|Decimal)/, /^Date/, /^Array/, /^Map/];

function unionType(members: readonly string[]): string {
  const distinct = [...new Set(members)];
  if (distinct.length === 1) return distinct[0]!;
  const isAmbiguous = ALIKE.some((kind) => distinct.filter((member) => kind.test(member)).length > 1);
  return distinct.length === 0 || isAmbiguous ? "String" : `Variant(${distinct.join(", ")})`;
}

/** `undefined` where only nulls or empty arrays have been seen. `structs` says whether a struct may be JSON. */
export function bareTypeOf(given: Schema, field: string, structs: boolean): string | undefined {
  const schema = meaningOf(given);
  switch (schema.type) {
    case "decimal":
      return `Decimal(${schema.scale > 38 ? 76 : 38}, ${Math.min(Math.max(schema.scale, 0), 76)})`;
    case "timestamp":
      return `DateTime64(${PRECISIONS[schema.unit]})`;
    case "struct":
      if (structs) return "JSON";
      throw badRecord(
        `the new field ${field} holds a struct; set auto.evolve.struct.to.json=true to add it as JSON, or add its column by hand`,
      );
    case "array": {
      const element = nullableTypeOf(schema.element, field, structs);
      return element && `Array(${element})`;
    }
    case "map": {
      const [key, value] = [bareTypeOf(schema.key, field, structs), nullableTypeOf(schema.value, field, structs)];
      return value && `Map(${/^(Int|Date|Bool)/.test(key ?? "") ? key : "String"}, ${value})`;
    }
    case "union":
      return unionType(schema.branches.flatMap((branch) => bareTypeOf(branch.schema, field, structs) ?? []));
    default:
      return SIMPLE[schema.type];
  }
}

function nullableTypeOf(schema: Schema, field: string, structs: boolean): string | undefined {
  const type = bareTypeOf(schema, field, structs);
  return type && (/^(Array|Map|Variant)\(/.test(type) ? type : `Nullable(${type})`);
}

/** What follows a new column's name in an ALTER. */
export function newColumnOf(schema: Schema, field: string, structs: boolean): string | undefined {
  const type = nullableTypeOf(schema, field, structs);
  // ClickHouse cannot cast an empty literal to a Variant's array, and a `Nested` member's default is as long as the rest.
  if (!type || type.includes("Variant(") || (field.includes(".") && type.startsWith("Array("))) return type;
  return type + (type.startsWith("Array(") ? " DEFAULT []" : type.startsWith("Map(") ? " DEFAULT map()" : "");
}

/** Always the widest type of its kind, so that two tasks that widen at once cannot narrow each other's column. */
export function widestOf(type: string): string | undefined {
  const [, open = "", narrow, close = ""] = /^(Nullable\()?(U?Int(?:8|16|32)|Float32)(\))?$/.exec(type) ?? [];
  return narrow && open + (narrow === "Float32" ? "Float64" : "Int64") + close;
}

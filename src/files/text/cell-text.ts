// CSV and JSON a value at a time. It defines both formats, and serves the types that kernels do not print.

import { type DataType, isNested } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import type { Column } from "../../columns/column.ts";
import { itemsReader, orNull, type Reader } from "../../columns/read-value.ts";
import { textReader } from "./text-reader.ts";
import { variantTextReader } from "./variant-reader.ts";

const NEEDS_QUOTES = /^$|[",\r\n]/;
const FORMULA = /^[=+\-@\t\r]/;
const NOT_FINITE = /[NI]/;

function membersReader(fields: readonly Field[], columns: readonly Column[]): Reader<string> {
  const prefixes = fields.map((field, at) => `${at > 0 ? "," : ""}${JSON.stringify(field.name)}:`);
  const readers = fields.map((field, at) => jsonReader(field.type, columns[at]!));
  return (index) => {
    let text = "{";
    for (let at = 0; at < readers.length; at++) text += prefixes[at]! + readers[at]!(index);
    return `${text}}`;
  };
}

function presentJsonReader(type: DataType, column: Column): Reader<string> {
  if (isNested(type)) {
    if (type.variant) return variantTextReader(column);
    if (type.kind === "struct") return membersReader(type.children, column.children!);
    const [first, second] = type.children.map((child, at) => jsonReader(child.type, column.children![at]!));
    const asKey = (json: string): string => (json.startsWith('"') ? json : JSON.stringify(json));
    const items = itemsReader(column, second ? (at) => `${asKey(first!(at))}:${second(at)}` : first!);
    return second ? (index) => `{${items(index).join(",")}}` : (index) => `[${items(index).join(",")}]`;
  }
  const read = textReader(type, column);
  if (type.kind === "integer" || type.kind === "decimal" || type.kind === "boolean") return read;
  if (type.kind === "string") return (index) => JSON.stringify(read(index));
  return (index) => {
    const text = read(index);
    return type.kind === "float" && !NOT_FINITE.test(text) ? text : `"${text}"`;
  };
}

/** Numbers are written with all their digits. */
export function jsonReader(type: DataType, column: Column): Reader<string> {
  return orNull(column, presentJsonReader(type, column), "null");
}

function presentTextReader(type: DataType, column: Column): Reader<string> {
  return isNested(type) ? presentJsonReader(type, column) : textReader(type, column);
}

/** What a cell of CSV holds, without its quotes. */
export function plainReader(type: DataType, column: Column): Reader<string | null> {
  return orNull(column, presentTextReader(type, column), null);
}

/** The empty string is quoted, to tell it from null. */
export function csvCell(text: string, escapeFormulas: boolean): string {
  const safe = escapeFormulas && FORMULA.test(text) ? `'${text}` : text;
  return NEEDS_QUOTES.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function csvReader(type: DataType, column: Column, escapeFormulas: boolean): Reader<string> {
  const read = presentTextReader(type, column);
  const isText = isNested(type) || column.offsets !== undefined;
  return orNull(column, isText ? (index) => csvCell(read(index), escapeFormulas) : read, "");
}

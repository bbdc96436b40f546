// The TypeScript type of what `rows()` gives. It must follow object-reader.ts.
import { isNested, type PrimitiveType, typeName } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

function primitiveType(type: PrimitiveType): string {
  if (type.kind === "integer") return type.bytes < 8 ? "number" : "bigint";
  if (type.kind === "float") return "number";
  if (type.kind === "boolean" || type.kind === "null") return type.kind;
  return ["binary", "fixed", "geometry"].includes(type.kind) ? "Uint8Array" : "string";
}

function typeOf({ type, nullable }: Field, indent: string): string {
  const orNull = (text: string): string => (nullable && text !== "null" ? `${text} | null` : text);
  if (!isNested(type)) return orNull(primitiveType(type));
  if (type.variant) return "unknown";
  if (type.kind === "struct") return orNull(objectType(type.children, indent));
  return orNull(
    `${type.kind === "list" ? "Array" : "Map"}<${type.children.map((child) => typeOf(child, indent)).join(", ")}>`,
  );
}

/** Says what a string stands for, and what the table says of the column. No text can end the comment. */
function commentOf({ type, doc }: Field, indent: string): string {
  const isSpelled = !isNested(type) && type.kind !== "string" && primitiveType(type) === "string";
  const text = [isSpelled && typeName(type), doc].filter(Boolean).join(": ");
  return text && `${indent}/** ${text.replace(/\s+/g, " ").replaceAll("*/", "* /")} */\n`;
}

function objectType(fields: readonly Field[], outer: string): string {
  const indent = `${outer}  `;
  const members = fields.map((field) => {
    const key = IDENTIFIER.test(field.name) ? field.name : JSON.stringify(field.name);
    return `${commentOf(field, indent)}${indent}${key}: ${typeOf(field, indent)};\n`;
  });
  return `{\n${members.join("")}${outer}}`;
}

export function rowTypeOf(fields: readonly Field[]): string {
  return objectType(fields, "");
}

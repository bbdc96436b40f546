import type { Value } from "./scalar.ts";

export type TimeUnit = "ms" | "us" | "ns";

export type PrimitiveType =
  | { readonly kind: "null" | "boolean" | "date" | "string" | "binary" | "uuid" }
  | { readonly kind: "integer"; readonly bytes: 1 | 2 | 4 | 8; readonly signed: boolean }
  | { readonly kind: "float"; readonly bytes: 2 | 4 | 8 }
  | { readonly kind: "decimal"; readonly precision: number; readonly scale: number }
  | { readonly kind: "time"; readonly unit: TimeUnit }
  | { readonly kind: "timestamp"; readonly unit: TimeUnit; readonly utc: boolean }
  | { readonly kind: "fixed"; readonly bytes: number }
  /** Well-known binary. It is a geography if it has `edges`. */
  | { readonly kind: "geometry"; readonly crs: string; readonly edges?: string }
  /** In a schema but not readable: selecting it is refused, naming `name`. */
  | { readonly kind: "unreadable"; readonly name: string };

/** A list has one child, its element; a map has two, key and value. */
export interface NestedType {
  readonly kind: "struct" | "list" | "map";
  readonly children: readonly Field[];
  /** Marks the struct of two required binaries, `metadata` and `value`, that holds a variant. */
  readonly variant?: true | undefined;
  /** Marks the struct of months, days and microseconds that is an interval. Only expressions have them. */
  readonly interval?: true | undefined;
}

export type DataType = PrimitiveType | NestedType;

export interface Field {
  /** Unique in its schema at every depth. Filters, statistics and constants refer to a field by it. */
  readonly key: number;
  readonly name: string;
  readonly type: DataType;
  readonly nullable: boolean;
  /** Iceberg's field id, Delta's column mapping id, or a Parquet file's own. */
  readonly id?: number | undefined;
  /** The name in data files and statistics, where that is not `name`. */
  readonly physicalName?: string | undefined;
  /** What the field holds in a file that lacks it. */
  readonly initialDefault?: Value | undefined;
  /** What the field is given when an input lacks it. */
  readonly writeDefault?: Value | undefined;
  /** In a Parquet file outside any table: the unit, such as `seconds`, of a duration that is stored as a plain number. */
  readonly durationIn?: string | undefined;
  readonly doc?: string | undefined;
}

export const NULL: PrimitiveType = { kind: "null" };
export const BOOLEAN: PrimitiveType = { kind: "boolean" };
export const BYTE: PrimitiveType = { kind: "integer", bytes: 1, signed: true };
export const SHORT: PrimitiveType = { kind: "integer", bytes: 2, signed: true };
export const INT: PrimitiveType = { kind: "integer", bytes: 4, signed: true };
export const LONG: PrimitiveType = { kind: "integer", bytes: 8, signed: true };
export const FLOAT: PrimitiveType = { kind: "float", bytes: 4 };
export const DOUBLE: PrimitiveType = { kind: "float", bytes: 8 };
export const DATE: PrimitiveType = { kind: "date" };
export const TIMESTAMP: PrimitiveType = { kind: "timestamp", unit: "us", utc: false };
export const TIMESTAMPTZ: PrimitiveType = { kind: "timestamp", unit: "us", utc: true };
export const STRING: PrimitiveType = { kind: "string" };
export const BINARY: PrimitiveType = { kind: "binary" };
export const UUID: PrimitiveType = { kind: "uuid" };
/** Its children are no columns of the table: they have no ids, and nothing refers to them by name or key. */
export const VARIANT: NestedType = {
  kind: "struct",
  variant: true,
  children: ["metadata", "value"].map((name) => ({ key: -1, name, type: BINARY, nullable: false })),
};
export const INTERVAL: NestedType = {
  kind: "struct",
  interval: true,
  children: ["months", "days", "micros"].map((name) => ({ key: -1, name, type: LONG, nullable: true })),
};
export const DEFAULT_CRS = "OGC:CRS84";

export function isNested(type: DataType): type is NestedType {
  return type.kind === "struct" || type.kind === "list" || type.kind === "map";
}

export function isVariant(type: DataType): boolean {
  return type.kind === "struct" && type.variant === true;
}

export function isInterval(type: DataType): boolean {
  return type.kind === "struct" && type.interval === true;
}

/** Reads `decimal(p, s)` as both table formats spell it. */
export function parseDecimalType(text: string): PrimitiveType | undefined {
  const match = /^decimal\(\s*(\d+)\s*,\s*(-?\d+)\s*\)$/i.exec(text);
  const [precision, scale] = [Number(match?.[1]), Number(match?.[2])];
  return precision >= 1 && precision <= 38 && Math.abs(scale) <= 38 ? { kind: "decimal", precision, scale } : undefined;
}

/** Bytes that one value takes, or 0 if that varies. A boolean takes one until its column is packed into bits. */
export function widthOf(type: PrimitiveType): number {
  switch (type.kind) {
    case "integer":
    case "float":
    case "fixed":
      return type.bytes;
    case "boolean":
      return 1;
    case "date":
      return 4;
    case "time":
      return type.unit === "ms" ? 4 : 8;
    case "timestamp":
      return 8;
    case "decimal":
      return type.precision > 38 ? 32 : 16;
    case "uuid":
      return 16;
    default:
      return 0;
  }
}

/** How values of a type are held and ordered: as a bigint, as a number, or as bytes. */
export function familyOf(type: PrimitiveType): "integer" | "float" | "bytes" {
  switch (type.kind) {
    case "boolean":
    case "integer":
    case "decimal":
    case "date":
    case "time":
    case "timestamp":
      return "integer";
    case "float":
      return "float";
    default:
      return "bytes";
  }
}

/** For a listing in which a nested type's children have lines of their own. */
export function outerTypeName(type: DataType): string {
  return isNested(type) && !type.variant ? type.kind : typeName(type);
}

export function isSigned(type: PrimitiveType): boolean {
  return type.kind !== "integer" || type.signed;
}

const INTEGER_NAMES = { 1: "byte", 2: "short", 4: "int", 8: "long" } as const;
const FLOAT_NAMES = { 2: "float16", 4: "float", 8: "double" } as const;

export function typeName(type: DataType): string {
  switch (type.kind) {
    case "null":
      return "unknown";
    case "integer":
      return `${type.signed ? "" : "unsigned "}${INTEGER_NAMES[type.bytes]}`;
    case "float":
      return FLOAT_NAMES[type.bytes];
    case "decimal":
      return `decimal(${type.precision}, ${type.scale})`;
    case "time":
    case "timestamp":
      return `${type.kind}${"utc" in type && type.utc ? "tz" : ""}${type.unit === "us" ? "" : `_${type.unit}`}`;
    case "fixed":
      return `fixed(${type.bytes})`;
    case "geometry":
      return type.edges ? "geography" : "geometry";
    case "unreadable":
      return type.name;
    case "struct":
      if (type.variant || type.interval) return type.variant ? "variant" : "interval";
      return `struct<${type.children.map((child) => `${child.name}: ${typeName(child.type)}`).join(", ")}>`;
    case "list":
    case "map":
      return `${type.kind}<${type.children.map((child) => typeName(child.type)).join(", ")}>`;
    default:
      return type.kind;
  }
}

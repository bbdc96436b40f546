import * as types from "../../base/data-type.ts";
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { AvroType } from "../codecs/avro-schema.ts";
import type { FileNode, Levels } from "../reader/file-node.ts";
import { itemLevels, type LeafForm, optionalLevels, TOP_LEVELS } from "../reader/file-node.ts";
import { PhysicalType } from "../reader/physical-type.ts";

const { BOOLEAN, INT32, INT64, FLOAT, DOUBLE, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY } = PhysicalType;
const UNITS = { millis: "ms", micros: "us", nanos: "ns" } as const;

/** A node of the file with how Avro stores it. */
export interface AvroNode {
  readonly node: FileNode;
  /** As declared, and without its union. */
  readonly declared: AvroType;
  readonly type: AvroType;
  readonly children: readonly AvroNode[];
}

function integerType(kind: "int" | "long", logical: unknown): types.PrimitiveType {
  if (kind === "int" && logical === "date") return types.DATE;
  const [, local, clock, name] = /^(local-)?(time|timestamp)-(millis|micros|nanos)$/.exec(String(logical)) ?? [];
  const unit = UNITS[name as keyof typeof UNITS];
  const plain = kind === "int" ? types.INT : types.LONG;
  const timed: types.PrimitiveType =
    clock === "time" ? { kind: "time", unit } : { kind: "timestamp", unit, utc: !local };
  return clock && types.widthOf(timed) === types.widthOf(plain) ? timed : plain;
}

function leafForm(type: AvroType): LeafForm {
  const { logicalType: logical, precision, scale = 0 } = type.attributes ?? {};
  switch (type.kind) {
    case "null":
      return { type: types.NULL, physical: BOOLEAN, width: 1 };
    case "boolean":
      return { type: types.BOOLEAN, physical: BOOLEAN, width: 1 };
    case "int":
      return { type: integerType("int", logical), physical: INT32, width: 4 };
    case "long":
      return { type: integerType("long", logical), physical: INT64, width: 8 };
    case "float":
      return { type: types.FLOAT, physical: FLOAT, width: 4 };
    case "double":
      return { type: types.DOUBLE, physical: DOUBLE, width: 8 };
    case "string":
    case "enum":
      return { type: types.STRING, physical: BYTE_ARRAY, width: 0 };
    case "bytes": {
      const { size = 0 } = type;
      checkLimit("the size of an Avro fixed", size, LIMITS.rowBytes);
      const decimal = logical === "decimal" ? types.parseDecimalType(`decimal(${precision}, ${scale})`) : undefined;
      const plain: types.PrimitiveType = size ? { kind: "fixed", bytes: size } : types.BINARY;
      return { type: decimal ?? plain, physical: size ? FIXED_LEN_BYTE_ARRAY : BYTE_ARRAY, width: size };
    }
    default:
      return { type: { kind: "unreadable", name: "an Avro union of several types" }, physical: BYTE_ARRAY, width: 0 };
  }
}

/** The fields of a file's records. */
export function avroNodes(root: AvroType): AvroNode[] {
  let leaves = 0;

  const fieldsOf = (record: AvroType, prefix: string, levels: Levels): AvroNode[] => {
    if (record.kind !== "record") throw corrupt(`an Avro ${record.kind} stands where a record belongs`);
    return record.fields.map(({ name, id, type }) => toNode(type, name, id, prefix, levels));
  };

  const toNode = (
    declared: AvroType,
    name: string,
    id: number | undefined,
    prefix: string,
    outer: Levels,
  ): AvroNode => {
    const branches = declared.kind === "union" ? declared.branches : [declared];
    const others = branches.filter(({ kind }) => kind !== "null");
    const type = others.length > 1 ? declared : (others[0] ?? { kind: "null" });
    const nullable = others.length < branches.length;
    const levels = nullable ? optionalLevels(outer) : outer;
    const path = prefix + name;
    const group = (kind: "struct" | "list" | "map", children: AvroNode[]): AvroNode => {
      const node = { kind, name, id, nullable, levels, children: children.map((child) => child.node) };
      return { node, declared, type, children };
    };
    const item = (inner: AvroType, part: string): AvroNode =>
      toNode(inner, part, undefined, `${path}.`, itemLevels(levels));
    if (type.kind === "record") return group("struct", fieldsOf(type, `${path}.`, levels));
    if (type.kind === "map") return group("map", [item({ kind: "string" }, "key"), item(type.items, "value")]);
    if (type.kind !== "array")
      return {
        node: { kind: "leaf", name, id, nullable, levels, index: leaves++, path, ...leafForm(type) },
        declared,
        type,
        children: [],
      };
    // Iceberg keeps a map whose keys need not be strings as an array of records.
    const hasPairs = type.items.kind === "record" && type.items.fields.length === 2;
    return hasPairs && type.attributes?.logicalType === "map"
      ? group("map", fieldsOf(type.items, `${path}.`, itemLevels(levels)))
      : group("list", [item(type.items, "element")]);
  };
  return fieldsOf(root, "", TOP_LEVELS);
}

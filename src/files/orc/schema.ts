import { decodeUtf8 } from "../../base/bytes.ts";
import * as types from "../../base/data-type.ts";
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { ValueBuffer } from "../../columns/value-buffer.ts";
import type { Conversion } from "../../columns/values.ts";
import type { FileNode, Levels } from "../reader/file-node.ts";
import { itemLevels, type LeafForm, optionalLevels, TOP_LEVELS } from "../reader/file-node.ts";
import { PhysicalType } from "../reader/physical-type.ts";
import type { Message } from "./message.ts";

/** In the order of their numbers. */
const KINDS = [
  "boolean",
  "byte",
  "short",
  "int",
  "long",
  "float",
  "double",
  "string",
  "binary",
  "timestamp",
  "list",
  "map",
  "struct",
  "union",
  "decimal",
  "date",
  "varchar",
  "char",
  "instant",
  "geometry",
  "geography",
] as const;
const { BOOLEAN, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY } = PhysicalType;
const SPACE = 32;

export type OrcKind = (typeof KINDS)[number];

export interface OrcColumn {
  /** Its place among the file's types, which streams and statistics go by. */
  readonly id: number;
  readonly kind: OrcKind | undefined;
}

export interface OrcSchema {
  readonly nodes: readonly FileNode[];
  /** By a leaf's index, the columns from the root down to it. */
  readonly chains: ReadonlyMap<number, readonly OrcColumn[]>;
}

/** ORC has only binary for these, and does not check their length. */
function toFixed(width: number): Conversion {
  return (values, { heap }) => {
    for (let index = 0; index <= values.count; index++)
      if (heap.uint32(values.offsets + index * 4) !== index * width)
        throw corrupt(`a value is not ${width} bytes long`);
    return { ...values, width, offsets: 0 };
  };
}

/** A `char` is stored padded, and read without its padding. */
const trimSpaces: Conversion = ({ count, data, offsets }, arena) => {
  const { heap } = arena;
  const trimmed = new ValueBuffer(arena, 0);
  const to = trimmed.reserveData(heap.uint32(offsets + count * 4));
  const ends = trimmed.reserveOffsets(count);
  for (let index = 0, size = 0; index < count; index++) {
    const start = data + heap.uint32(offsets + index * 4);
    let end = data + heap.uint32(offsets + index * 4 + 4);
    while (end > start && heap.bytes[end - 1] === SPACE) end--;
    heap.bytes.copyWithin(to + size, start, end);
    size += end - start;
    heap.setUint32(ends + index * 4 + 4, size);
  }
  return { count, data: to, width: 0, offsets: ends };
};

function binaryForm(attributes: ReadonlyMap<string, string>): LeafForm {
  const form = { type: types.BINARY, physical: BYTE_ARRAY, width: 0 };
  const marked = attributes.get("iceberg.binary-type");
  const bytes = marked === "UUID" ? 16 : marked === "FIXED" ? Number(attributes.get("iceberg.length")) : 0;
  if (bytes === 0) return form;
  checkLimit("the length of a fixed type", bytes, LIMITS.rowBytes);
  return { ...form, type: { kind: "fixed", bytes }, steps: [toFixed(bytes)] };
}

function leafForm(kind: OrcKind | undefined, type: Message, attributes: ReadonlyMap<string, string>): LeafForm {
  switch (kind) {
    case "boolean":
    case "byte":
      return { type: kind === "byte" ? types.BYTE : types.BOOLEAN, physical: BOOLEAN, width: 1 };
    case "short":
    case "int":
    case "long":
    case "date":
      return {
        type: { short: types.SHORT, int: types.INT, long: types.LONG, date: types.DATE }[kind],
        physical: INT64,
        width: 8,
      };
    case "float":
      return { type: types.FLOAT, physical: FLOAT, width: 4 };
    case "double":
      return { type: types.DOUBLE, physical: DOUBLE, width: 8 };
    case "string":
    case "varchar":
    case "char":
      return { type: types.STRING, physical: BYTE_ARRAY, width: 0, steps: kind === "char" ? [trimSpaces] : [] };
    case "binary":
    case "geometry":
    case "geography":
      return binaryForm(attributes);
    case "timestamp":
    case "instant":
      return { type: kind === "instant" ? types.TIMESTAMPTZ : types.TIMESTAMP, physical: INT96, width: 12 };
    case "decimal": {
      // Hive 0.11 wrote no precision, and readers take its decimals for these.
      const [precision, scale] = type.number(5) ? [type.number(5)!, type.number(6) ?? 0] : [38, 10];
      if (precision > 38 || scale > 38) throw corrupt(`the file has a decimal(${precision}, ${scale})`);
      return { type: { kind, precision, scale }, physical: PhysicalType.FIXED_LEN_BYTE_ARRAY, width: 16, steps: [] };
    }
    default:
      return {
        type: { kind: "unreadable", name: `an ORC ${kind ?? "type that is unknown"}` },
        physical: BYTE_ARRAY,
        width: 0,
      };
  }
}

/** Every ORC column may be null. Field ids are in the attributes that Iceberg gives the types. */
export function parseOrcSchema(list: readonly Message[]): OrcSchema {
  const chains = new Map<number, OrcColumn[]>();
  const seen = new Set([0]);

  const childrenOf = (chain: readonly OrcColumn[], path: string, levels: Levels): FileNode[] => {
    const { id, kind } = chain.at(-1)!;
    const names =
      kind === "struct" ? list[id]!.all(3).map(decodeUtf8) : kind === "map" ? ["key", "value"] : ["element"];
    const ids = list[id]!.numbers(2);
    if (ids.length !== names.length) throw corrupt(`an ORC ${kind} has ${ids.length} types for ${names.length} parts`);
    return ids.map((child, at) => toNode(child, names[at]!, chain, path + names[at], optionalLevels(levels)));
  };

  const toNode = (id: number, name: string, above: readonly OrcColumn[], path: string, levels: Levels): FileNode => {
    const type = list[id];
    if (!type || seen.has(id)) throw corrupt("the types of the ORC file do not form a tree");
    seen.add(id);
    const kind = KINDS[type.number(1) ?? 0];
    const chain = [...above, { id, kind }];
    const attributes = new Map(type.messages(7).map((pair) => [pair.text(1) ?? "", pair.text(2) ?? ""]));
    const fieldId = attributes.get("iceberg.id");
    const node = { name, id: fieldId === undefined ? undefined : Number(fieldId), nullable: true, levels };
    if (kind === "struct" || kind === "list" || kind === "map")
      return {
        ...node,
        kind,
        children: childrenOf(chain, `${path}.`, kind === "struct" ? levels : itemLevels(levels)),
      };
    chains.set(id, chain);
    return { ...node, kind: "leaf", index: id, path, ...leafForm(kind, type, attributes) };
  };

  if (KINDS[list[0]?.number(1) ?? 0] !== "struct") throw corrupt("the rows of the ORC file are not structs");
  return { nodes: childrenOf([{ id: 0, kind: "struct" }], "", TOP_LEVELS), chains };
}

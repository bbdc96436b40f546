// A file's schema, in terms that Parquet, ORC and Avro share. Nesting is told by repetition and definition levels, as in
// the Dremel paper, so a nested column is a set of flat leaves.
import { type DataType, type PrimitiveType, VARIANT } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import type { Conversion } from "../../columns/values.ts";
import type { PhysicalType } from "./physical-type.ts";

/** Where a node stands in the levels of any leaf under it. */
export interface Levels {
  /** A level is a slot of the node if its definition is at least `slot` and its repetition at most `repetition`. */
  readonly slot: number;
  readonly repetition: number;
  /** From this definition on, the node is not null. */
  readonly definition: number;
}

export interface NodeBase {
  readonly name: string;
  readonly id: number | undefined;
  readonly nullable: boolean;
  readonly levels: Levels;
}

export interface LeafNode extends NodeBase {
  readonly kind: "leaf";
  /** Which of the file's columns holds it. */
  readonly index: number;
  readonly path: string;
  readonly physical: PhysicalType;
  readonly width: number;
  readonly type: PrimitiveType;
  /** It is Parquet's own kind of duration, which is read as its twelve bytes. */
  readonly isInterval?: boolean | undefined;
  /** From decoded values to those of `type`, where `physical` does not say. */
  readonly steps?: readonly Conversion[] | undefined;
}

export interface GroupNode extends NodeBase {
  readonly kind: "struct" | "list" | "map" | "variant";
  readonly children: readonly FileNode[];
}

/** A file's schema with every legacy layout resolved: a list has one child, and a map two. */
export type FileNode = LeafNode | GroupNode;

/** How a leaf's values are decoded. */
export type LeafForm = Pick<LeafNode, "type" | "physical" | "width" | "steps">;

export const TOP_LEVELS: Levels = { slot: 0, repetition: 0, definition: 0 };

export function optionalLevels(levels: Levels): Levels {
  checkLimit("the nesting of the schema", levels.definition, LIMITS.nestingDepth * 2);
  return { ...levels, definition: levels.definition + 1 };
}

/** Of the items of a list or map that stands at these levels. */
export function itemLevels(levels: Levels): Levels {
  const { definition } = optionalLevels(levels);
  return { slot: definition, repetition: levels.repetition + 1, definition };
}

export function leavesOf(node: FileNode): LeafNode[] {
  return node.kind === "leaf" ? [node] : node.children.flatMap(leavesOf);
}

/** The schema of a bare file. */
export function fieldsOf(nodes: readonly FileNode[]): Field[] {
  let key = 0;
  const toField = (node: FileNode): Field => {
    const own = { key: key++, name: node.name, id: node.id };
    let type: DataType;
    if (node.kind === "leaf") type = node.type;
    else type = node.kind === "variant" ? VARIANT : { kind: node.kind, children: node.children.map(toField) };
    const interval = node.kind === "leaf" && node.isInterval && { durationIn: "months, days and milliseconds" };
    return { ...own, ...interval, type, nullable: node.nullable || type.kind === "null" };
  };
  return nodes.map(toField);
}

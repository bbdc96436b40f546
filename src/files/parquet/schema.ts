import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { type FileNode, type Levels, type NodeBase, TOP_LEVELS } from "../reader/file-node.ts";
import { ConvertedType, Repetition, type SchemaElement } from "./format.ts";
import { leafType, physicalWidth } from "./leaf-type.ts";

interface Element extends SchemaElement {
  readonly children: readonly Element[];
  /** Absent for a group. */
  readonly index?: number;
  readonly path: string;
}

function nest(flat: readonly SchemaElement[]): { root: Element; leafCount: number } {
  let next = 0;
  let leafCount = 0;
  const take = (depth: number, prefix: string): Element => {
    checkLimit("the nesting of the schema", depth, LIMITS.nestingDepth);
    const element = flat[next++];
    if (!element) throw corrupt("the schema in the footer ends early");
    const path = depth === 0 ? "" : prefix + element.name;
    if (depth > 0 && !element.numChildren && element.type !== undefined) {
      // Here and for leaves below, a spread with further properties is several times slower on NodeBase 20.
      return Object.assign({ path, children: [], index: leafCount++ }, element);
    }
    const children: Element[] = [];
    while (children.length < (element.numChildren ?? 0)) children.push(take(depth + 1, path && `${path}.`));
    return Object.assign({ path, children }, element);
  };
  const root = take(0, "");
  if (next !== flat.length) throw corrupt("the schema in the footer has elements outside its tree");
  return { root, leafCount };
}

function insideRepeated({ definition, repetition }: Levels): Levels {
  return { slot: definition + 1, definition: definition + 1, repetition: repetition + 1 };
}

/** Applies an element's repetition. A repeated one that nothing annotates is a required list of required elements. */
function toNode(element: Element, parent: Levels): FileNode {
  if (element.repetition === Repetition.REPEATED) {
    const item = { ...toPresentNode(element, insideRepeated(parent), false), name: "element", id: undefined };
    return { ...identify(element, parent, false), kind: "list", children: [item] };
  }
  const nullable = element.repetition === Repetition.OPTIONAL;
  return toPresentNode(element, { ...parent, definition: parent.definition + Number(nullable) }, nullable);
}

function identify({ name, fieldId }: Element, levels: Levels, nullable: boolean): NodeBase {
  // Some writers put -1 for no id.
  return { name, id: fieldId !== undefined && fieldId >= 0 ? fieldId : undefined, nullable, levels };
}

/** LogicalTypes.md's rules for telling a two-level list, whose repeated field is itself the element. */
function isElementItself(repeated: Element, list: Element): boolean {
  if (repeated.children.length !== 1 || repeated.children[0]!.repetition === Repetition.REPEATED) return true;
  return repeated.name === "array" || repeated.name === `${list.name}_tuple`;
}

function toPresentNode(element: Element, levels: Levels, nullable: boolean): FileNode {
  const node = identify(element, levels, nullable);
  const { index, path, logicalType, convertedType, children } = element;
  if (index !== undefined) {
    return {
      name: node.name,
      id: node.id,
      nullable,
      levels,
      kind: "leaf",
      index,
      path,
      physical: element.type!,
      width: physicalWidth(element),
      type: leafType(element),
      isInterval: convertedType === ConvertedType.INTERVAL,
    };
  }
  const repeated = children.length === 1 && children[0]!.repetition === Repetition.REPEATED ? children[0] : undefined;
  const isList = logicalType?.list || convertedType === ConvertedType.LIST;
  const isMap = logicalType?.map || convertedType === ConvertedType.MAP;
  const inside = insideRepeated(levels);
  if (repeated && isList) {
    const item = isElementItself(repeated, element)
      ? toPresentNode(repeated, inside, false)
      : toNode(repeated.children[0]!, inside);
    return { ...node, kind: "list", children: [{ ...item, name: "element" }] };
  }
  if (
    repeated &&
    (isMap || convertedType === ConvertedType.MAP_KEY_VALUE) &&
    [1, 2].includes(repeated.children.length)
  ) {
    const [key, value] = repeated.children.map((child) => toNode(child, inside));
    if (!value) return { ...node, kind: "list", children: [{ ...key!, name: "element" }] };
    return {
      ...node,
      kind: "map",
      children: [
        { ...key!, name: "key", nullable: false },
        { ...value, name: "value" },
      ],
    };
  }
  if (isList || isMap)
    throw corrupt(`column ${path} is marked as a ${isList ? "list" : "map"} but is not laid out as one`);
  return {
    ...node,
    kind: logicalType?.variant ? "variant" : "struct",
    children: children.map((child) => toNode(child, levels)),
  };
}

export function buildSchema(elements: readonly SchemaElement[]): { nodes: FileNode[]; leafCount: number } {
  const { root, leafCount } = nest(elements);
  return { nodes: root.children.map((child) => toNode(child, TOP_LEVELS)), leafCount };
}

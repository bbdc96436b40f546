// Files without field ids are read through the table's name mapping, so it has to follow the schema.

import { childrenOf, type Field, findByName } from "../../../base/field.ts";
import { stringifyJson } from "../../../base/json.ts";
import type { Properties } from "../../../base/shape.ts";
import type { MappedField } from "../../../engine/scan/task.ts";
import type { FileNode } from "../../../files/reader/file-node.ts";
import type { TableMetadata } from "../metadata.ts";
import { NAME_MAPPING, parseNameMapping } from "../schema.ts";
import type { Update } from "./apply-updates.ts";

/**
 * Each field gains its present name and keeps its earlier ones. A name that already stands for another field stays with
 * that one, since the files that the table has would otherwise show one column's values as another's.
 */
function following(mapping: readonly MappedField[], fields: readonly Field[]): MappedField[] {
  const taken = new Set(mapping.flatMap(({ names }) => names));
  const added = fields.filter(({ key }) => !mapping.some(({ id }) => id === key));
  return [...mapping, ...added.map(({ key }): MappedField => ({ id: key, names: [], fields: [] }))].map((mapped) => {
    const field = fields.find(({ key }) => key === mapped.id);
    if (!field) return mapped;
    return {
      id: mapped.id,
      names: taken.has(field.name) ? mapped.names : [...mapped.names, field.name],
      fields: "variant" in field.type && field.type.variant ? [] : following(mapped.fields, childrenOf(field)),
    };
  });
}

function toJson({ id, names, fields }: MappedField): Properties {
  return { "field-id": id, names, fields: fields.length > 0 ? fields.map(toJson) : undefined };
}

export const nameMappingText = (mapping: readonly MappedField[]): string => stringifyJson(mapping.map(toJson));

/** None for a table that has no mapping, or whose mapping already fits these fields. */
export function nameMappingUpdates({ properties }: TableMetadata, fields: readonly Field[]): Update[] {
  const text = properties.get(NAME_MAPPING);
  if (text === undefined) return [];
  const mapping = parseNameMapping(text);
  const [before, after] = [mapping, following(mapping, fields)].map(nameMappingText);
  return before === after ? [] : [{ action: "set-properties", updates: { [NAME_MAPPING]: after } }];
}

/** Each field also gains the letter case in which a file spells it. */
function spelledAsIn(
  mapping: readonly MappedField[],
  fields: readonly Field[],
  nodes: readonly FileNode[],
  isStruct = true,
): MappedField[] {
  return mapping.map((mapped) => {
    const at = fields.findIndex(({ key }) => key === mapped.id);
    const node = at < 0 ? undefined : isStruct ? findByName(nodes, fields[at]!.name)[0] : nodes[at];
    if (!node) return mapped;
    const isNew = isStruct && !mapping.some(({ names }) => names.includes(node.name));
    const inner =
      node.kind === "leaf"
        ? mapped.fields
        : spelledAsIn(mapped.fields, childrenOf(fields[at]!), node.children, node.kind === "struct");
    return { id: mapped.id, names: isNew ? [...mapped.names, node.name] : mapped.names, fields: inner };
  });
}

/** For a file that is added as it is. None if the table's mapping already fits it. */
export function adoptionUpdates(
  { properties }: TableMetadata,
  fields: readonly Field[],
  nodes: readonly FileNode[],
): Update[] {
  const before = parseNameMapping(properties.get(NAME_MAPPING) ?? "[]");
  const text = nameMappingText(spelledAsIn(following(before, fields), fields, nodes));
  return text === nameMappingText(before) ? [] : [{ action: "set-properties", updates: { [NAME_MAPPING]: text } }];
}

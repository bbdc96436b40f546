import { isNested, typeName } from "../../base/data-type.ts";
import { type Field, type FieldPath, leafOf, pathName } from "../../base/field.ts";
import { readDefinition, readType } from "../../expr/parse-schema.ts";
import { resolveColumn } from "../../expr/resolve-column.ts";
import { Tokens } from "../../expr/tokens.ts";
import { invalidArgument } from "../scan-options.ts";
import type { ColumnAlteration } from "./alteration.ts";
import type { TypeRules } from "./change.ts";
import { namedChildrenOf, toNewField, withChildren } from "./new-fields.ts";

export interface AlteredFields {
  readonly fields: readonly Field[];
  readonly undo: ColumnAlteration | undefined;
}

/** A top-level column's exact name, or a path as a filter spells it. */
export function findColumn(fields: readonly Field[], name: string): FieldPath {
  const exact = fields.find((field) => field.name === name);
  if (exact) return [exact];
  const tokens = new Tokens([name], "column's name");
  const path = resolveColumn(tokens.path(), { fields, hidden: [] }, tokens);
  tokens.expectEnd('the end; put a name with spaces in "double quotes"');
  return path;
}

/** Replaces the children of the field at `parents`, or the top-level fields if that is empty. */
function editChildren(
  fields: readonly Field[],
  [parent, ...rest]: FieldPath,
  edit: (siblings: readonly Field[]) => readonly Field[],
): readonly Field[] {
  if (!parent) return edit(fields);
  return fields.map((field) =>
    field === parent ? withChildren(field, editChildren(namedChildrenOf(field), rest, edit)) : field,
  );
}

function checkInStruct(parents: FieldPath, path: readonly { name: string }[]): void {
  const type = parents.at(-1)?.type;
  if (type && (type.kind !== "struct" || type.variant))
    throw invalidArgument(`${pathName(path)} is not a field of a struct`);
}

function addColumn(fields: readonly Field[], text: string, rules: TypeRules): AlteredFields {
  const tokens = new Tokens([text], "new column");
  const names = tokens.path();
  const column = toNewField(readDefinition(tokens, names.pop()!.text), rules, false);
  tokens.expectEnd("NOT NULL, DEFAULT, COMMENT or the end");
  const parents = names.length > 0 ? [...resolveColumn(names, { fields, hidden: [] }, tokens)] : [];
  // A list's element and a map's value need not be spelled out.
  while (["list", "map"].includes(parents.at(-1)?.type.kind ?? ""))
    parents.push(namedChildrenOf(parents.at(-1)!).at(-1)!);
  const path = [...parents, column];
  checkInStruct(parents, path);
  const added = { ...column, initialDefault: column.writeDefault };
  return {
    fields: editChildren(fields, parents, (siblings) => [...siblings, added]),
    undo: { dropColumn: pathName(path) },
  };
}

function moveColumn(fields: readonly Field[], path: FieldPath, after: string | undefined): AlteredFields {
  const [parents, column] = [path.slice(0, -1), leafOf(path)];
  const siblings = parents.length > 0 ? namedChildrenOf(leafOf(parents)) : fields;
  const others = siblings.filter((field) => field !== column);
  const anchor =
    after === undefined ? undefined : (others.find(({ name }) => name === after) ?? leafOf(findColumn(fields, after)));
  if (anchor && !others.includes(anchor))
    throw invalidArgument(`${pathName(path)} can be moved only behind another field of its own struct`);
  const previous = siblings[siblings.indexOf(column) - 1];
  return {
    fields: editChildren(fields, parents, () => others.toSpliced(anchor ? others.indexOf(anchor) + 1 : 0, 0, column)),
    undo: { moveColumn: pathName(path), after: previous && pathName([...parents, previous]) },
  };
}

function widened(path: FieldPath, text: string, rules: TypeRules): Field {
  const column = leafOf(path);
  const tokens = new Tokens([text], "type");
  const given = readType(tokens);
  tokens.expectEnd("the end");
  if (!isNested(given) && !isNested(column.type)) {
    const type = rules.adapt(given, false);
    if (typeName(type) === typeName(column.type) || rules.canWiden(column.type, type)) return { ...column, type };
  }
  throw invalidArgument(
    `${pathName(path)} cannot be widened from ${typeName(column.type)} to ${typeName(given)}; ${rules.wideningRemedy ?? "add a new column instead"}`,
  );
}

export function alterFields(fields: readonly Field[], alteration: ColumnAlteration, rules: TypeRules): AlteredFields {
  if ("addColumn" in alteration) return addColumn(fields, alteration.addColumn, rules);
  const { to = "", after, ...named } = alteration as { to?: string; after?: string };
  const path = findColumn(fields, Object.values(named).find((name) => name !== undefined) as string);
  const [parents, column] = [path.slice(0, -1), leafOf(path)];
  const replace = (...others: Field[]): readonly Field[] =>
    editChildren(fields, parents, (siblings) => siblings.toSpliced(siblings.indexOf(column), 1, ...others));
  if ("widenColumn" in alteration) return { fields: replace(widened(path, to, rules)), undo: undefined };
  if ("makeOptional" in alteration) return { fields: replace({ ...column, nullable: true }), undo: undefined };
  checkInStruct(parents, path);
  if ("dropColumn" in alteration) return { fields: replace(), undo: undefined };
  if ("moveColumn" in alteration) return moveColumn(fields, path, after);
  return {
    fields: replace({ ...column, name: to }),
    undo: { renameColumn: pathName([...parents, { name: to }]), to: column.name },
  };
}

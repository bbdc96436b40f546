import { type Field, type FieldPath, findByName, pathName } from "../base/field.ts";
import { unsupported } from "../base/lake-error.ts";
import { suggestion } from "./suggest.ts";
import type { Token, Tokens } from "./tokens.ts";

/** What names can refer to: the table's columns, and after them those that appear only when asked for. */
export interface Scope {
  readonly fields: readonly Field[];
  readonly hidden: readonly Field[];
}

const LISTED_NAMES = 30;

function listNames(fields: readonly Field[]): string {
  const names = fields.slice(0, LISTED_NAMES).map((field) => pathName([field]));
  return names.join(", ") + (fields.length > LISTED_NAMES ? ` and ${fields.length - LISTED_NAMES} more` : "");
}

/** The fields that a name after `parent` may mean. A list's element and a map's value need not be spelled out. */
function enter(parent: Field, name: string): { through: Field[]; fields: readonly Field[] } {
  const { type } = parent;
  if (type.kind === "struct") return { through: [], fields: type.variant ? [] : type.children };
  if (type.kind !== "list" && type.kind !== "map") return { through: [], fields: [] };
  const item = type.children.at(-1)!;
  const inner = enter(item, name);
  if (findByName(inner.fields, name).length === 0 && name === item.name) return { through: [], fields: [item] };
  return { through: [item, ...inner.through], fields: inner.fields };
}

export function resolveColumn(names: readonly Token[], scope: Scope, tokens: Tokens): FieldPath {
  const path: Field[] = [];
  for (const { text, at } of names) {
    const parent = path.at(-1);
    const { through, fields } = parent ? enter(parent, text) : { through: [], fields: scope.fields };
    let found = findByName(fields, text);
    if (found.length === 0 && !parent) found = findByName(scope.hidden, text);
    const name = pathName([...path, { name: text }]);
    if (found.length > 1)
      throw tokens.error(`${name} is ambiguous: it may mean ${listNames(found)}`, at, "unknown-column");
    if (!found[0]) {
      const choices = fields.length > 0 ? `there ${fields.length > 1 ? "are" : "is"} ${listNames(fields)}` : "";
      throw tokens.error(
        `unknown column ${name}; ${choices || `${pathName(path)} has no fields`}${suggestion(
          text,
          fields.map((field) => field.name),
        )}`,
        at,
        "unknown-column",
      );
    }
    path.push(...through, found[0]);
  }
  return path;
}

export function refuseUnreadable(path: FieldPath): void {
  const { type } = path.at(-1)!;
  if (type.kind !== "unreadable") return;
  throw unsupported(
    `column ${pathName(path)} has the type ${type.name}, which is not supported; select the other columns`,
  );
}

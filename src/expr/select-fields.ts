import { type DataType, isNested } from "../base/data-type.ts";
import { type Field, type FieldPath, isSingular, leafOf, pathName, walkFields } from "../base/field.ts";
import { remember } from "../base/remember.ts";
import type { Value } from "../base/scalar.ts";
import { refuseUnreadable, resolveColumn, type Scope } from "./resolve-column.ts";
import { Tokens } from "./tokens.ts";

function projectValue(value: Value, from: DataType, to: DataType): Value {
  if (!Array.isArray(value) || !isNested(from) || !isNested(to)) return value;
  const project = (parts: readonly Value[]): Value[] =>
    to.children.map((child) => {
      const at = from.children.findIndex(({ key }) => key === child.key);
      return projectValue(parts[at] ?? null, from.children[at]!.type, child.type);
    });
  if (to.kind === "struct") return project(value);
  return value.map((item) => (to.kind === "map" ? project(item) : project([item])[0]!));
}

/** The trees that hold these paths and nothing else, in order of first mention. A map keeps its key. */
export function projectFields(paths: readonly FieldPath[]): Field[] {
  const groups = new Map<Field, FieldPath[]>();
  for (const [head, ...rest] of paths) remember(groups, head!, () => []).push(rest);
  return [...groups].map(([field, rests]) => {
    const { type } = field;
    if (!isNested(type) || rests.some((rest) => rest.length === 0)) return field;
    const children = projectFields(type.kind === "map" ? [[type.children[0]!], ...rests] : rests);
    const narrowed = { kind: type.kind, children };
    return { ...field, type: narrowed, initialDefault: projectValue(field.initialDefault ?? null, type, narrowed) };
  });
}

/** Each item is a column's exact name, or names as SQL spells them: dotted, quoted, separated by commas. */
export function selectFields(select: readonly string[] | undefined, scope: Scope): readonly Field[] {
  const paths = select?.flatMap((item): FieldPath[] => {
    const exact = scope.fields.filter((field) => field.name === item);
    if (exact.length === 1) return [exact];
    if (item === "*") return scope.fields.map((field) => [field]);
    const tokens = new Tokens([item], "column list");
    const found: FieldPath[] = [];
    do found.push(resolveColumn(tokens.path(), scope, tokens));
    while (tokens.accept(","));
    tokens.expectEnd("a comma; put a name with spaces in double quotes");
    return found;
  });
  const fields = paths ? projectFields(paths) : scope.fields;
  for (const path of walkFields(fields)) refuseUnreadable(path);
  return fields;
}

export interface SortKey {
  readonly path: FieldPath;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export function readDirection(tokens: Tokens): Omit<SortKey, "path"> {
  const descending = !tokens.accept("ASC") && tokens.accept("DESC");
  const placesNulls = tokens.accept("NULLS");
  const nullsFirst = placesNulls && tokens.accept("FIRST");
  if (placesNulls && !nullsFirst) tokens.expect("LAST");
  return { descending, nullsFirst };
}

/** `a DESC, s.x NULLS FIRST`. Nulls come last unless it says otherwise. */
export function parseOrdering(text: string, scope: Scope): SortKey[] {
  const tokens = new Tokens([text], "ordering");
  const keys: SortKey[] = [];
  do {
    const { at } = tokens.peek();
    const path = resolveColumn(tokens.path(), scope, tokens);
    refuseUnreadable(path);
    if (!isSingular(path) || isNested(leafOf(path).type)) throw tokens.error(`${pathName(path)} has no order`, at);
    keys.push({ path, ...readDirection(tokens) });
  } while (tokens.accept(","));
  tokens.expectEnd("ASC, DESC, NULLS or a comma");
  return keys;
}

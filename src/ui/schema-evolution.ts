import { type Field, type FieldPath, leafOf, outerTypeName, pathName, pathsByKey, typeName } from "../api/extension.ts";
import type { Answers } from "./answers.ts";

/** With more commits than this, a stretch whose ends have one schema is taken to have had no other. */
const STRETCHES = 64;

const typeOf = ({ type }: Field): string => outerTypeName(type);

function describeChanges(earlier: readonly Field[], later: readonly Field[]): string[] {
  const [before, after] = [pathsByKey(earlier), pathsByKey(later)];
  const onlyIn = (own: typeof before, other: typeof before): FieldPath[] =>
    [...own]
      .filter(([key, path]) => !other.has(key) && (path.length === 1 || other.has(path.at(-2)!.key)))
      .map(([, path]) => path);
  const altered = [...after].flatMap(([key, path]) => {
    const [old, now] = [before.get(key)?.at(-1), leafOf(path)];
    return !old
      ? []
      : [
          old.name !== now.name && `renamed ${pathName(before.get(key)!)} to ${pathName([now])}`,
          typeOf(old) !== typeOf(now) && `changed ${pathName(path)} from ${typeOf(old)} to ${typeOf(now)}`,
          old.nullable !== now.nullable && `made ${pathName(path)} ${now.nullable ? "optional" : "required"}`,
        ].filter((change) => change !== false);
  });
  const order = (own: typeof before, other: typeof before): string =>
    [...own.keys()].filter((key) => other.has(key)).join();
  return [
    ...onlyIn(before, after).map((path) => `dropped ${pathName(path)}`),
    ...onlyIn(after, before).map((path) => `added ${pathName(path)} ${typeName(leafOf(path).type)}`),
    ...altered,
    ...(order(before, after) === order(after, before) ? [] : ["reordered columns"]),
  ];
}

/** `states` are oldest first. `fieldsAt` gives nothing for a state that can no longer be opened. */
export async function schemaEvolution(
  states: readonly string[],
  fieldsAt: (state: string) => Promise<readonly Field[] | undefined>,
): Promise<Answers["evolution"]> {
  type Known = readonly [at: number, fields: readonly Field[]];
  const steps: { state: string; changes: string[] }[] = [];
  const compare = async ([from, earlier]: Known, [to, later]: Known): Promise<void> => {
    const changes = describeChanges(earlier, later);
    if (changes.length === 0) return;
    const middle = (from + to) >> 1;
    const fields = middle > from ? await fieldsAt(states[middle]!) : undefined;
    if (!fields) return void steps.push({ state: states[to]!, changes });
    await compare([from, earlier], [middle, fields]);
    await compare([middle, fields], [to, later]);
  };
  const stride = Math.ceil(states.length / STRETCHES);
  let last: Known | undefined;
  for (const [at, state] of states.entries()) {
    const fields = at % stride === 0 || at === states.length - 1 ? await fieldsAt(state) : undefined;
    if (!fields) continue;
    if (last) await compare(last, [at, fields]);
    else steps.push({ state, changes: [`${fields.length} columns`] });
    last = [at, fields];
  }
  return steps;
}

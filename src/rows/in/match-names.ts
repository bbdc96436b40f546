import type { Field, FieldPath } from "../../base/field.ts";
import { Misfit } from "./misfit.ts";

type Named = { readonly name: string };

/** Finds the place of a name among `items`: exactly, or else in any letter case where that is unique. */
export class NameIndex {
  readonly #exact = new Map<string, number>();
  /** -1 where several names differ only in case. */
  readonly #folded = new Map<string, number>();

  constructor(items: readonly Named[]) {
    for (const { name } of items) this.add(name);
  }

  add(name: string): number {
    const [at, folded] = [this.#exact.size, name.toLowerCase()];
    this.#exact.set(name, at);
    this.#folded.set(folded, this.#folded.has(folded) ? -1 : at);
    return at;
  }

  /** The place of each name, or -1. No place is given twice, and exact matches are served first. */
  match(names: readonly string[], parents: readonly Named[]): number[] {
    const seen = new Set<string>();
    for (const name of names) {
      if (seen.has(name)) throw new Misfit([...parents, { name }], "appears twice");
      seen.add(name);
    }
    const taken = new Set(names.map((name) => this.#exact.get(name)));
    return names.map((name) => {
      const exact = this.#exact.get(name);
      if (exact !== undefined) return exact;
      const at = this.#folded.get(name.toLowerCase()) ?? -1;
      if (taken.has(at)) return -1;
      taken.add(at);
      return at;
    });
  }
}

export function unknownColumn(parents: FieldPath, name: string): Misfit {
  return new Misfit([...parents, { name }], "is not in the table; `evolve` (--evolve) adds new columns");
}

/** For each field, the place of its name in `names`, or -1. A name that no field has is refused. */
export function sourcesOf(fields: readonly Field[], names: readonly string[], parents: FieldPath): number[] {
  const sources = fields.map(() => -1);
  for (const [source, at] of new NameIndex(fields).match(names, parents).entries()) {
    if (at < 0) throw unknownColumn(parents, names[source]!);
    sources[at] = source;
  }
  return sources;
}

const REMEMBERED_KEY_LISTS = 256;

/** Remembers `plan` for lists of keys, since the objects of one input mostly have the same few. */
export function byKeys<T>(plan: (keys: readonly string[]) => T): (keys: readonly string[]) => T {
  const plans = new Map<string, T>();
  let last: { keys: readonly string[]; plan: T } | undefined;
  return (keys) => {
    if (last?.keys.length === keys.length && last.keys.every((key, at) => key === keys[at])) return last.plan;
    if (plans.size >= REMEMBERED_KEY_LISTS) plans.clear();
    const id = JSON.stringify(keys);
    last = { keys, plan: plans.get(id) ?? plan(keys) };
    plans.set(id, last.plan);
    return last.plan;
  };
}

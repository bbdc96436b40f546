// What the names in one SELECT can mean.
import { findByName, pathName } from "../../base/field.ts";
import type { ColumnRef } from "../../expr/expression.ts";
import { suggestion } from "../../expr/suggest.ts";
import type { Token, Tokens } from "../../expr/tokens.ts";
import type { Plan } from "../plan/plan.ts";

export interface Named {
  readonly name: string;
  readonly column: ColumnRef;
}

/** The result of a query. */
export interface Relation {
  readonly plan: Plan;
  readonly columns: readonly Named[];
}

export interface Entry extends Named {
  /** The name or alias of its table, with the namespace before it if it has one. */
  readonly table: readonly string[];
  /** `named` is left out of `*`. `qualified` has given way to a column of USING, and needs its table's name. */
  readonly shown?: "named" | "qualified" | undefined;
  /** Why it cannot be used, if it cannot. */
  readonly refusal?: string | undefined;
}

const LISTED_NAMES = 30;

function isNamedBy({ table }: Entry, qualifier: readonly Token[]): boolean {
  const tail = table.slice(-qualifier.length);
  return (
    qualifier.every(({ text }, at) => tail[at]?.toLowerCase() === text.toLowerCase()) &&
    tail.length === qualifier.length
  );
}

export class Scope {
  readonly entries: readonly Entry[];
  /** Of the query that this one is a subquery of. */
  readonly outer: Scope | undefined;

  constructor(entries: readonly Entry[], outer: Scope | undefined) {
    this.entries = entries;
    this.outer = outer;
  }

  /** What `*` or `table.*` stands for. */
  star(qualifier: readonly Token[]): Entry[] {
    return this.entries.filter((entry) =>
      qualifier.length > 0 ? entry.shown !== "named" && isNamedBy(entry, qualifier) : !entry.shown,
    );
  }

  /** In this scope alone. A name may be a table's, and then a column's, or else a column's and then a field's. */
  own(path: readonly Token[], tokens: Tokens): { entry: Entry; rest: readonly Token[] } | undefined {
    for (let length = path.length - 1; length >= 0; length--) {
      const qualifier = path.slice(0, length);
      const { text, at } = path[length]!;
      const visible = this.entries.filter((entry) =>
        length > 0 ? isNamedBy(entry, qualifier) : entry.shown !== "qualified",
      );
      const [entry, other] =
        [visible.filter(({ shown }) => shown !== "named"), visible]
          .map((some) => findByName(some, text))
          .find((some) => some.length > 0) ?? [];
      if (other) {
        const choices = [entry!, other].map(({ table, name }) =>
          pathName([...table.slice(-1), name].map((part) => ({ name: part }))),
        );
        throw tokens.error(`${text} is ambiguous: it may mean ${choices.join(" or ")}`, at, "unknown-column");
      }
      if (entry) return { entry: usable(entry, tokens, at), rest: path.slice(length + 1) };
    }
    return undefined;
  }

  find(path: readonly Token[], tokens: Tokens): ReturnType<Scope["own"]> {
    return this.own(path, tokens) ?? this.outer?.find(path, tokens);
  }

  has(column: ColumnRef): boolean {
    return this.#all().some((entry) => entry.column === column);
  }

  #all(): Entry[] {
    return [...this.entries, ...(this.outer ? this.outer.#all() : [])];
  }

  unknown(path: readonly Token[], tokens: Tokens): Error {
    const all = this.#all();
    const inTable = path.length > 1 ? all.filter((entry) => isNamedBy(entry, path.slice(0, -1))) : [];
    const { text, at } = inTable.length > 0 ? path.at(-1)! : path[0]!;
    const names = [
      ...new Set(
        (inTable.length > 0 ? inTable : all).filter(({ shown }) => shown !== "named").map((entry) => pathName([entry])),
      ),
    ];
    const tables = path.length > 1 && inTable.length === 0 ? all.flatMap(({ table }) => table.slice(-1)) : [];
    const listed =
      names.length > 0
        ? `; there ${names.length > 1 ? "are" : "is"} ${names.slice(0, LISTED_NAMES).join(", ")}${names.length > LISTED_NAMES ? " and more" : ""}`
        : "";
    const reason = `unknown column ${pathName(path.map((token) => ({ name: token.text })))}`;
    return tokens.error(reason + (suggestion(text, [...tables, ...names]) || listed), at, "unknown-column");
  }
}

export function usable(entry: Entry, tokens: Tokens, at: number): Entry {
  if (entry.refusal)
    throw tokens.error(`column ${pathName([entry])} ${entry.refusal}; select the other columns`, at, "unsupported");
  return entry;
}

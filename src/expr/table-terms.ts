// Expressions over the fields of one table, as filters and `update` have them. A column's number is its field's key.
import { type FieldPath, findByName, leafOf, pathName, walkFields } from "../base/field.ts";
import type { Steps } from "../base/pause.ts";
import { type Environment, TermBinder } from "./bind-term.ts";
import { TermParser } from "./parse-term.ts";
import { refuseUnreadable, resolveColumn, type Scope } from "./resolve-column.ts";
import type { Token, Tokens } from "./tokens.ts";
import { plainType } from "./types.ts";

export class TableTerms {
  /** The fields that have been referred to, by key. */
  readonly paths = new Map<number, FieldPath>();
  /** What must run before a bound expression is used. */
  readonly deferred: Steps<void>[] = [];
  readonly parser: TermParser;
  readonly binder: TermBinder;
  readonly #tokens: Tokens;
  readonly #scope: Scope;

  constructor(tokens: Tokens, scope: Scope, known?: Environment["known"]) {
    this.#tokens = tokens;
    this.#scope = scope;
    this.parser = new TermParser(tokens, { isColumn: (word) => findByName(scope.fields, word).length > 0 });
    const column: Environment["column"] = (names) => {
      const path = this.resolve(names);
      for (const inner of walkFields([leafOf(path)], path.slice(0, -1))) refuseUnreadable(inner);
      const { key, type } = leafOf(path);
      return {
        value: { kind: "column", id: key, name: pathName(path), type: plainType(type) },
        rest: names.slice(path.length),
      };
    };
    this.binder = new TermBinder({
      tokens,
      column,
      known,
      now: BigInt(Date.now()) * 1000n,
      defer: (steps) => void this.deferred.push(steps),
    });
  }

  /** The field that the names lead to through structs. Any that are left look inside a list, a map or a variant. */
  resolve(names: readonly Token[]): FieldPath {
    let path: FieldPath = [];
    for (let length = 1; length <= names.length; length++) {
      path = resolveColumn(names.slice(0, length), this.#scope, this.#tokens);
      const { type } = leafOf(path);
      if (type.kind === "list" || type.kind === "map" || (type.kind === "struct" && type.variant)) break;
    }
    refuseUnreadable(path);
    this.paths.set(leafOf(path).key, path);
    return path;
  }
}

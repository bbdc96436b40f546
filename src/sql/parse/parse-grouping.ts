// GROUP BY, as the list of grouping sets that it stands for.
import { LIMITS } from "../../base/limits.ts";
import { rowOf } from "../../expr/bind-term.ts";
import type { TermParser } from "../../expr/parse-term.ts";
import type { Term } from "../../expr/syntax.ts";

type Sets = (readonly Term[])[];

export function readGroupingSets(terms: TermParser): Sets {
  const { tokens } = terms;
  const checkCount = (count: number): void => {
    if (count > LIMITS.groupingSets)
      throw tokens.error(`there are more grouping sets than the limit of ${LIMITS.groupingSets}`);
  };
  const product = (left: Sets, right: Sets): Sets => {
    checkCount(left.length * right.length);
    return left.flatMap((first) => right.map((second) => [...first, ...second]));
  };
  const closed = <T>(read: () => T): T[] => {
    const items = terms.nested(() => tokens.list(read));
    tokens.expect(")");
    return items;
  };
  const element = (): Sets => {
    if (tokens.accept("GROUPING SETS (")) return closed(element).flat();
    const kind = ["ROLLUP (", "CUBE ("].find((words) => tokens.accept(words));
    if (!kind) return [rowOf(terms.term())];
    const parts = closed(() => rowOf(terms.term()));
    if (kind === "CUBE (") return parts.map((part): Sets => [part, []]).reduce(product);
    checkCount(parts.length + 1);
    return [...parts.map((_, at) => parts.slice(0, parts.length - at).flat()), []];
  };
  tokens.refuse("ALL");
  return tokens.list(element).reduce(product, [[]]);
}

import { corrupt } from "../base/lake-error.ts";
import { checkLimit } from "../base/limits.ts";

const MOST_LISTED_NAMES = 2_000_000;
const MOST_PAGES = 100_000;

/** `load` gives a page's items and the token of the next. A page may be empty and still not the last. */
export async function allPages<T>(load: (token: string | undefined) => Promise<[T[], unknown]>): Promise<T[]> {
  const pages: T[][] = [];
  const tokens = new Set<string>();
  for (let token: string | undefined, count = 0; ; ) {
    const [items, next] = await load(token);
    count += items.length;
    checkLimit("the number of names in a catalog's listing", count, MOST_LISTED_NAMES);
    checkLimit("the number of pages in a catalog's listing", pages.push(items), MOST_PAGES);
    token = String(next ?? "");
    if (token === "") return pages.flat();
    if (tokens.has(token)) throw corrupt("the catalog's listing goes round in a circle: a page token came twice");
    tokens.add(token);
  }
}

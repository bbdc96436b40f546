// What a cluster needs of the SQL engine.
import type { Scope } from "../../expr/resolve-column.ts";
import type { Piece } from "../../expr/sql.ts";
import { parseStatement } from "../../sql/parse/parse-query.ts";
import { PreparedQuery, type RunOptions } from "../../sql/prepared-query.ts";
import { SplitQuery } from "../../sql/split-query.ts";
import { isGlob } from "../../storage/find-files.ts";
import type { Source } from "../../table/format.ts";
import { type Located, locate } from "./open-query.ts";
import type { NamedSource, QueryOptions } from "./query-options.ts";

export { openQuery, QueryStream } from "./open-query.ts";
export { SplitQuery };

/** For a query that `SplitQuery` takes: the one table that it scans, if other machines can open it by that name. */
export function soleTable(
  pieces: readonly Piece[],
  named: readonly NamedSource[],
  options: QueryOptions,
): Extract<Located, { location: string }> | undefined {
  const { references, tokens } = parseStatement(pieces);
  const found = references.length === 1 ? locate(references[0]!, tokens, named, options) : undefined;
  return found && "location" in found && (found.inCatalog || !isGlob(found.location)) ? found : undefined;
}

/** Plans a query from its table's columns alone, so that every machine comes to the same plan at any time. */
export async function prepareOn(
  pieces: readonly Piece[],
  scope: Scope,
  now: bigint,
  options: RunOptions,
): Promise<PreparedQuery> {
  const statement = parseStatement(pieces);
  const snapshot = { scope, async *plan() {} };
  const source = { location: "", snapshot, closed: new AbortController().signal } as unknown as Source;
  return PreparedQuery.of(
    statement,
    new Map([[statement.references[0]!, { name: "the table", source }]]),
    options,
    now,
  );
}

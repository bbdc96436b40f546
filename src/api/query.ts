// The door to SQL. The engine behind it is loaded when a query first runs.
import { LakeError } from "../base/lake-error.ts";
import { checkOptionNames } from "../base/option-names.ts";
import type { Sql } from "../expr/sql.ts";
import { DeferredStream } from "../rows/out/deferred-stream.ts";
import type { Row } from "../rows/out/object-reader.ts";
import type { RowStream } from "../rows/out/row-stream.ts";
import type { ScanBatch } from "../rows/out/scan-batch.ts";
import type { QueryStream } from "./sql/open-query.ts";
import { type QueryOptions, queryParts } from "./sql/query-options.ts";

/** The result of a query. Nothing is read until one of the methods asks, and each call runs it afresh on the same states. */
export interface Query<R = Row> extends Omit<RowStream<R>, "columns" | typeof Symbol.asyncIterator> {
  [Symbol.asyncIterator](): AsyncIterator<ScanBatch>;
  /** Opens the tables, checks the query and plans it. The stream that this gives knows its `columns`. */
  prepare(): Promise<RowStream<R>>;
  /** The plan, as lines of text. With `analyze` it runs the query, and adds each step's rows, time and pruning. */
  explain(options?: { analyze?: boolean | undefined }): Promise<string>;
}

/** A function of SQL, as the manual's reference lists it. */
export interface SqlFunction {
  /** Its heading there. */
  readonly group: string;
  readonly names: readonly string[];
  readonly takes: string;
  readonly gives: string;
}

const loadEngine = (): Promise<typeof import("./sql/open-query.ts")> => import("./sql/open-query.ts");

class DeferredQuery extends DeferredStream {
  readonly #open: () => Promise<QueryStream>;
  #opening: Promise<QueryStream> | undefined;

  constructor(open: () => Promise<QueryStream>) {
    super();
    this.#open = open;
  }

  prepare(): Promise<QueryStream> {
    this.#opening ??= this.#open().catch((error: unknown) => {
      if (error instanceof LakeError && error.retryable) this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  async explain(options: { analyze?: boolean } = {}): Promise<string> {
    checkOptionNames(options, ["analyze"]);
    return (await (await this.prepare()).prepared.explain(options.analyze === true)).join("\n");
  }
}

/**
 * Runs SQL over tables, files and rows in memory. It never writes, and reaches only what `options` gives it.
 * `R` types the rows, which lakekit takes on trust.
 *
 * @example
 * const totals = query(sql`SELECT country, sum(total) FROM orders WHERE total > ${10} GROUP BY country`, { tables: { orders } });
 * for await (const row of totals.rows()) console.log(row);
 */
export function query<R extends object = Row>(text: string | Sql, given: QueryOptions = {}): Query<R> {
  const { pieces, named, options } = queryParts(text, given);
  return new DeferredQuery(async () => (await loadEngine()).openQuery(pieces, named, options)) as unknown as Query<R>;
}

/** Every function that a query can call. */
export async function sqlFunctions(): Promise<SqlFunction[]> {
  return (await loadEngine()).listFunctions();
}

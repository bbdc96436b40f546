// The door to the statements that write. The engine behind it is loaded when one first runs.
import { checkOptionNames } from "../base/option-names.ts";
import type { Sql } from "../expr/sql.ts";
import { checkWriteOptions, WRITE_OPTIONS } from "../table/write/write-options.ts";
import { ACCESS_OPTIONS, type ExecuteOptions, type ExecuteResult, queryParts } from "./sql/query-options.ts";
import { OpenTable } from "./table.ts";

const loadEngine = (): Promise<typeof import("./sql/execute-statement.ts")> => import("./sql/execute-statement.ts");

/**
 * Runs an INSERT, UPDATE, DELETE, MERGE or CREATE TABLE AS, as one commit. It reaches only what `options` gives it.
 *
 * @example
 * await execute("MERGE INTO orders o USING fresh f ON o.id = f.id WHEN MATCHED THEN UPDATE SET total = f.total", { tables: { orders, fresh } });
 */
export async function execute(text: string | Sql, given: ExecuteOptions = {}): Promise<ExecuteResult> {
  checkOptionNames(given, [...ACCESS_OPTIONS, ...WRITE_OPTIONS, "branch"]);
  const { tables, catalog, allowPaths, input, storage, storageOptions, branch, ...writing } = given;
  const { threads, memory, signal, onWarning } = writing;
  checkWriteOptions(writing, []);
  const parts = queryParts(text, {
    tables,
    catalog,
    allowPaths,
    input,
    storage,
    storageOptions,
    threads,
    memory,
    signal,
    onWarning,
  });
  const running = loadEngine().then(({ executeStatement }) => executeStatement(parts, writing, branch));
  for (const source of parts.named) if ("table" in source) OpenTable.track(source.table, running);
  return running;
}

/** Whether the text is for `execute`, and not for `query`. It throws if the text starts as a statement and is not one. */
export async function isStatement(text: string | Sql): Promise<boolean> {
  return (await loadEngine()).parseWrite(queryParts(text, {}).pieces) !== undefined;
}

// What a viewer was opened on: one table, or a catalog. It reaches nothing else.

import {
  baseName,
  CheckedStorage,
  invalidArgument,
  OpenCatalog,
  OpenTable,
  parseName,
  type StateChoice,
  withoutSecrets,
} from "../api/extension.ts";
import { openTable } from "../api/index.ts";

/** One state of a table. */
export interface View {
  readonly table: OpenTable;
  /** The levels of the name that queries know it by. */
  readonly name: readonly string[];
  /** The same table with all that has been committed by now. */
  newest(signal: AbortSignal): Promise<OpenTable>;
}

export interface Lake {
  readonly catalog: OpenCatalog | undefined;
  /** The state to show first, if the table was opened at one. */
  readonly start: string;
  /** A table as it is now. Only a catalog's have names to ask for. */
  open(name: string, signal: AbortSignal): Promise<View>;
}

export function stateOf({ state }: OpenTable): string | null {
  return state?.toString() ?? null;
}

/** Another handle on the table, which leaves the given one where it is. */
async function moved(table: OpenTable, state: StateChoice, signal: AbortSignal): Promise<OpenTable> {
  const { source, context } = OpenTable.targetOf(table);
  const snapshot = await source.snapshot.refresh({
    ...context,
    state,
    store: new CheckedStorage(source.storage, signal),
  });
  return new OpenTable(table.location, snapshot, { ...context, state, store: new CheckedStorage(source.storage) });
}

export function tableAt(table: OpenTable, state: string, signal: AbortSignal): Promise<OpenTable> {
  if (!/^-?\d{1,19}$/.test(state) || stateOf(table) === null)
    throw invalidArgument(`the table has no snapshot or version ${state}`);
  return moved(table, table.format === "delta" ? { version: Number(state) } : { snapshot: BigInt(state) }, signal);
}

/** `orders`, for `lake/orders`, `orders.csv` and `orders/metadata/v3.metadata.json` alike. */
function nameOfLocation(location: string): string {
  const path = withoutSecrets(location).replace(/\?\*{3}$|\/metadata\/[^/]*\.json(\.gz)?$|\/[^/]*\*.*$/, "");
  return baseName(path).replace(/(?<=.)\.(parquet|csv|tsv|jsonl?|ndjson|arrows?|ipc)(\.gz)?$/i, "") || "data";
}

export function lakeOf(opened: unknown, name?: string, reopen?: (signal: AbortSignal) => Promise<unknown>): Lake {
  const view = async (levels: readonly string[], newest: View["newest"], signal: AbortSignal): Promise<View> => ({
    table: await newest(signal),
    name: levels,
    newest,
  });
  if (opened instanceof OpenCatalog) {
    const named = (table: string) => (signal: AbortSignal) =>
      openTable(table, { catalog: opened, signal }) as Promise<OpenTable>;
    return { catalog: opened, start: "", open: (table, signal) => view(parseName(table), named(table), signal) };
  }
  if (!(opened instanceof OpenTable)) throw invalidArgument("the viewer takes what openTable or openCatalog gave");
  const { ref, snapshot, version, asOf } = OpenTable.targetOf(opened).context.state;
  const levels = name === undefined ? [nameOfLocation(opened.location)] : parseName(name);
  const newest = (reopen as View["newest"] | undefined) ?? ((signal: AbortSignal) => moved(opened, { ref }, signal));
  return {
    catalog: undefined,
    start: (snapshot ?? version ?? asOf) === undefined ? "" : (stateOf(opened) ?? ""),
    open: (_, signal) => view(levels, newest, signal),
  };
}

// From the names in a statement to the table that it writes, and those that it reads.
import { hasCode, LakeError } from "../../base/lake-error.ts";
import { parseWrite, type WriteStatement } from "../../sql/parse/parse-write.ts";
import { PreparedQuery } from "../../sql/prepared-query.ts";
import { runStatement } from "../../sql/write/run-statement.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import { unchanged } from "../../table/write/commit-loop.ts";
import type { WriteOptions, WriteResult } from "../../table/write/write-options.ts";
import { create } from "../new-table/create.ts";
import type { CreateOptions } from "../new-table/create-options.ts";
import { type OpenOptions, openTable } from "../open-table.ts";
import { OpenTable } from "../table.ts";
import { identityOf, type Located, locate, openInputs, QueryStream } from "./open-query.ts";
import type { ExecuteResult, QueryParts } from "./query-options.ts";

export { parseWrite };

type Place = Extract<Located, { location: string }>;

function accessTo(
  { inCatalog }: Place,
  { options }: QueryParts,
): Pick<OpenOptions, "catalog" | "storage" | "storageOptions" | "signal" | "onWarning"> {
  const { catalog, storage, storageOptions, signal, onWarning } = options;
  return { catalog: inCatalog ? catalog : undefined, storage, storageOptions, signal, onWarning };
}

async function createAs(
  statement: WriteStatement & { kind: "create" },
  place: Place,
  parts: QueryParts,
  writing: WriteOptions,
): Promise<WriteResult> {
  const { tokens, references, ifNotExists, tableFormat, partitionBy, properties } = statement;
  const { named, options } = parts;
  const query = { ...statement.query, with: [...statement.with, ...statement.query.with] };
  const parsed = { tokens, query, explain: undefined, references };
  const from = new QueryStream(
    await PreparedQuery.of(parsed, await openInputs(parsed, named, options), options),
    options,
  );
  const access = accessTo(place, parts);
  try {
    const definition = { tableFormat: tableFormat as CreateOptions["tableFormat"], partitionBy, properties };
    return (await create(place.location, { ...writing, ...access, ...definition, from })).result;
  } catch (error) {
    if (!ifNotExists || !hasCode(error, "already-exists")) throw error;
    // What is in the way may be files, and no table.
    const table = await openTable(place.location, access).catch(() => Promise.reject(error));
    const { snapshot } = OpenTable.sourceOf(table as OpenTable);
    if (!snapshot.writer) throw error;
    return unchanged(snapshot);
  }
}

export async function executeStatement(
  parts: QueryParts,
  writing: WriteOptions,
  branch: string | undefined,
): Promise<ExecuteResult> {
  const { pieces, named, options } = parts;
  const statement = parseWrite(pieces);
  if (!statement)
    throw new LakeError(
      "invalid-query",
      "expected INSERT, UPDATE, DELETE, MERGE or CREATE TABLE; a query goes to `query`",
    );
  const { tokens, target: reference } = statement;
  const found = locate(reference, tokens, named, options);
  if ("value" in found)
    throw tokens.error(`${found.name} holds rows, and is no table that can be written`, reference.at);
  if (
    branch !== undefined &&
    (!("location" in found) || statement.kind === "create" || Object.keys(found.state).length > 0)
  )
    throw invalidArgument(
      "`branch` (--branch) is for a table that exists, and that is named by its location or in a catalog",
    );
  const table = "location" in found ? found.location : found.table.location;
  if (statement.kind === "create") {
    if ("location" in found) return { ...(await createAs(statement, found, parts, writing)), table };
    if (statement.ifNotExists) return { ...unchanged(found.pinned.snapshot), table };
    throw tokens.error(`the table ${found.name} is there already`, reference.at, "already-exists");
  }
  const handle =
    "table" in found
      ? found.table
      : await openTable(found.location, { ref: branch, ...found.state, ...accessTo(found, parts) });
  const own = statement.references.filter(
    (other) => identityOf(locate(other, tokens, named, options)) === identityOf(found),
  );
  const others = { tokens, references: statement.references.filter((other) => !own.includes(other)) };
  const tables = {
    target: OpenTable.targetOf(handle as OpenTable),
    own,
    open: () => openInputs(others, named, options),
  };
  return { ...(await runStatement(statement, tables, writing)), table };
}

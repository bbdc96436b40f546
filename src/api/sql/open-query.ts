// From the names in a query to the tables and rows that they stand for.
import { findByName } from "../../base/field.ts";
import { remember } from "../../base/remember.ts";
import { formatName } from "../../catalogs/table-name.ts";
import { resourcesFor } from "../../engine/scheduler/resources.ts";
import type { EncoderResources } from "../../engine/write/encoding-queue.ts";
import { SCALAR_FUNCTIONS } from "../../expr/functions/registry.ts";
import type { Piece } from "../../expr/sql.ts";
import { suggestion } from "../../expr/suggest.ts";
import type { TableFunction } from "../../expr/syntax.ts";
import type { Tokens } from "../../expr/tokens.ts";
import { BatchStream } from "../../rows/out/row-stream.ts";
import { AGGREGATE_FUNCTIONS } from "../../sql/bind/aggregate-functions.ts";
import { WINDOW_FUNCTIONS } from "../../sql/bind/window-functions.ts";
import { parseStatement, type Statement, type TableReference } from "../../sql/parse/parse-query.ts";
import type { RowsInput, TableInput } from "../../sql/plan/plan.ts";
import { PreparedQuery } from "../../sql/prepared-query.ts";
import type { OpenOptions } from "../open-table.ts";
import { openLocation, openRows } from "./open-source.ts";
import type { NamedSource, QueryOptions } from "./query-options.ts";

type Input = TableInput | RowsInput;

const STATE_ARGUMENTS: Readonly<Record<string, keyof OpenOptions>> = {
  version: "version",
  snapshot: "snapshot",
  ref: "ref",
  as_of: "asOf",
};

export class QueryStream extends BatchStream {
  protected override readonly ownsBatches = true;
  readonly prepared: PreparedQuery;
  readonly #options: QueryOptions;

  constructor(prepared: PreparedQuery, options: QueryOptions, batches = () => prepared.batches()) {
    super(prepared.fields, batches, options.largeLists);
    this.prepared = prepared;
    this.#options = options;
  }

  protected override async resources(): Promise<EncoderResources> {
    return { ...(await resourcesFor(this.#options)), signal: this.#options.signal };
  }
}

function readArguments({ args, named, at }: TableFunction, tokens: Tokens): { location: string; state: OpenOptions } {
  const [first, second] = args;
  if (first?.kind !== "literal" || first.literal.type !== "string" || second)
    throw tokens.error("read takes one location, written out as text", at);
  const state = named.map(([name, value]) => {
    const option = Object.entries(STATE_ARGUMENTS).find(([word]) => word === name.text.toLowerCase())?.[1];
    if (!option)
      throw tokens.error(`read takes ${Object.keys(STATE_ARGUMENTS).join(", ")}, and not ${name.text}`, name.at);
    if (value.kind !== "literal" || value.literal.type === "null")
      throw tokens.error(`${name.text} must be written out`, value.at);
    return [option, option === "version" ? Number(value.literal.text) : value.literal.text];
  });
  return { location: first.literal.text, state: Object.fromEntries(state) };
}

/** What a name in a query stands for. */
export type Located =
  | NamedSource
  | { readonly name: string; readonly location: string; readonly state: OpenOptions; readonly inCatalog?: boolean };

export function locate(
  reference: TableReference,
  tokens: Tokens,
  named: readonly NamedSource[],
  options: QueryOptions,
): Located {
  if (reference.kind === "function") {
    if (!options.allowPaths)
      throw tokens.error(
        "read() is switched off; give the table in `tables`, or set allowPaths",
        reference.at,
        "unauthorized",
      );
    return { name: reference.alias?.name.text ?? "read()", ...readArguments(reference, tokens) };
  }
  const levels = reference.path.map(({ text }) => text);
  const [found, twin] = findByName(named, levels.join("."));
  if (twin)
    throw tokens.error(`${levels.join(".")} is ambiguous: it may mean ${found!.name} or ${twin.name}`, reference.at);
  const value = found && "value" in found && found.value;
  if (typeof value === "string" || value instanceof URL)
    return { name: found!.name, location: String(value), state: {} };
  if (found) return found;
  const name = formatName(levels);
  if (options.catalog !== undefined && levels.length > 1) return { name, location: name, state: {}, inCatalog: true };
  const known = named.map((one) => one.name);
  const way =
    known.length > 0
      ? `; there ${known.length > 1 ? "are" : "is"} ${known.join(", ")}`
      : "; name it with --table NAME=SOURCE (tables), or as namespace.name with a catalog";
  throw tokens.error(`unknown table ${name}${suggestion(name, known) || way}`, reference.at, "not-found");
}

/** The same for two names of one thing. */
export function identityOf(found: Located): unknown {
  if (!("location" in found)) return "table" in found ? found.table : found.value;
  return JSON.stringify([found.location.replace(/\/+$/, ""), found.state, found.inCatalog]);
}

/** What is named twice is opened once, so the whole query sees one state of it. */
export async function openInputs(
  { references, tokens }: Pick<Statement, "references" | "tokens">,
  named: readonly NamedSource[],
  options: QueryOptions,
): Promise<Map<TableReference, Input>> {
  const opened = new Map<unknown, Promise<Input>>();
  const open = async (found: Located): Promise<Input> => {
    const { name } = found;
    if ("pinned" in found) return { name, source: found.pinned };
    if ("value" in found) return remember(opened, identityOf(found), () => openRows(found.value, name, options));
    const { location, state, inCatalog } = found;
    return remember(opened, identityOf(found), () =>
      openLocation(location, name, inCatalog ? { catalog: options.catalog } : state, options),
    );
  };
  const inputs = await Promise.all(references.map((reference) => locate(reference, tokens, named, options)).map(open));
  return new Map(references.map((reference, at) => [reference, inputs[at]!]));
}

export async function openQuery(
  pieces: readonly Piece[],
  named: readonly NamedSource[],
  options: QueryOptions,
): Promise<QueryStream> {
  const statement = parseStatement(pieces);
  return new QueryStream(
    await PreparedQuery.of(statement, await openInputs(statement, named, options), options),
    options,
  );
}

export function listFunctions(): { group: string; names: string[]; takes: string; gives: string }[] {
  const groups = { ...SCALAR_FUNCTIONS, Aggregates: () => AGGREGATE_FUNCTIONS, Windows: () => WINDOW_FUNCTIONS };
  return Object.entries(groups).flatMap(([group, rows]) =>
    rows().map(({ names, takes, gives }) => ({ group, names: names.split(" "), takes, gives })),
  );
}

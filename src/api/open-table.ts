import { platform } from "#platform";
import { decodeUtf8 } from "../base/bytes.ts";
import { hasCode, LakeError } from "../base/lake-error.ts";
import { checkOptionNames } from "../base/option-names.ts";
import { floorDivide } from "../base/scalar.ts";
import { parseTimestamp } from "../base/temporal.ts";
import type { FoundTable } from "../catalogs/backend.ts";
import type { CatalogChoice } from "../catalogs/connect-catalog.ts";
import { detectTable } from "../formats/detect-table.ts";
import { isMetadataFile } from "../formats/iceberg/find-metadata.ts";
import { formatByName } from "../rows/in/file-part.ts";
import type { InputOptions } from "../rows/in/input-options.ts";
import type { FileInput } from "../rows/in/part.ts";
import type { Row } from "../rows/out/object-reader.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import { isGlob } from "../storage/find-files.ts";
import { baseName, parentOf } from "../storage/location.ts";
import { resolveLocation } from "../storage/open-storage.ts";
import type { Storage } from "../storage/storage.ts";
import type { StorageProperties } from "../storage/storage-config.ts";
import { checkStorageOptions } from "../storage/storage-keys.ts";
import type { OpenContext, StateChoice, TableFormat } from "../table/format.ts";
import { checkWholeNumber, invalidArgument } from "../table/scan-options.ts";
import type { StateName } from "../table/write/alteration.ts";
import { OpenTable, type Table } from "./table.ts";

/** Where a table is, and which state of it to read. At most one option may name a state; with none it is the newest. */
export interface OpenOptions {
  /** Whichever the format has of the next three, such as an earlier `table.state`. */
  state?: StateName | undefined;
  /** An Iceberg snapshot's id. Most do not fit a number, so give a bigint or a string. */
  snapshot?: bigint | string | number | undefined;
  /** A Delta version. */
  version?: number | bigint | undefined;
  /** An Iceberg branch or tag. */
  ref?: string | undefined;
  /** The state that was current then. Text without a zone is in UTC. */
  asOf?: Date | string | undefined;
  /** For a folder that is both Iceberg and Delta. `parquet` reads a folder's files as they are, even inside a table. */
  tableFormat?: Exclude<TableFormat, "files"> | undefined;
  /** How to read CSV and JSON Lines, where the files do not make that clear. */
  input?: Omit<InputOptions, "storage" | "storageOptions" | "name"> | undefined;
  /** Reads a catalog's Iceberg table by path at its highest metadata file, which may never have been committed. */
  guessVersion?: boolean | undefined;
  /** With one, the table is named `namespace.table`. */
  catalog?: CatalogChoice | undefined;
  /** A store of your own, in place of the one that the location's scheme names. */
  storage?: Storage | undefined;
  /** Endpoints and credentials, such as `s3.endpoint`. They win over the environment and over a catalog's. */
  storageOptions?: StorageProperties | undefined;
  /** Cancels the opening only. A scan takes a signal of its own. */
  signal?: AbortSignal | undefined;
  /** Gets each note of the table and of its scans and writes. Without it, a note is a process warning. */
  onWarning?: ((message: string) => void) | undefined;
}

const STATES: Record<TableFormat, readonly string[]> = {
  iceberg: ["snapshot", "ref", "asOf"],
  delta: ["version", "asOf"],
  parquet: [],
  files: [],
};
const STATE_NAMES = { snapshot: "a snapshot", version: "a version", ref: "a ref", asOf: "a time" } as const;
const FORMAT_NAMES = {
  iceberg: "an Iceberg table",
  delta: "a Delta table",
  parquet: "plain Parquet",
  files: "plain files",
} as const;
/** A table's metadata says so this early. */
const HEAD_BYTES = 4096;

function parseState({ state, snapshot, version, ref, asOf }: OpenOptions): StateChoice {
  if ([state, snapshot, version, ref, asOf].filter((given) => given !== undefined).length > 1) {
    throw invalidArgument("choose only one of a state, a snapshot, a version, a ref and a time");
  }
  checkWholeNumber("the version", version, 0);
  if (snapshot !== undefined) {
    if (typeof snapshot === "number" && !Number.isSafeInteger(snapshot))
      throw invalidArgument("this snapshot id has been rounded; pass it as a bigint or a string");
    if (!/^-?\d{1,19}$/.test(String(snapshot)))
      throw invalidArgument(`a snapshot id is a whole number, not ${snapshot}`);
    return { snapshot: BigInt(snapshot) };
  }
  if (asOf === undefined) return version === undefined ? { ref } : { version: Number(version) };
  const nanos = typeof asOf === "string" ? parseTimestamp(asOf.trim()) : undefined;
  const time =
    asOf instanceof Date ? asOf.getTime() : Number(nanos === undefined ? undefined : floorDivide(nanos, 1_000_000n));
  if (Number.isNaN(time)) throw invalidArgument(`${String(asOf)} is not a time; write it like 2026-01-31T12:00:00Z`);
  return { asOf: time };
}

type FoundFiles = Pick<FoundTable, "location" | "storage"> & { readonly format: "files"; readonly open?: undefined };

async function findTable(
  location: string | URL,
  options: OpenOptions,
  state: StateChoice,
): Promise<FoundTable | FoundFiles> {
  const { catalog, storage: own, storageOptions, signal, tableFormat, onWarning = platform.warn } = options;
  if (catalog !== undefined) {
    const { resolveCatalog } = await import("../catalogs/connect-catalog.ts");
    const access = { storage: own, storageOptions, signal };
    return (await resolveCatalog(catalog, { ...access, onWarning })).find(location as string, access);
  }
  checkStorageOptions(options, onWarning);
  const { storage, path } = resolveLocation(location, own, { properties: storageOptions });
  const store = new CheckedStorage(storage, signal);
  const files = { location: path, storage, format: "files" } as const;
  const found = await detectTable(path, tableFormat, state, store).catch((error: unknown) =>
    isGlob(path) && !tableFormat && hasCode(error, "not-found") ? undefined : Promise.reject(error),
  );
  return found && !(found.isFile && !tableFormat && (await isOtherFile(path, options, store)))
    ? { location: path, storage, ...found }
    : files;
}

/** Whether a file is neither Parquet nor an Iceberg table's metadata. */
async function isOtherFile(path: string, { input }: OpenOptions, store: CheckedStorage): Promise<boolean> {
  const isPlain = input?.sourceColumn === undefined && input?.onReject === undefined;
  if (isMetadataFile(path) || (isPlain && (input?.format ?? formatByName(path) ?? "parquet") === "parquet"))
    return false;
  if (!path.endsWith(".json")) return true;
  const head = await store.findPart(path, { offset: 0, length: HEAD_BYTES });
  return (
    baseName(parentOf(path)) !== "metadata" && !decodeUtf8(head?.bytes ?? new Uint8Array()).includes('"format-version"')
  );
}

/** `state` as the option that the format has for it. */
function spellState(state: StateName, format: TableFormat): OpenOptions {
  const isNumber = /^-?\d+$/.test(String(state));
  if (format === "delta" && isNumber) return { version: BigInt(state) };
  return isNumber || typeof state !== "string" ? { snapshot: state } : { ref: state };
}

/** CSV, JSON Lines or Arrow, which a query reads as they are. */
interface PlainFiles {
  readonly input: FileInput;
  asTable(): Promise<OpenTable>;
}

async function openPlainFiles(
  location: string | URL,
  path: string,
  context: OpenContext,
  options: OpenOptions,
): Promise<OpenTable | PlainFiles> {
  const { openFiles, tableOfInput } = await import("./files/open-files.ts");
  const input = await openFiles(location, path, context, {
    ...options.input,
    storage: options.storage,
    storageOptions: options.storageOptions,
  });
  return input instanceof OpenTable ? input : { input, asTable: () => tableOfInput(path, input, context) };
}

export async function openAt(location: string | URL, options: OpenOptions): Promise<OpenTable | PlainFiles> {
  platform.checkRuntime();
  checkOptionNames(options, [
    "state",
    ...Object.keys(STATE_NAMES),
    "tableFormat",
    "input",
    "guessVersion",
    "catalog",
    "storage",
    "storageOptions",
    "signal",
    "onWarning",
  ]);
  const { tableFormat, guessVersion, signal, onWarning = platform.warn } = options;
  if (tableFormat !== undefined && !["iceberg", "delta", "parquet"].includes(tableFormat))
    throw invalidArgument(`the table format must be iceberg, delta or parquet, not ${tableFormat}`);
  if (![undefined, true, false].includes(guessVersion)) throw invalidArgument("guessVersion is true or false");
  const given = parseState(options);
  const { format, location: path, storage, open } = await findTable(location, options, given);
  const state = options.state === undefined ? given : parseState(spellState(options.state, format));
  const context: OpenContext = { store: new CheckedStorage(storage, signal), state, guessVersion, warn: onWarning };
  if (tableFormat && format !== tableFormat)
    throw new LakeError("not-a-table", `this is not ${FORMAT_NAMES[tableFormat]}`, { file: path });
  for (const [name, phrase] of Object.entries(STATE_NAMES)) {
    if (state[name as keyof StateChoice] === undefined || STATES[format].includes(name)) continue;
    const choices = STATES[format].map((choice) => STATE_NAMES[choice as keyof StateChoice]).join(" or ");
    throw new LakeError(
      "invalid-argument",
      `${FORMAT_NAMES[format]} cannot be read at ${phrase}${choices && `; choose ${choices}`}`,
      { file: path },
    );
  }
  if (!open) return openPlainFiles(location, path, context, options);
  try {
    return new OpenTable(path, await open(context), context);
  } catch (error) {
    // A folder may hold other files. If it has none, what was wrong with it as a table is the better answer.
    if (tableFormat || !hasCode(error, "not-a-table") || !error.reason.includes("no Parquet files")) throw error;
    return openPlainFiles(location, path, context, options).catch((other: unknown) =>
      Promise.reject(hasCode(other, "not-found") ? error : other),
    );
  }
}

/**
 * Opens an Iceberg folder or metadata file, a Delta folder, or a catalog's table. It also opens, to be read, a file, folder or
 * glob of Parquet, CSV, JSON Lines or Arrow.
 * `R` types its rows; `lakekit schema --format ts` prints it.
 *
 * @example
 * const orders = await openTable<{ order_id: bigint; total: string | null }>("s3://lake/orders");
 * for await (const { total } of orders.scan({ select: ["total"] }).rows()) console.log(total);
 */
export async function openTable<R extends object = Row>(
  location: string | URL,
  options: OpenOptions = {},
): Promise<Table<R>> {
  const found = await openAt(location, options);
  return (found instanceof OpenTable ? found : await found.asTable()) as Table as Table<R>;
}

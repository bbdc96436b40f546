// Opening one input of a query. A table or Parquet is scanned, with all its pruning. Anything else is read as a write's input is.
import { platform } from "#platform";
import { LakeError } from "../../base/lake-error.ts";
import { resourcesFor } from "../../engine/scheduler/resources.ts";
import { FileInput } from "../../rows/in/part.ts";
import { isArrow, toInput, type WriteData } from "../../rows/in/to-input.ts";
import { DeferredStream } from "../../rows/out/deferred-stream.ts";
import { BatchStream } from "../../rows/out/row-stream.ts";
import type { RowsInput, TableInput } from "../../sql/plan/plan.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import { type OpenOptions, openAt } from "../open-table.ts";
import { OpenTable } from "../table.ts";
import type { QueryOptions } from "./query-options.ts";

export async function openRows(given: unknown, name: string, options: QueryOptions): Promise<RowsInput> {
  const data = given instanceof DeferredStream ? await given.prepare() : given;
  if (data instanceof BatchStream) return { name, ...BatchStream.contents(data) };
  if (
    typeof data !== "object" ||
    data === null ||
    !(data instanceof FileInput || Symbol.iterator in data || Symbol.asyncIterator in data)
  )
    throw invalidArgument(
      `${name} is neither a table nor a location, nor rows: Arrow data, a scan, a query, readInput's result or an iterable of plain objects`,
    );
  const { signal, onWarning = platform.warn } = options;
  const request = { threads: (await resourcesFor(options)).threads, signal, onWarning };
  let first: ReturnType<typeof toInput> | undefined = toInput(data as WriteData);
  const fields = await first.describe([], request);
  const isLasting = Array.isArray(data) || data instanceof FileInput || isArrow(data);
  async function* batches(): ReturnType<RowsInput["batches"]> {
    if (!first && !isLasting)
      throw new LakeError("invalid-input", `the rows of ${name} can be read only once, and this query has run before`);
    const input = first ?? toInput(data as WriteData);
    first = undefined;
    yield* input.batches(fields, request);
  }
  return { name, fields, batches };
}

/** `more` is the catalog, or what `read()` was given besides. */
export async function openLocation(
  location: string,
  name: string,
  more: OpenOptions,
  options: QueryOptions,
): Promise<TableInput | RowsInput> {
  const { storage, storageOptions, signal, onWarning, input } = options;
  const found = await openAt(location, { ...more, storage, storageOptions, signal, onWarning, input });
  return found instanceof OpenTable
    ? { name, source: OpenTable.sourceOf(found) }
    : openRows(found.input, name, options);
}

import type { Field } from "../base/field.ts";
import { checkOptionNames } from "../base/option-names.ts";
import type { Batch } from "../columns/column.ts";
import { freeBatch } from "../columns/free-batch.ts";
import type { ScanReport } from "../engine/scan/report.ts";
import { resourcesFor } from "../engine/scheduler/resources.ts";
import type { EncoderResources } from "../engine/write/encoding-queue.ts";
import { type BoundFilter, parseFilter } from "../expr/parse-filter.ts";
import { parseOrdering, type SortKey, selectFields } from "../expr/select-fields.ts";
import type { Row } from "../rows/out/object-reader.ts";
import { BatchStream, type BatchWish, type RowStream } from "../rows/out/row-stream.ts";
import type { ScanBatch } from "../rows/out/scan-batch.ts";
import { countRows } from "./count-rows.ts";
import type { Source } from "./format.ts";
import { PlannedScan, scopeOf } from "./planned-scan.ts";
import { checkScanOptions, DEFAULT_BATCH_ROWS, type ScanOptions } from "./scan-options.ts";

/** The rows of a table that a filter keeps. Leaving a loop over them stops the work. */
export interface Scan<R = Row> extends RowStream<R> {
  [Symbol.asyncIterator](): AsyncIterator<ScanBatch>;
  /** From metadata where that proves it, and by reading the rest. */
  count(): Promise<bigint>;
  /** Runs the scan, discards its rows, and tells what it read and skipped. */
  explain(): Promise<ScanReport>;
}

interface Query {
  readonly source: Source;
  readonly options: ScanOptions;
  readonly fields: readonly Field[];
  readonly where: BoundFilter;
  readonly order: readonly SortKey[] | undefined;
}

async function* inOrder(
  run: PlannedScan,
  { fields, options }: Query,
  keys: readonly SortKey[],
): AsyncGenerator<{ batch: Batch }> {
  const { scanInOrder } = await import("./ordered-scan.ts");
  const [limit, batchRows] = [Number(options.limit), Number(options.batchSize ?? DEFAULT_BATCH_ROWS)];
  yield* scanInOrder(run, { ...(await resourcesFor(options)), fields, keys, limit, batchRows });
}

async function* batchesOf(
  query: Query,
  { small }: BatchWish,
  onEnd?: (report: ScanReport) => void,
): AsyncGenerator<Batch> {
  const { source, options, fields, where, order } = query;
  const run = new PlannedScan(source, where, options);
  const smallBatches = small && options.batchSize === undefined;
  try {
    for await (const { batch } of order && options.limit
      ? inOrder(run, query, order)
      : run.read(fields, run.plan(fields), { ...options, smallBatches })) {
      run.returned(batch.rows);
      yield batch;
    }
    run.finish();
    onEnd?.(run.report);
  } catch (error) {
    throw run.failed(error);
  } finally {
    run.close();
  }
}

class TableScan extends BatchStream implements Scan {
  protected override readonly ownsBatches = true;
  readonly #query: Query;

  constructor(query: Query) {
    super(query.fields, (wish) => batchesOf(query, wish), query.options.largeLists);
    this.#query = query;
  }

  override [Symbol.asyncIterator](): AsyncGenerator<ScanBatch> {
    return super[Symbol.asyncIterator]() as AsyncGenerator<ScanBatch>;
  }

  protected override async resources(): Promise<EncoderResources> {
    const { options } = this.#query;
    return { ...(await resourcesFor(options)), signal: options.signal };
  }

  async count(given: object = {}): Promise<bigint> {
    checkOptionNames(given, []);
    const { source, where, options } = this.#query;
    const run = new PlannedScan(source, where, options);
    try {
      let total = 0n;
      await countRows(run, (_, rows) => (total += BigInt(rows)), options.limit);
      if (options.limit !== undefined && total > options.limit) total = BigInt(options.limit);
      run.returned(Number(total));
      run.finish();
      return total;
    } catch (error) {
      throw run.failed(error);
    } finally {
      run.close();
    }
  }

  async explain(given: object = {}): Promise<ScanReport> {
    checkOptionNames(given, []);
    let report: ScanReport | undefined;
    for await (const batch of batchesOf(this.#query, {}, (final) => (report = final))) freeBatch(batch);
    return report!;
  }
}

/** Checks the options against the schema, and reads nothing. */
export function openScan(source: Source, given: ScanOptions): Scan {
  checkScanOptions(given);
  const options = { ...given };
  const scope = scopeOf(source.snapshot);
  const order = options.orderBy === undefined ? undefined : parseOrdering(options.orderBy, scope);
  return new TableScan({
    source,
    options,
    fields: selectFields(options.select, scope),
    where: parseFilter(options.where, scope),
    order,
  });
}

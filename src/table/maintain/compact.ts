import type { Field, FieldPath } from "../../base/field.ts";
import type { Batch } from "../../columns/column.ts";
import type { WrittenFile } from "../../engine/write/data-layout.ts";
import type { Staging } from "../../engine/write/staging.ts";
import { EVERY_ROW, parseFilter } from "../../expr/parse-filter.ts";
import { parseOrdering } from "../../expr/select-fields.ts";
import type { TableWriter } from "../format.ts";
import type { PlannedFile } from "../plannable.ts";
import { checkWholeNumber, invalidArgument } from "../scan-options.ts";
import { unchanged } from "../write/commit-loop.ts";
import { describeFields, describeFile, filesByPath, type ReadSet, readSetOf } from "../write/read-set.ts";
import { rereading } from "../write/retry.ts";
import { type Transaction, transact, type WriteTarget } from "../write/transaction.ts";
import { checkWriteOptions, type WriteResult } from "../write/write-options.ts";
import { hilbertOrder, MOST_CLUSTER_COLUMNS } from "./hilbert-order.ts";
import type { CompactOptions } from "./maintenance-options.ts";
import { compactableFiles, type Packing, packFiles, sizeOfFiles } from "./pack-files.ts";

/** A bin whose files other commits keep changing is given up after so many rewrites. */
const MOST_REWRITES = 3;

interface Rewrite {
  readonly paths: readonly string[];
  /** The files and deletes that `added` was made from. */
  readonly source: string;
  readonly added: readonly WrittenFile[];
  readonly staging: Staging;
  readonly count: number;
}

export function describeSource(fields: readonly Field[], files: readonly PlannedFile[]): string {
  return [describeFields(fields), ...files.map(describeFile).sort()].join("\n");
}

export function packingOf(writer: TableWriter, { targetSize, sortBy, clusterBy }: CompactOptions): Packing {
  const { targetFileBytes, specId } = writer.layout(true);
  return { targetBytes: targetSize ?? targetFileBytes, specId, isSorted: (sortBy ?? clusterBy) !== undefined };
}

function clusterPaths(text: string, fields: readonly Field[]): FieldPath[] {
  const keys = parseOrdering(text, { fields, hidden: [] });
  if (keys.length > MOST_CLUSTER_COLUMNS || keys.some(({ descending, nullsFirst }) => descending || nullsFirst))
    throw invalidArgument(`clusterBy is up to ${MOST_CLUSTER_COLUMNS} columns, without an order`);
  return keys.map(({ path }) => path);
}

/** `read` gives the rows of `files`, with the fields that it is asked for. */
export async function rewriteRows(
  transaction: Transaction,
  writer: TableWriter,
  files: readonly Pick<PlannedFile, "rowCount" | "size">[],
  read: (fields: readonly Field[]) => AsyncIterable<Batch>,
  options: CompactOptions,
  staging: Staging,
): Promise<WrittenFile[]> {
  const [own, { sortBy, clusterBy }] = [writer.layout(true), options];
  const { fields } = own;
  const paths = clusterBy === undefined ? (own.clusterBy ?? []) : clusterPaths(clusterBy, fields);
  const rows = files.reduce((count, { rowCount, size }) => count + (rowCount ?? size), 0);
  let { order } = own;
  if (sortBy !== undefined) order = { keys: parseOrdering(sortBy, { fields, hidden: [] }) };
  else if (paths.length > 0) order = await hilbertOrder(fields, paths, rows, read);
  const layout = { ...own, order, targetFileBytes: packingOf(writer, options).targetBytes };
  return transaction.write(read(fields), layout, staging, { ownsBatches: true });
}

async function rewrite(
  readSet: ReadSet,
  files: readonly PlannedFile[],
  options: CompactOptions,
  count: number,
): Promise<Rewrite> {
  const { transaction, writer, fields } = readSet;
  // A scan of its own, so that the deletes that it loads are freed with it.
  const run = transaction.scan(writer.snapshot, EVERY_ROW);
  async function* read(wanted: readonly Field[]): AsyncGenerator<Batch> {
    for await (const { batch } of run.read(wanted, [files.map((file) => ({ ...file, filter: true }))], {})) yield batch;
  }
  const staging = transaction.staging.part();
  const added = await staging.unlessFailing(() => rewriteRows(transaction, writer, files, read, options, staging));
  transaction.endScan(run);
  return {
    paths: [...new Set(files.map(({ file }) => file))],
    source: describeSource(fields, files),
    added,
    staging,
    count,
  };
}

export function planCompaction(
  transaction: Transaction,
  writer: TableWriter,
  { where }: CompactOptions,
): Promise<ReadSet> {
  return readSetOf(transaction, writer, parseFilter(where, { ...writer.snapshot.scope, hidden: [] }));
}

/** Nothing is read, so the number of new files is an estimate. */
async function estimate(first: ReadSet, options: CompactOptions): Promise<WriteResult> {
  const packing = packingOf(first.writer, options);
  const groups = compactableFiles(first.files, packing);
  const filesAdded = groups.reduce((count, group) => count + Math.ceil(sizeOfFiles(group) / packing.targetBytes), 0);
  return { ...unchanged(first.writer.snapshot), filesAdded, filesRemoved: groups.flat().length };
}

/** A bin is committed only if its files still have the deletes that it was made with, so that no delete is undone. */
export function compact(target: WriteTarget, options: CompactOptions): Promise<WriteResult> {
  checkWriteOptions(options, ["where", "sortBy", "clusterBy", "targetSize"]);
  checkWholeNumber("the target size in bytes", options.targetSize, 1);
  if (!["string", "undefined"].includes(typeof options.sortBy))
    throw invalidArgument("sortBy is text, such as a, b DESC");
  if (options.clusterBy !== undefined && (typeof options.clusterBy !== "string" || options.sortBy !== undefined))
    throw invalidArgument("clusterBy is text, such as a, b, and does not go with sortBy");
  return transact(target, "compact", options, async (transaction) => {
    const plan = async (): Promise<ReadSet> => planCompaction(transaction, await transaction.begin(), options);
    let rewrites: Rewrite[] = [];
    const first = await rereading(async () => {
      const planned = await plan();
      if (options.sortBy !== undefined) parseOrdering(options.sortBy, { ...planned.writer.snapshot.scope, hidden: [] });
      if (options.clusterBy !== undefined) clusterPaths(options.clusterBy, planned.writer.snapshot.scope.fields);
      // After a reread, what was rewritten before is checked with the rest at the commit.
      const done = new Set(rewrites.flatMap(({ paths }) => paths));
      const files = options.dryRun ? [] : planned.files.filter(({ file }) => !done.has(file));
      for (const bin of packFiles(files, packingOf(planned.writer, options)))
        rewrites.push(await rewrite(planned, bin, options, 1));
      return planned;
    });
    if (options.dryRun) return estimate(first, options);

    return transaction.commit(async (writer) => {
      const now = writer === first.writer ? first : await planCompaction(transaction, writer, options);
      const filesOf = filesByPath(now.files);
      for (const done of rewrites) {
        const files = filesOf(done.paths);
        if (describeSource(now.fields, files) === done.source) continue;
        if (done.count >= MOST_REWRITES)
          transaction.context.warn(
            `${files.length} files are left as they are, since other commits keep changing them`,
          );
        const again =
          done.count < MOST_REWRITES && files.length > 0 ? [await rewrite(now, files, options, done.count + 1)] : [];
        rewrites = rewrites.flatMap((one) => (one === done ? again : one));
        await done.staging.discard();
      }
      return {
        writer,
        added: rewrites.flatMap(({ added }) => added),
        removed: rewrites.flatMap(({ paths }) => filesOf(paths)),
      };
    });
  });
}

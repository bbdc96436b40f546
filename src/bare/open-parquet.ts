// The simplest planner: Parquet files with no table format over them.
import { DATE, LONG, type PrimitiveType, STRING } from "../core/data-type.ts";
import { type Field, field, pathName } from "../core/field.ts";
import { decodingFile, LakeError } from "../core/lake-error.ts";
import { prefetch } from "../core/prefetch.ts";
import { formatScalar, parseScalar } from "../core/scalar-text.ts";
import { constantStats, prune } from "../expr/prune.ts";
import { fieldsOf } from "../parquet/schema.ts";
import { openParquet } from "../scan/read-file.ts";
import type { FolderEntry } from "../storage/storage.ts";
import type { OpenContext, PlannedFile, Snapshot } from "../table/snapshot.ts";
import { type ListedFile, listParquet } from "./list-parquet.ts";
import { mergeFields, renumber } from "./merge-fields.ts";

const FOOTERS_AHEAD = 16;

/** A long or a date if every value is spelled exactly as one, so that `007` stays text. */
function partitionType(name: string, files: readonly ListedFile[]): PrimitiveType {
  const texts = [...new Set(files.flatMap(({ partition }) => partition.get(name) ?? []))];
  const fits = (type: PrimitiveType): boolean =>
    texts.every((text) => {
      const value = parseScalar(text, type);
      return value !== undefined && formatScalar(value, type) === text;
    });
  return (texts.length > 0 && [LONG, DATE].find(fits)) || STRING;
}

/** Opens one file, or a folder if `entries` lists it. Every footer is read, so that no column goes unseen. */
export async function openBareParquet(
  location: string,
  entries: readonly FolderEntry[] | undefined,
  { store }: OpenContext,
  isForced = false,
): Promise<Snapshot> {
  const listed = entries
    ? await listParquet(store, location, entries, isForced)
    : [{ file: location, partition: new Map() }];
  if (listed.length === 0) {
    throw new LakeError(
      "not-a-table",
      "not a table: it has no _delta_log, no Iceberg metadata folder and no Parquet files",
      { file: location },
    );
  }
  let stored: Field[] | undefined;
  const files: (ListedFile & { size: number; rows: number })[] = [];
  for await (const [entry, { nodes, size, rows }] of prefetch(
    listed,
    FOOTERS_AHEAD,
    async (item) => [item, await openParquet(store, item.file)] as const,
  )) {
    stored = decodingFile(entry.file, () => (stored ? mergeFields(stored, fieldsOf(nodes)) : fieldsOf(nodes)));
    files.push({ ...entry, size, rows });
  }
  // Where the files hold a folder's column too, theirs is the one with a type.
  const names = [...new Set(listed.flatMap(({ partition }) => [...partition.keys()]))].filter(
    (name) => !stored!.some((column) => column.name === name),
  );
  const fields = renumber([...stored!, ...names.map((name) => field(name, partitionType(name, listed)))]);
  const partitionFields = fields.slice(stored!.length);

  return {
    format: "parquet",
    scope: { fields, hidden: [] },
    match: { by: "name", exactly: true },
    features: [],
    partitionBy: partitionFields.map((column) => pathName([column])),
    properties: new Map(),
    async *plan({ filter: whole, report }) {
      const planned = files.flatMap(({ file, size, rows, partition }): PlannedFile[] => {
        const texts = partitionFields.map(({ name }) => partition.get(name) ?? null);
        const constants = new Map(
          partitionFields.map(({ key, type }, at) => [
            key,
            texts[at] === null ? null : parseScalar(texts[at]!, type as PrimitiveType)!,
          ]),
        );
        const filter = prune(whole, (key) => (constants.has(key) ? constantStats(constants.get(key)!) : undefined));
        return filter === false
          ? []
          : [{ file, format: "parquet", size, rowCount: rows, constants, filter, partition: () => [...partition] }];
      });
      report.files += files.length;
      report.filesSkippedByPartition += files.length - planned.length;
      yield planned;
    },
    history: undefined,
    refresh: async (context) =>
      openBareParquet(location, entries && (await context.store.list(location)), context, isForced),
  };
}

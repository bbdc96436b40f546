// One schema for Parquet files, and for each file the values of the columns that it does not store.
import { type Field, field, findByName } from "../../base/field.ts";
import { decodingFile, LakeError } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import { remember } from "../../base/remember.ts";
import type { Value } from "../../base/scalar.ts";
import { openParquet } from "../../engine/scan/read-file.ts";
import { folderColumns } from "../../rows/in/hive-folders.ts";
import { parquetFields } from "../../rows/in/parquet-fields.ts";
import { parseValue } from "../../rows/in/parse-value.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { PlannedFile } from "../../table/plannable.ts";
import { FILES_AHEAD, type ListedFile } from "./list-parquet.ts";
import { hasTwins, mergeFields, renumber } from "./merge-fields.ts";

export interface FolderSchema {
  readonly fields: readonly Field[];
  /** Those that only the folders give. */
  readonly partitionFields: readonly Field[];
  /** Whether a column must be spelled in each file as it is in `fields`. */
  readonly isCaseExact: boolean;
  readonly files: readonly Omit<PlannedFile, "filter">[];
}

export async function folderSchema(
  store: CheckedStorage,
  root: string,
  listed: readonly ListedFile[],
): Promise<FolderSchema> {
  const columns = folderColumns(listed.map(({ folders }) => folders));
  let stored: Field[] | undefined;
  let respelled: string | undefined;
  const read = [];
  for await (const [file, footer] of prefetch(
    listed,
    FILES_AHEAD,
    async ({ file }) => [file, await openParquet(store, file)] as const,
  )) {
    const { fields, index } = parquetFields(footer);
    stored = decodingFile(file, () => (stored ? mergeFields(stored, fields, (name) => (respelled = name)) : fields));
    const lacks = columns.map(({ name }) => findByName(fields, name).length === 0);
    read.push({ file, size: footer.size, rowCount: footer.rows, index, lacks });
  }
  if (respelled !== undefined && hasTwins(stored!)) {
    const reason = `the files spell column ${respelled} in more than one letter case, and some have columns that differ in nothing else`;
    throw new LakeError("schema-mismatch", reason, { file: root });
  }
  // Where the files hold a folder's column too, theirs is the one with a type.
  const added = columns.filter(({ name }) => findByName(stored!, name).length === 0);
  const fields = renumber([...stored!, ...added.map(({ name, type }) => field(name, type))]);
  const targets = columns.map(({ name }) => findByName(fields, name)[0]!);

  const parsed = columns.map(() => new Map<string | null, Value>());
  const files = read.map(({ index, lacks, ...file }, at) => {
    const constants = new Map<number, Value>();
    for (const [column, target] of targets.entries()) {
      const text = columns[column]!.texts[at] ?? null;
      if (!lacks[column]) continue;
      const value = remember(parsed[column]!, text, () => parseValue(text, target, `the folder of ${file.file}`));
      constants.set(target.key, value);
    }
    const sequences =
      index &&
      new Map([[findByName(fields, index.name)[0]!.key, { first: index.first, step: index.step, stored: false }]]);
    const partition = (): [string, string | null][] =>
      columns.flatMap(({ name, texts }) => (texts[at] === undefined ? [] : [[name, texts[at]]]));
    return { ...file, format: "parquet", constants, sequences, partition };
  });
  return { fields, partitionFields: fields.slice(stored!.length), isCaseExact: respelled === undefined, files };
}

// `add-files`: Parquet files become a table's as they are. Only their footers are read, unless the table has constraints.

import { decodingFile, LakeError, unsupported } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import { remember } from "../../base/remember.ts";
import { openParquet } from "../../engine/scan/read-file.ts";
import type { DataLayout, WrittenFile } from "../../engine/write/data-layout.ts";
import { EVERY_ROW } from "../../expr/parse-filter.ts";
import { checkStorable } from "../../rows/in/check-storable.ts";
import { folderColumns, folderValue } from "../../rows/in/hive-folders.ts";
import { parquetFields } from "../../rows/in/parquet-fields.ts";
import { fileSystem } from "../../storage/local-storage.ts";
import { baseName, canonical } from "../../storage/location.ts";
import type { OpenContext, TableWriter } from "../format.ts";
import type { PlannedFile } from "../plannable.ts";
import type { Proposal } from "../write/commit-loop.ts";
import { taskOfWritten } from "../write/file-tasks.ts";
import type { WriteTarget } from "../write/transaction.ts";
import { type Transaction, transact } from "../write/transaction.ts";
import type { WriteOptions, WriteResult } from "../write/write-options.ts";
import { checkWriteOptions } from "../write/write-options.ts";
import { noteAdoption } from "./adopted-files.ts";
import type { ForeignFile } from "./fit-file.ts";
import { fitFile, folderConstants } from "./fit-file.ts";

const FOOTERS_AHEAD = 16;

/** For each file, the text of every `name=value` folder in its path. */
function folderTexts(files: readonly ForeignFile[]): Map<string, string | null>[] {
  const columns = folderColumns(
    files.map(({ file }) =>
      file
        .split("/")
        .slice(0, -1)
        .flatMap((name) => [folderValue(name)].filter((value) => value !== undefined)),
    ),
  );
  return files.map(
    (_, at) =>
      new Map(columns.flatMap(({ name, texts }) => (texts[at] === undefined ? [] : [[name, texts[at]] as const]))),
  );
}

async function checkRows(
  transaction: Transaction,
  writer: TableWriter,
  layout: DataLayout,
  tasks: readonly PlannedFile[],
): Promise<void> {
  const run = transaction.scan(writer.snapshot, EVERY_ROW);
  for await (const { task, batch } of run.read(layout.fields, [tasks], {}))
    decodingFile(task.file, () => layout.check!(batch));
}

async function fitAll(transaction: Transaction, base: TableWriter, files: readonly ForeignFile[]): Promise<Proposal> {
  const [{ store }, texts] = [transaction.context, folderTexts(files)];
  const [computed] = [...base.generated, ...base.identities];
  if (computed)
    throw unsupported(
      `the table works out its column ${computed.field.name} itself, so its rows must be appended`,
      base.root,
    );
  let writer = base;
  let layout = writer.layout(false);
  const [added, tasks]: [WrittenFile[], PlannedFile[]] = [[], []];
  for await (const [at, footer] of prefetch(
    files.keys(),
    FOOTERS_AHEAD,
    async (at) => [at, await openParquet(store, files[at]!.file)] as const,
  )) {
    const { file } = files[at]!;
    decodingFile(file, () => {
      checkStorable(parquetFields(footer).fields);
      const mapped = writer.withNamesOf?.(footer.nodes) ?? writer;
      if (mapped !== writer) [writer, layout] = [mapped, mapped.layout(false)];
      const constants = folderConstants(footer, files[at]!, texts[at]!, layout);
      const fitted = footer.rows > 0 ? [fitFile(writer, layout, file, footer, constants)] : [];
      added.push(...fitted);
      tasks.push(...fitted.map((one) => ({ ...taskOfWritten(one), constants })));
    });
  }
  if (layout.check) await checkRows(transaction, writer, layout, tasks);
  return { writer, added, rows: { rowsAdded: added.reduce((rows, file) => rows + file.rows, 0) } };
}

async function checkNew(
  transaction: Transaction,
  { snapshot }: TableWriter,
  files: readonly ForeignFile[],
): Promise<void> {
  const { store } = transaction.context;
  const byName = new Map<string, string[]>();
  for (const { file } of files) remember(byName, baseName(file), () => []).push(file);
  // A link gives a local file a second name.
  const placeOf = async (file: string): Promise<string> =>
    store.isLocal && (await store.find(file)) ? fileSystem().realPath(canonical(file)) : canonical(file);
  const places = new Set<string>();
  const claim = async (file: string, reason: string): Promise<void> => {
    const place = await placeOf(file);
    if (places.has(place)) throw new LakeError("already-exists", `${reason}; nothing was added`, { file });
    places.add(place);
  };
  for await (const group of transaction.scan(snapshot, EVERY_ROW).plan([]))
    for (const { file } of group) if (byName.has(baseName(file))) places.add(await placeOf(file));
  const held = new Set(places);
  for (const { file } of files)
    await claim(file, held.has(await placeOf(file)) ? "the table already has this file" : "this file is named twice");
}

export function addFiles(
  target: WriteTarget,
  list: (context: OpenContext) => Promise<ForeignFile[]>,
  options: WriteOptions,
): Promise<WriteResult> {
  checkWriteOptions(options, []);
  if (target.enclosing) throw unsupported("files cannot be added as part of a transaction");
  return transact(target, "insert", options, async (transaction) => {
    await transaction.begin();
    const files = await list(transaction.context);
    return transaction.commit(async (base) => {
      await checkNew(transaction, base, files);
      const proposal = await fitAll(transaction, base, files);
      if (!options.dryRun)
        await noteAdoption(
          transaction.context.store,
          base.root,
          files.map(({ file }) => file),
        );
      options.onProgress?.({ rowsWritten: proposal.rows!.rowsAdded! });
      return proposal;
    });
  });
}

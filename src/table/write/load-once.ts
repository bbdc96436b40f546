// `once`: a write takes only those files of its input that the table has not taken yet.
import { LakeError, unsupported } from "../../base/lake-error.ts";
import type { Staging } from "../../engine/write/staging.ts";
import type { Input } from "../../rows/in/input.ts";
import type { TableWriter } from "../format.ts";
import { invalidArgument } from "../scan-options.ts";
import type { Operation } from "./change.ts";
import { entriesOf, type FileEntry, LOADED_FILES, LoadedFiles } from "./loaded-files.ts";
import { type Transaction, transact, type WriteTarget } from "./transaction.ts";
import type { AppendOptions, WriteResult } from "./write-options.ts";

const NAMED_FILES = 10;
/** With this, other engines drop old marks, and every file would be loaded again. */
const MARK_RETENTION = "delta.setTransactionRetentionDuration";

type Work = (transaction: Transaction, input: Input) => Promise<WriteResult>;

/** Another copy of the job has committed some of the files. */
class TakenMeanwhile extends LakeError {}

function reportChanged(names: readonly string[], warn: (message: string) => void): void {
  for (const name of names.slice(0, NAMED_FILES))
    warn(`${name} has changed since it was loaded, and is not loaded again`);
  if (names.length > NAMED_FILES) warn(`so have ${names.length - NAMED_FILES} more files`);
}

async function loadNew(
  transaction: Transaction,
  entries: readonly FileEntry[],
  input: Input,
  work: Work,
): Promise<WriteResult> {
  const { store, warn } = transaction.context;
  const ledgerOf = async ({ snapshot, root }: TableWriter): Promise<LoadedFiles> =>
    LoadedFiles.read(store, root, (await snapshot.jobMarks!(store)).get(LOADED_FILES));
  const first = await transaction.begin();
  if (first.snapshot.properties.has(MARK_RETENTION))
    throw unsupported(`the table cannot remember its files while it has the property ${MARK_RETENTION}`, first.root);
  const ledger = await ledgerOf(first);
  const known = await ledger.find(entries);
  const fresh = entries.filter((entry) => !known.has(entry));
  const changed = [...known].flatMap(([{ file }, isSame]) => (isSame ? [] : [file.name]));

  let written: { on: bigint | undefined; id: bigint; staging: Staging } | undefined;
  async function marksFor(writer: TableWriter): Promise<Map<string, bigint>> {
    const on = (await writer.snapshot.jobMarks!(store)).get(LOADED_FILES);
    if (!written || written.on !== on) {
      const now = on === ledger.parts.at(-1)?.id ? ledger : await ledgerOf(writer);
      if (now !== ledger && (await now.find(fresh)).size > 0)
        throw new TakenMeanwhile("conflict", "another job has loaded the same files");
      await written?.staging.discard();
      written = undefined;
      const staging = transaction.staging.part();
      written = { on, id: await now.add(fresh, staging), staging };
    }
    return new Map([[LOADED_FILES, written.id]]);
  }
  if (fresh.length > 0) transaction.alsoMark(marksFor);
  const result = await work(transaction, input.files!.only(fresh.map(({ file }) => file)));
  reportChanged(changed, warn);
  return { ...result, inputFiles: { loaded: fresh.length, known: known.size, changed } };
}

/** As `transact`, for a write that takes `once`. */
export async function transactOnInput(
  target: WriteTarget,
  operation: Operation,
  input: Input,
  options: AppendOptions,
  work: Work,
): Promise<WriteResult> {
  if (!options.once) return transact(target, operation, options, (transaction) => work(transaction, input));
  if (!input.files)
    throw invalidArgument("`once` (--once) takes only files that have a path or URL, as readInput gives them");
  const { signal, onWarning = target.context.warn } = options;
  const entries = await entriesOf(await input.files.list({ signal, onWarning }));
  // Each round has fewer files than the one before.
  for (;;) {
    try {
      return await transact(target, operation, options, (transaction) => loadNew(transaction, entries, input, work));
    } catch (error) {
      if (!(error instanceof TakenMeanwhile)) throw error;
    }
  }
}

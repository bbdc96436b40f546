import { prefetch } from "../../base/prefetch.ts";
import { EVERY_ROW } from "../../expr/parse-filter.ts";
import type { PlannedFile } from "../plannable.ts";
import { readSetOf } from "../write/read-set.ts";
import { transact, type WriteTarget } from "../write/transaction.ts";
import { checkWriteOptions, type WriteOptions, type WriteResult } from "../write/write-options.ts";

const FILES_AHEAD = 16;

/** Delete files may have removed some of these already, which cannot be told without the file. */
function mostLiveRows({ rowCount = 0, positionDeletes: deletes }: PlannedFile): number {
  return rowCount - (deletes && "vector" in deletes ? deletes.vector.cardinality : 0);
}

/** Only data files are given up. Giving up a delete would bring rows back. */
export function repair(target: WriteTarget, options: WriteOptions): Promise<WriteResult> {
  checkWriteOptions(options, []);
  return transact(target, "delete", options, (transaction) =>
    transaction.commit(async (writer) => {
      const { files } = await readSetOf(transaction, writer, EVERY_ROW);
      const look = async (file: PlannedFile): Promise<PlannedFile | undefined> =>
        (await transaction.context.store.find(file.file)) ? undefined : file;
      const removed: PlannedFile[] = [];
      for await (const file of prefetch(files, FILES_AHEAD, look)) if (file) removed.push(file);
      return { writer, removed, rows: { rowsDeleted: removed.reduce((rows, file) => rows + mostLiveRows(file), 0) } };
    }),
  );
}

// A source and its mirror share their data files, so they are expired together, and a file goes only if neither needs it.

import { fileKey } from "./file-key.ts";
import type { TableKeeper } from "./table-keeper.ts";
import { NO_EXPIRY } from "./table-keeper.ts";

async function keysOf(groups: AsyncIterable<readonly string[]>): Promise<Set<string>> {
  const keys = new Set<string>();
  for await (const files of groups) for (const file of files) keys.add(fileKey(file));
  return keys;
}

/** A former source keeps its history, and so all its files, until it is dropped. */
export function withMirror(
  source: TableKeeper,
  mirror: TableKeeper,
  isRetired: boolean,
  reopen: () => Promise<TableKeeper>,
): TableKeeper {
  return {
    root: source.root,
    safeAge: Math.max(source.safeAge, mirror.safeAge),
    isReserved: (path) => source.isReserved(path) || (path.startsWith("metadata/") && mirror.isReserved(path)),
    checkFolder(paths) {
      for (const keeper of [source, mirror]) keeper.checkFolder?.(paths);
    },
    checkUnused: async (paths) => source.checkUnused?.(paths),
    valuesOfMark: async (name) => [...(await source.valuesOfMark(name)), ...(await mirror.valuesOfMark(name))],
    async *filesInUse(since) {
      yield* source.filesInUse(since);
      yield* mirror.filesInUse(since);
    },
    async expire(retention, isDryRun) {
      const ofMirror = isRetired ? NO_EXPIRY : await mirror.expire(retention, isDryRun);
      const own = await source.expire(retention, isDryRun);
      return {
        states: own.states,
        history: [...own.history, ...ofMirror.history],
        async unused() {
          const lists = [await own.unused(), await ofMirror.unused()];
          if (lists.every(({ length }) => length === 0)) return [];
          // In a dry run nothing has gone yet, so each side's files are those that it has, less those that it would free.
          const sides = isDryRun ? [source, mirror] : [await reopen()];
          const needed = await Promise.all(sides.map((keeper) => keysOf(keeper.filesInUse(Number.POSITIVE_INFINITY))));
          for (const [at, files] of isDryRun ? lists.entries() : [])
            for (const file of files) needed[at]!.delete(fileKey(file));
          return [...new Set(lists.flat())].filter((file) => !needed.some((keys) => keys.has(fileKey(file))));
        },
      };
    },
  };
}

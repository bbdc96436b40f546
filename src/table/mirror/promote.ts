// Makes a mirror the source. The old source is closed first, so the two never take writes at once. A promotion that was
// killed in between leaves both closed, with the same rows, and running it again ends it.

import type { OpenContext } from "../format.ts";
import type { WriteTarget } from "../write/transaction.ts";
import { transact } from "../write/transaction.ts";
import type { Direction } from "./direction.ts";
import { stateOf } from "./direction.ts";
import { MIRROR_OF, MIRROR_PREFIX, RETIRED_AT } from "./mirror-properties.ts";
import type { SyncOptions, SyncResult } from "./sync.ts";
import { syncOnce } from "./sync.ts";

export async function promote(
  target: WriteTarget,
  [direction, back]: readonly [Direction, Direction],
  options: SyncOptions,
  context: OpenContext,
): Promise<SyncResult> {
  const { dryRun, signal, onWarning } = options;
  const first = await syncOnce(target, direction, options, context);
  if (dryRun) return first.result;
  await transact(target, "sync", { signal, onWarning }, (transaction) =>
    transaction.commit(async (base) => {
      if (base.snapshot.properties.has(RETIRED_AT)) return { writer: base };
      // Whatever has been committed meanwhile must be known to fit, since nothing can be put right once the source is closed.
      await syncOnce(target, direction, options, context);
      const properties = {
        [MIRROR_OF]: back.idOf(first.mirror.source.snapshot),
        [RETIRED_AT]: String(stateOf(base.snapshot) ?? "none"),
        ...(base.snapshot.format === "iceberg" && { "gc.enabled": "false" }),
      };
      const writer = Object.entries(properties).reduce(
        (one, [setProperty, to]) => one.alter({ setProperty, to }).writer,
        base,
      );
      return { writer, operation: "alter" };
    }),
  );
  const { result, mirror, source } = await syncOnce(target, direction, options, context);
  // Jobs must not write their rows a second time.
  const jobMarks = new Map(
    [...(await source.jobMarks!(context.store))].filter(([name]) => !name.startsWith(MIRROR_PREFIX)),
  );
  const { state } = await transact(mirror, "sync", { signal, onWarning }, (transaction) =>
    transaction.commit((base) => ({ writer: direction.release(base), jobMarks })),
  );
  const { filesAdded, filesRemoved, filesChanged } = first.result;
  return { ...result, committed: true, filesAdded, filesRemoved, filesChanged, state };
}

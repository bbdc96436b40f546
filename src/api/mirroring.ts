// `sync`, and all else that an open table does with its mirror. It is loaded on first use.

import { unsupported } from "../base/lake-error.ts";
import { checkOptionNames } from "../base/option-names.ts";
import type { CatalogChoice } from "../catalogs/connect-catalog.ts";
import type { OpenedTable } from "../formats/iceberg/metadata-source.ts";
import { TO_DELTA } from "../formats/mirror/to-delta.ts";
import { TO_ICEBERG } from "../formats/mirror/to-iceberg.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import type { Snapshot } from "../table/format.ts";
import { compareMirror } from "../table/mirror/compare-mirror.ts";
import type { Direction } from "../table/mirror/direction.ts";
import { openMirror } from "../table/mirror/direction.ts";
import { dropMirror } from "../table/mirror/drop-mirror.ts";
import { FORMAT_NAMES, MIRROR_OF, RETIRED_AT } from "../table/mirror/mirror-properties.ts";
import { promote } from "../table/mirror/promote.ts";
import type { SyncOptions, SyncResult } from "../table/mirror/sync.ts";
import { newestOf, syncOnce } from "../table/mirror/sync.ts";
import { checkScanOptions, invalidArgument } from "../table/scan-options.ts";
import type { Mirroring, WriteTarget } from "../table/write/transaction.ts";

const FLAGS = ["dryRun", "rebuild", "promote", "drop"] as const;

/** To the table's mirror, and back. */
function directionsOf({ source, location }: WriteTarget): [Direction, Direction] {
  const { format, writer } = source.snapshot;
  if (!writer)
    throw unsupported(
      "only Iceberg and Delta tables have mirrors; `add-files --create` makes a table of Parquet files",
      location,
    );
  return format === "iceberg" ? [TO_DELTA, TO_ICEBERG] : [TO_ICEBERG, TO_DELTA];
}

function checkSyncOptions(options: SyncOptions): void {
  checkOptionNames(options, ["to", ...FLAGS, "formatVersion", "register", "threads", "memory", "signal", "onWarning"]);
  const { to, register, formatVersion } = options;
  if (!Object.hasOwn(FORMAT_NAMES, to)) throw invalidArgument("`to` is iceberg or delta");
  for (const name of FLAGS)
    if (![undefined, true, false].includes(options[name])) throw invalidArgument(`${name} is true or false`);
  if ([options.rebuild, options.promote, options.drop].filter(Boolean).length > 1)
    throw invalidArgument("choose only one of rebuild, promote and drop");
  if (to === "delta" && (register ?? formatVersion) !== undefined)
    throw invalidArgument("only an Iceberg mirror has a format version, or a name in a catalog");
  if (register && (options.promote || options.drop))
    throw invalidArgument(
      "`register` does not go with promote or drop; register a promoted table with `lakekit register`",
    );
  checkScanOptions({ threads: options.threads, memory: options.memory });
}

async function registerMirror(mirror: Snapshot, { register, signal, onWarning }: SyncOptions): Promise<void> {
  const { resolveCatalog } = await import("../catalogs/connect-catalog.ts");
  const catalog = await resolveCatalog(register!.catalog as CatalogChoice, { signal, onWarning });
  await catalog.pointAt(register!.name, (mirror.origin as OpenedTable).metadata);
}

export async function sync(target: WriteTarget, options: SyncOptions): Promise<SyncResult> {
  checkSyncOptions(options);
  const [directions, { signal = target.source.closed, onWarning = target.context.warn }] = [
    directionsOf(target),
    options,
  ];
  const [direction, back] = directions;
  const context = {
    ...target.context,
    store: new CheckedStorage(target.source.storage, signal),
    state: {},
    warn: onWarning,
  };
  const { snapshot } = target.source;
  const nothing = {
    committed: false,
    filesAdded: 0,
    filesRemoved: 0,
    filesChanged: 0,
    state: undefined,
    sourceState: undefined,
  };
  if (options.to === back.format) {
    const isPromoted =
      options.promote &&
      !snapshot.properties.has(MIRROR_OF) &&
      (await openMirror(snapshot, direction, context))?.properties.has(RETIRED_AT);
    if (isPromoted) return { ...nothing, state: snapshot.snapshotId ?? snapshot.version };
    throw invalidArgument(`the table was opened as ${FORMAT_NAMES[back.format]}, so its mirror is ${direction.format}`);
  }
  if (options.promote) return promote(target, directions, options, context);
  if (options.drop || options.rebuild) {
    const wasThere = await dropMirror(await newestOf(target, context), direction, options.dryRun === true, context);
    if (options.drop) return { ...nothing, committed: wasThere && !options.dryRun };
    if (wasThere && options.dryRun) return nothing;
  }
  const { result, mirror } = await syncOnce(target, direction, options, context);
  if (options.register && !options.dryRun) await registerMirror(mirror.source.snapshot, options);
  return result;
}

export function mirroringOf(target: WriteTarget): Mirroring {
  return {
    sync: (options) => sync(target, options as SyncOptions),
    open: (context) => openMirror(target.source.snapshot, directionsOf(target)[0], context),
    compare: (...given) => compareMirror(target, directionsOf(target)[0], ...given),
  };
}

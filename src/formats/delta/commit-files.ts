import { decodingFile, LakeError, unsupported } from "../../base/lake-error.ts";
import { asObject, type Properties } from "../../base/shape.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { CommitFiles } from "../../table/format.ts";
import type { PlannedFile } from "../../table/plannable.ts";
import { type AddFile, asMap, fileOf, identityOf, readActions } from "./actions.ts";
import { type Definition, definitionOf } from "./definition.ts";
import { commitTimes } from "./history.ts";
import { liveFiles } from "./live-files.ts";
import type { LogListing } from "./log-listing.ts";
import { type LogState, loadState } from "./log-state.ts";
import { type PlanSource, toTask } from "./plan.ts";

/** Old writers leave a removed file's size and partition out, so those are looked up in the version before. */
async function completed(
  removes: AddFile[],
  root: string,
  listing: LogListing,
  version: number,
  store: CheckedStorage,
): Promise<AddFile[]> {
  if (removes.every(({ action }) => action.partitionValues && typeof action.size === "number")) return removes;
  const wanted = new Set(removes.map(({ file, action }) => identityOf(file, action)));
  const found: AddFile[] = [];
  for await (const adds of liveFiles(store, root, await loadState(store, root, listing, version - 1)))
    for (const add of adds) if (wanted.has(identityOf(add.file, add.action))) found.push(add);
  return found;
}

function partitioningOf({ partitionFields }: Definition): string {
  return JSON.stringify(partitionFields.map(({ name, physicalName = name }) => physicalName.toLowerCase()).sort());
}

function partitioningOfFile({ action }: AddFile): string {
  const names = Object.keys(asMap(action.partitionValues, "partitionValues"));
  return JSON.stringify(names.map((name) => name.toLowerCase()).sort());
}

/** Yields what each commit after `after` did to rows, up to the source's version. */
export async function* commitsAfter(
  source: PlanSource,
  listing: LogListing,
  commits: ReadonlyMap<number, string>,
  after: number,
  store: CheckedStorage,
): AsyncGenerator<CommitFiles> {
  const { root, state, definition } = source;
  const times = await commitTimes(store, commits, after, state.version, definition.properties);
  let earlier: LogState | undefined;
  // A file of another partitioning would read with nulls in place of its values. But Spark leaves a null value out, so
  // where a file's names differ, its version's metadata decides.
  const checkPartitioning = async (files: readonly AddFile[], liveAt: number, file: string): Promise<void> => {
    const wanted = partitioningOf(definition);
    if (decodingFile(file, () => files.every((add) => partitioningOfFile(add) === wanted))) return;
    earlier = await loadState(store, root, listing, liveAt, earlier);
    if (partitioningOf(definitionOf(earlier, true)) !== wanted)
      throw unsupported("the table's partitioning has changed since; ask for the changes on one side of that", file);
  };
  for (let version = after + 1; version <= state.version; version++) {
    const file = commits.get(version);
    if (!file)
      throw new LakeError("not-found", `the commit of version ${version} is gone, so its changes are unknown`, {
        file: listing.folder,
      });
    const lines: Properties[] = [];
    for await (const group of readActions(store, file)) for (const line of group) lines.push(line);
    const [changes, adds, removes] = (["cdc", "add", "remove"] as const).map((kind) =>
      decodingFile(file, () =>
        lines.flatMap((line) => {
          const action = line[kind] ? asObject(line[kind], "a file action") : undefined;
          const counts = action && (kind === "cdc" || action.dataChange !== false);
          return counts ? [{ file: fileOf(root, action), action, source: file }] : [];
        }),
      ),
    ) as [AddFile[], AddFile[], AddFile[]];
    const tasksOf = async (files: readonly AddFile[], liveAt: number): Promise<PlannedFile[]> => {
      await checkPartitioning(files, liveAt, file);
      return decodingFile(file, () => files.map((add) => toTask(source, add)));
    };
    const hasChanges = changes.length > 0;
    yield {
      version,
      timestamp: times.get(version),
      removed: hasChanges ? [] : await tasksOf(await completed(removes, root, listing, version, store), version - 1),
      added: hasChanges ? [] : await tasksOf(adds, version),
      changeFiles: await tasksOf(changes, version),
    };
  }
}

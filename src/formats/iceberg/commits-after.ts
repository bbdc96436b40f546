import { own } from "../../base/shape.ts";
import { emptyReport } from "../../engine/scan/report.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { CommitFiles } from "../../table/format.ts";
import type { PlannedFile } from "../../table/plannable.ts";
import type { StateName } from "../../table/write/alteration.ts";
import { ancestryOf, resolveState } from "./history.ts";
import { listManifests } from "./list-manifests.ts";
import type { ManifestFile } from "./manifest.ts";
import type { SnapshotEntry } from "./metadata.ts";
import { type PlanSource, planSnapshot } from "./plan.ts";
import { relocator } from "./relocate.ts";

interface State {
  readonly snapshot: SnapshotEntry;
  readonly manifests: readonly ManifestFile[];
}

/** Where two states have the same deletes, a data manifest that both list holds no change. */
function changedManifests(state: State, other: State | undefined): readonly ManifestFile[] {
  const deletesOf = (manifests: readonly ManifestFile[] = []): string =>
    JSON.stringify(
      manifests
        .filter(({ holdsDeletes, liveEntries }) => holdsDeletes && liveEntries !== 0)
        .map(({ path }) => path)
        .sort(),
    );
  if (deletesOf(state.manifests) !== deletesOf(other?.manifests)) return state.manifests;
  const shared = new Set(other?.manifests.map(({ path }) => path));
  return state.manifests.filter(({ path, holdsDeletes }) => holdsDeletes || !shared.has(path));
}

/**
 * Each commit is the difference between its snapshot's files and those of the state before. So where `from` is no
 * ancestor, or snapshots in between have expired, the first commit given also holds what it takes to get there.
 */
export async function* commitsAfter(
  source: PlanSource,
  from: StateName | undefined,
  store: CheckedStorage,
): AsyncGenerator<CommitFiles> {
  const { metadata } = source;
  const start = from === undefined ? undefined : resolveState(metadata, from);
  const known = ancestryOf(metadata, start);
  const chain = [...ancestryOf(metadata, source.snapshot.id)].filter((snapshot) => !known.has(snapshot)).reverse();
  if (chain.length === 0 && start !== source.snapshot.id) chain.push(source.snapshot);
  if (chain.length === 0) return;

  const stateOf = async (snapshot: SnapshotEntry): Promise<State> => ({
    snapshot,
    manifests: await listManifests(store, snapshot, relocator(metadata, snapshot)),
  });
  const filesOf = async (state: State | undefined, other: State | undefined): Promise<PlannedFile[]> => {
    const groups: PlannedFile[][] = [];
    const request = { store, filter: true, keys: new Set<number>(), report: emptyReport() };
    for await (const group of state
      ? planSnapshot({ ...source, snapshot: state.snapshot, manifests: changedManifests(state, other) }, request)
      : [])
      groups.push(group);
    return groups.flat();
  };
  let before = start === undefined ? undefined : await stateOf(metadata.snapshots.get(start)!);
  for (const snapshot of chain) {
    const after = await stateOf(snapshot);
    if (own(snapshot.summary, "operation") !== "replace" || !before || snapshot.parentId !== before.snapshot.id) {
      const [removed, added] = await Promise.all([filesOf(before, after), filesOf(after, before)]);
      yield { version: snapshot.id, timestamp: snapshot.timestamp, changeFiles: [], added, removed };
    }
    before = after;
  }
}

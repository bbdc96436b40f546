import { decodingFile } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import { asLong, asObjects } from "../../base/shape.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { listManifests } from "./list-manifests.ts";
import { type ManifestFile, openManifest } from "./manifest.ts";
import type { SnapshotEntry, TableMetadata } from "./metadata.ts";
import { relocator } from "./relocate.ts";

const READS_AHEAD = 8;

/** Finds the files that snapshots use. A manifest that many share is read, and given, only once. */
export class FileWalker {
  /** Of the manifests seen so far. */
  readonly specIds = new Set<number | undefined>();
  readonly #store: CheckedStorage;
  readonly #seen = new Set<string>();

  constructor(store: CheckedStorage) {
    this.#store = store;
  }

  /** In groups, where a file comes before the one that refers to it. */
  async *files(metadata: TableMetadata, snapshots: Iterable<SnapshotEntry>): AsyncGenerator<string[]> {
    const store = this.#store;
    const isNew = (path: string): boolean => this.#seen.size < this.#seen.add(path).size;
    const statistics = ["statistics", "partition-statistics"].flatMap((key) =>
      asObjects(metadata.json[key] ?? [], key),
    );
    const list = async (snapshot: SnapshotEntry): Promise<[SnapshotEntry, readonly ManifestFile[]]> => [
      snapshot,
      await listManifests(store, snapshot, relocator(metadata, snapshot)),
    ];
    const unseen = [...snapshots].filter(({ id }) => isNew(String(id)));
    for await (const [snapshot, manifests] of prefetch(unseen, READS_AHEAD, list)) {
      const relocate = relocator(metadata, snapshot);
      yield* prefetch(
        manifests.filter(({ path }) => isNew(path)),
        READS_AHEAD,
        async (listed) => {
          const manifest = await openManifest(store, relocate(listed.path), listed);
          this.specIds.add(listed.specId);
          return [
            ...decodingFile(manifest.file, () => Array.from(manifest.files([]), ({ path }) => relocate(path))),
            manifest.file,
          ];
        },
      );
      const own = statistics
        .filter((file) => asLong(file["snapshot-id"], "snapshot-id") === snapshot.id)
        .map((file) => String(file["statistics-path"]));
      yield [...own, ...(typeof snapshot.manifests === "string" ? [snapshot.manifests] : [])].map(relocate);
    }
  }
}

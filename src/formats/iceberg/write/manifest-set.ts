import { prefetch } from "../../../base/prefetch.ts";
import { remember } from "../../../base/remember.ts";
import { leastOf } from "../../../base/scalar.ts";
import { asLong } from "../../../base/shape.ts";
import { Content, type ManifestFile, Status } from "../manifest.ts";
import type { Entry } from "./entry.ts";
import type { Listed, ManifestIo } from "./manifest-io.ts";
import { choiceProperty, numberProperty } from "./table-properties.ts";

const MANIFESTS_AHEAD = 8;
/** About what an entry takes in a manifest, to size those that are not written yet. */
const ENTRY_BYTES = 256;
const COUNTS = [
  "added_snapshot_id",
  "added_files_count",
  "existing_files_count",
  "deleted_files_count",
  "added_rows_count",
  "existing_rows_count",
  "deleted_rows_count",
];

/** A manifest of the new snapshot: one of its parent's, or entries that are to be written, or both. */
interface Slot {
  readonly stored: ManifestFile | undefined;
  readonly holdsDeletes: boolean;
  entries: Entry[] | undefined;
  isChanged: boolean;
}

/** Old writers left out what later versions demand. */
export const isComplete = ({ listed }: ManifestFile): boolean => COUNTS.every((name) => listed?.[name] != null);

export function listingOf({ listed }: ManifestFile): Listed {
  return { content: 0, sequence_number: 0, min_sequence_number: 0, ...listed };
}

const specOf = ({ stored, entries }: Slot): number | undefined => stored?.specId ?? entries?.[0]?.specId;
const filesOf = ({ stored, entries }: Slot): number => entries?.length ?? stored!.liveEntries!;

/** The manifests of a snapshot that is being made. Their order is the order in which files are read, so it is kept. */
export class ManifestSet {
  /** The entries that the snapshot adds or deletes. */
  readonly changes: Entry[] = [];
  readonly #io: ManifestIo;
  readonly #slots: Slot[];

  constructor(io: ManifestIo, parent: readonly ManifestFile[]) {
    this.#io = io;
    this.#slots = parent.map((stored) => ({
      stored,
      holdsDeletes: stored.holdsDeletes,
      entries: undefined,
      isChanged: !isComplete(stored),
    }));
  }

  async #load(slots: readonly Slot[]): Promise<void> {
    const load = async (slot: Slot): Promise<void> => {
      slot.entries ??= await this.#io.read(slot.stored!);
    };
    for await (const _ of prefetch(slots, MANIFESTS_AHEAD, load));
  }

  /** The live entries of data or of deletes, from all manifests or from the named ones. */
  async entries(holdsDeletes: boolean, paths?: ReadonlySet<string>): Promise<Entry[]> {
    const slots = this.#slots.filter(
      (slot) => slot.holdsDeletes === holdsDeletes && (!paths || paths.has(slot.stored?.path ?? "")),
    );
    await this.#load(slots);
    return slots.flatMap(({ entries }) => entries!.filter(({ status }) => status !== Status.Deleted));
  }

  /** No live data file of the parent that stays is older than this. */
  leastSequenceNumber(newest: bigint): bigint {
    const numbers = this.#slots
      .filter(({ holdsDeletes }) => !holdsDeletes)
      .flatMap(({ stored, entries }) =>
        entries
          ? entries.filter(({ status }) => status === Status.Existing).map((entry) => entry.sequence_number!)
          : [asLong(stored!.listed?.min_sequence_number ?? 0, "min_sequence_number")],
      );
    return leastOf(numbers, newest);
  }

  /** Takes results of `entries`. */
  remove(entries: readonly Entry[]): void {
    const gone = new Set(entries);
    for (const slot of this.#slots) {
      if (!slot.entries?.some((entry) => gone.has(entry))) continue;
      slot.isChanged = true;
      slot.entries = slot.entries.map((entry) => (gone.has(entry) ? { ...entry, status: Status.Deleted } : entry));
    }
    for (const entry of entries) this.changes.push({ ...entry, status: Status.Deleted });
  }

  add(entries: readonly Entry[]): void {
    const slots = new Map<string, Slot>();
    for (const entry of entries) {
      const holdsDeletes = entry.data_file.content !== Content.Data;
      remember(slots, `${holdsDeletes} ${entry.specId}`, () => ({
        stored: undefined,
        holdsDeletes,
        entries: [],
        isChanged: true,
      })).entries!.push(entry);
      this.changes.push(entry);
    }
    this.#slots.push(...slots.values());
  }

  /**
   * Once there are enough small manifests of a kind, the newest are merged, back to one that is far larger than they
   * are together. So an entry is rewritten a few times in all, and not at every merge.
   */
  #merge(properties: ReadonlyMap<string, string>, all: boolean): Slot[][] {
    const target = numberProperty(properties, "commit.manifest.target-size-bytes");
    const enough =
      choiceProperty(properties, "commit.manifest-merge.enabled") === "true"
        ? numberProperty(properties, "commit.manifest.min-count-to-merge")
        : Number.POSITIVE_INFINITY;
    const bytesOf = (slot: Slot): number => slot.stored?.length ?? filesOf(slot) * ENTRY_BYTES;
    const kinds = new Map<string, Slot[]>();
    for (const slot of this.#slots) {
      if (filesOf(slot) > 0 && bytesOf(slot) < target / 2 && this.#io.canRewrite(specOf(slot)!))
        remember(kinds, `${slot.holdsDeletes} ${specOf(slot)}`, () => []).push(slot);
    }
    const bins = new Map<Slot, Slot[]>();
    for (const small of kinds.values()) {
      if (!all && small.length < enough) continue;
      let [bin, bytes, files] = [[] as Slot[], 0, 0];
      for (const [taken, slot] of small.toReversed().entries()) {
        if (!all && taken > small.length / 2 && filesOf(slot) > files) break;
        if (bytes + bytesOf(slot) > target) [bin, bytes] = [[], 0];
        bin.unshift(slot);
        bins.set(slot, bin);
        bytes += bytesOf(slot);
        files += filesOf(slot);
      }
    }
    return [...new Set(this.#slots.map((slot) => bins.get(slot) ?? [slot]))];
  }

  /** Writes what has changed, and gives the manifest list. `mergeAll` merges small manifests however few they are. */
  async write(
    properties: ReadonlyMap<string, string>,
    mergeAll: boolean,
  ): Promise<{ list: Listed[]; isChanged: boolean }> {
    await this.#load(this.#slots.filter(({ isChanged }) => isChanged));
    const bins = this.#merge(properties, mergeAll);
    const isKept = (bin: readonly Slot[]): boolean => bin.length === 1 && !bin[0]!.isChanged;
    const most = Math.max(
      1,
      Math.floor((2 * numberProperty(properties, "commit.manifest.target-size-bytes")) / ENTRY_BYTES),
    );
    const writeBin = async (bin: readonly Slot[]): Promise<Listed[]> => {
      if (isKept(bin)) return [listingOf(bin[0]!.stored!)];
      await this.#load(bin);
      const entries = bin.flatMap((slot) => slot.entries!);
      const pieces = bin[0]!.stored ? Math.min(1, entries.length) : Math.ceil(entries.length / most);
      const size = Math.ceil(entries.length / pieces);
      return Promise.all(
        Array.from({ length: pieces }, (_, at) => this.#io.write(entries.slice(at * size, (at + 1) * size))),
      );
    };
    const list: Listed[] = [];
    for await (const written of prefetch(bins, MANIFESTS_AHEAD, writeBin)) list.push(...written);
    return { list, isChanged: !bins.every(isKept) };
  }
}

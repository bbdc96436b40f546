// The table is the offset store: a property for each topic in Iceberg, and a `txn` action for each partition in Delta.

import {
  asInteger,
  asObject,
  type CheckedStorage,
  decodeUtf8,
  encodeUtf8,
  murmur3,
  optional,
  own,
  type Properties,
  parseJson,
  remember,
  type Snapshot,
  type TableWriter,
} from "../../api/extension.ts";
import type { Position, TopicPartition } from "../model/record.ts";
import { type AssignedPartition, unsafeToResume } from "../model/target.ts";

type HistoryRow = [
  id: bigint,
  time: unknown,
  operation: unknown,
  refs: unknown,
  isAncestor: bigint,
  parent: unknown,
  sequence: bigint,
  summary: Uint8Array[][],
];

export type StateId = Pick<Snapshot, "snapshotId" | "version">;

export const OFFSETS = "lakekit.sink.offsets/";

/** One sink's offsets in one state of a table. */
export class StoredOffsets {
  readonly #writer: TableWriter;
  readonly #prefix: string;
  readonly #isDelta: boolean;
  readonly #topics = new Map<string, Properties>();

  constructor(writer: TableWriter, sink: string, branch: string) {
    this.#writer = writer;
    this.#isDelta = writer.snapshot.format === "delta";
    this.#prefix = `${OFFSETS}${sink}/${branch}/`;
  }

  #entryOf(topic: string): Properties {
    const what = `the table property ${this.#prefix}${topic}`;
    return remember(this.#topics, topic, () =>
      asObject(parseJson(this.#writer.mark(this.#prefix + topic) ?? "{}", what), what),
    );
  }

  /** A `txn` action holds only a number. */
  #spellId(topicId: string | undefined): string {
    return this.#isDelta ? String(topicId ? (murmur3(encodeUtf8(topicId)) >>> 0) + 1 : 0) : (topicId ?? "0");
  }

  #idOf(topic: string): string | undefined {
    return this.#isDelta
      ? this.#writer.mark(`${this.#prefix}${topic}/id`)
      : (this.#entryOf(topic).id as string | undefined);
  }

  has(topic: string): boolean {
    return this.#idOf(topic) !== undefined;
  }

  /** For any topic, even one that the sink no longer reads. */
  get hasAny(): boolean {
    return [...this.#writer.markNames()].some((name) => name.startsWith(this.#prefix));
  }

  /** The next offset to read. */
  of({ topic, partition }: TopicPartition): number | undefined {
    const stored = this.#isDelta
      ? this.#writer.mark(`${this.#prefix}${topic}/${partition}`)
      : own(this.#entryOf(topic).offsets, String(partition));
    const offset = optional(
      asInteger,
      typeof stored === "string" ? Number(stored) : stored,
      `the stored offset of ${topic}`,
    );
    return offset !== undefined && offset >= 0 ? offset : undefined;
  }

  #isOtherTopic({ topic, topicId }: AssignedPartition): boolean {
    return topicId !== undefined && ![undefined, "0", this.#spellId(topicId)].includes(this.#idOf(topic));
  }

  checkTopics(partitions: readonly AssignedPartition[]): void {
    const other = partitions.find((partition) => this.#isOtherTopic(partition));
    if (other)
      throw unsafeToResume(`the topic ${other.topic} has been deleted and made again since its offsets were stored`);
  }

  /** A rollback leaves marks alone, so they would run ahead of the data. The state `sound` is known to be right. */
  async checkHistory(
    topics: readonly string[],
    store: CheckedStorage,
    table: string,
    sound: StateId | undefined,
  ): Promise<void> {
    const { snapshotId, version } = this.#writer.snapshot;
    const marked = topics.filter((topic) => this.has(topic));
    if (marked.length === 0 || (sound && sound.snapshotId === snapshotId && sound.version === version)) return;
    if (this.#isDelta) {
      if (!(await this.#writer.hasUndoneMarks!(this.#prefix, sound?.version, store))) return;
      throw unsafeToResume(`${table} has been restored to an earlier version, so its offsets are ahead of its rows`);
    }
    // Each snapshot's summary has a copy of the marks.
    const history = (await this.#writer.snapshot.history!.load(store)) as unknown as HistoryRow[];
    // Expiry may cut an old snapshot off from its descendants, so only those since the oldest ancestor count.
    const recent = history.slice(
      Math.max(
        0,
        history.findIndex(([, , , , isAncestor]) => isAncestor),
      ),
    );
    for (const topic of marked) {
      const name = this.#prefix + topic;
      const copyIn = ([, , , , , , , summary]: HistoryRow): Uint8Array | undefined =>
        summary.find(([key]) => key!.length >= name.length && decodeUtf8(key!) === name)?.[1];
      const newest = recent.findLast((row) => row[4] && copyIn(row));
      const isRolledBack = newest ? decodeUtf8(copyIn(newest)!) !== this.#writer.mark(name) : recent.some(copyIn);
      if (isRolledBack)
        throw unsafeToResume(`${table} has been rolled back, so its offsets for ${topic} are ahead of its rows`);
    }
  }

  /** The marks that store these positions and keep the others. */
  marksFor(positions: readonly (AssignedPartition & Position)[]): Map<string, string> {
    const marks = new Map<string, string>();
    const entries = new Map<string, { id: string; offsets: Record<number, number> }>();
    for (const position of positions) {
      const { topic, partition, offset, topicId } = position;
      const [id, isFresh] = [this.#spellId(topicId), this.#isOtherTopic(position)];
      if (!this.#isDelta) {
        const kept = isFresh ? {} : (this.#entryOf(topic).offsets as object);
        remember(entries, topic, () => ({ id, offsets: { ...kept } })).offsets[partition] = offset;
        continue;
      }
      const name = `${this.#prefix}${topic}/`;
      // What was stored for a topic of the same name must not pass for this one's.
      for (
        let other = 0;
        isFresh && !marks.has(`${name}id`) && (other < partition || this.#writer.mark(name + other));
        other++
      )
        marks.set(name + other, "-1");
      marks.set(name + partition, String(offset));
      if (this.#idOf(topic) !== id) marks.set(`${name}id`, id);
    }
    for (const [topic, entry] of entries) marks.set(this.#prefix + topic, JSON.stringify(entry));
    return marks;
  }
}

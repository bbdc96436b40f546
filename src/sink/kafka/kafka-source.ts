// Kafka as a sink's source: a member of a consumer group that fetches its partitions from wherever the target says.
import { MIB, platform } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { consumerKeys } from "../config/client-keys.ts";
import type { Config } from "../config/config.ts";
import { type NotedPosition, type Position, partitionKey, type TopicPartition } from "../model/record.ts";
import type { DeadLetter, MessageBatch, Source } from "../model/source.ts";
import { type AssignedPartition, type TargetContext, unsafeToResume } from "../model/target.ts";
import { kafkaErrorId } from "./client.ts";
import { Cluster } from "./cluster.ts";
import { DeadLetterTopic } from "./dead-letters.ts";
import { Fetcher, type FetchOptions } from "./fetcher.ts";
import { Group } from "./group.ts";

type Context = Pick<TargetContext, "name" | "log" | "retry">;

type Described = AssignedPartition & { readonly groupTopicId: string | undefined };

const [EARLIEST, LATEST] = [-2, -1];

export class KafkaSource implements Source {
  readonly isReplayable = true;
  topics: readonly string[] = [];
  isShared = false;
  readonly #context: Context;
  readonly #cluster: Cluster;
  readonly #group: Group;
  readonly #listed: readonly string[];
  readonly #pattern: RegExp | undefined;
  readonly #fetchOptions: FetchOptions;
  readonly #refreshMs: number;
  readonly #deadLetters: DeadLetterTopic | undefined;
  readonly #missing = new Set<string>();
  #share: readonly TopicPartition[] = [];
  /** By `partitionKey`, the share as it was when it was taken. */
  #assigned = new Map<string, AssignedPartition>();
  #fetcher: Fetcher | undefined;
  /** The topics and partitions that the share was made of. */
  #joined = { signature: "", checkedAt: 0 };

  constructor(config: Config, context: Context) {
    const keys = consumerKeys(config);
    const rebalanceMs = keys.integer("max.poll.interval.ms", 300_000);
    const sessionMs = keys.integer("session.timeout.ms", 45_000);
    this.#context = context;
    this.#listed = config.list("topics");
    this.#pattern = config.pattern("topics.regex");
    if (this.#listed.length > 0 === Boolean(this.#pattern))
      config.fail("topics", "or topics.regex is required, but not both");
    this.#cluster = new Cluster(keys, keys.string("client.id") ?? `lakekit-${context.name}`, rebalanceMs);
    this.#group = new Group(this.#cluster, {
      id: keys.string("group.id") ?? config.string("iceberg.connect.group-id") ?? `connect-${context.name}`,
      instanceId: keys.string("group.instance.id") ?? null,
      heartbeatMs: keys.integer("heartbeat.interval.ms", Math.min(3000, Math.ceil(sessionMs / 3))),
      sessionMs,
      rebalanceMs,
    });
    this.#refreshMs = keys.integer("metadata.max.age.ms", 30_000);
    this.#fetchOptions = {
      isolation: Number(
        keys.choice("isolation.level", ["read_committed", "read_uncommitted"], "read_committed") === "read_committed",
      ),
      waitMs: keys.integer("fetch.max.wait.ms", 500),
      maxBytes: keys.integer("fetch.max.bytes", 4 * MIB),
      partitionBytes: keys.integer("max.partition.fetch.bytes", MIB),
    };
    config.under("consumer.").ignore(["max.poll.records", "fetch.min.bytes"], "batches are sized by the target");
    const letters = config.under("errors.deadletterqueue.");
    const name = letters.string("topic.name");
    if (name && (this.#listed.includes(name) || this.#pattern?.test(name)))
      letters.fail("topic.name", "names a topic that the sink reads");
    this.#deadLetters = name ? new DeadLetterTopic(this.#cluster, name, context.name, letters) : undefined;
  }

  get isRevoked(): boolean {
    return this.#group.isRevoked || this.#fetcher?.hasLostTopic === true;
  }

  get isDrained(): boolean {
    return this.lag().every(({ offset }) => offset === 0);
  }

  /** Gives a text that changes whenever a topic or partition comes or goes. */
  async #findTopics(): Promise<string> {
    const found = await this.#cluster.refresh(this.#pattern ? null : this.#listed);
    this.topics = found.filter((topic) => this.#pattern?.test(topic) ?? true);
    for (const topic of this.#listed.filter((name) => !found.includes(name) && !this.#missing.has(name))) {
      this.#missing.add(topic);
      this.#context.log.warn("a topic does not exist yet", { topic });
    }
    return this.topics
      .map((name) => [this.#cluster.topics.get(name)!.id, this.#cluster.topics.get(name)!.leaders.length])
      .join(" ");
  }

  async #describe(partitions: readonly TopicPartition[]): Promise<Described[]> {
    // The ids come first: if a topic is made again meanwhile, it is the old id that is fetched, and fails.
    const ids = partitions.map(({ topic }) => this.#cluster.topics.get(topic)?.id);
    const committed = await this.#group.committed(partitions);
    const starts = await this.#cluster.offsetsAt(partitions, EARLIEST, 0);
    const readable = await this.#cluster.offsetsAt(partitions, LATEST, this.#fetchOptions.isolation);
    const ends = await this.#cluster.offsetsAt(partitions, LATEST, 0);
    return partitions.map(({ topic, partition }, at) => {
      const key = partitionKey({ topic, partition });
      return {
        topic,
        partition,
        topicId: ids[at],
        groupOffset: committed.get(key)?.offset,
        groupNote: committed.get(key)?.note,
        groupTopicId: committed.get(key)?.topicId,
        logStart: starts.get(key)!,
        logEnd: ends.get(key)!,
        readableEnd: Math.max(readable.get(key)!, starts.get(key)!),
      };
    });
  }

  /** A topic that took the place of one that was being read has been read by nobody, whatever `auto.offset.reset` says. */
  #resumable(share: Described): AssignedPartition {
    const { topic, topicId, groupTopicId, groupOffset, logStart } = share;
    const earlier = this.#assigned.get(partitionKey(share))?.topicId;
    if (groupTopicId && topicId && groupTopicId !== topicId)
      throw unsafeToResume(`the group's offsets are those of another topic named ${topic}, which has been made again`);
    return earlier && this.#cluster.isGone(topic, earlier) ? { ...share, groupOffset: groupOffset ?? logStart } : share;
  }

  async describe(): Promise<AssignedPartition[]> {
    await this.#findTopics();
    return this.#describe(this.#cluster.partitionsOf(this.topics));
  }

  offsetsAt(partitions: readonly TopicPartition[], time: number): Promise<Map<string, number>> {
    return this.#cluster.offsetsAt(partitions, time, 0);
  }

  async join(): Promise<AssignedPartition[]> {
    this.#fetcher?.close();
    const signature = await this.#findTopics();
    if (this.#group.isRevoked || signature !== this.#joined.signature) {
      this.#group.isRevoked = true;
      this.#share = await this.#group.join(this.topics, signature);
      await this.#findTopics();
    }
    this.#joined = { signature, checkedAt: Date.now() };
    this.isShared = this.#share.length < this.#cluster.partitionsOf(this.topics).length;
    const assigned = (await this.#describe(this.#share)).map((share) => this.#resumable(share));
    this.#assigned = new Map(assigned.map((share) => [partitionKey(share), share]));
    return assigned;
  }

  seek(positions: readonly Position[]): void {
    const starts = positions.map((position) => {
      const { topicId, readableEnd } = this.#assigned.get(partitionKey(position))!;
      return { ...position, topicId, end: readableEnd };
    });
    this.#fetcher = new Fetcher(this.#cluster, this.#fetchOptions, this.#context.retry, starts);
  }

  async poll(waitMs: number): Promise<MessageBatch[]> {
    // Heartbeats, signals and the next fetch need their turn even when records are always at hand.
    await platform.nextTurn();
    if (Date.now() - this.#joined.checkedAt > this.#refreshMs) {
      this.#joined.checkedAt = Date.now();
      const signature = await this.#findTopics().catch(() => this.#joined.signature);
      if (signature !== this.#joined.signature) this.#group.isRevoked = true;
    }
    return this.isRevoked ? [] : this.#fetcher!.poll(waitMs);
  }

  lag(): Position[] {
    return this.#fetcher?.lag() ?? [];
  }

  /** The offsets of a topic that is gone are left out. */
  async commit(positions: readonly NotedPosition[]): Promise<boolean> {
    const living = positions
      .map((position) => ({ ...position, topicId: this.#assigned.get(partitionKey(position))?.topicId }))
      .filter(({ topic, topicId }) => !this.#cluster.isGone(topic, topicId));
    try {
      return living.length === 0 || (await this.#group.commit(living));
    } catch (error) {
      if (kafkaErrorId(error) === "UNKNOWN_TOPIC_OR_PARTITION") await this.#findTopics();
      throw error;
    }
  }

  async reset(positions: readonly (AssignedPartition & Position)[], prepare: () => Promise<void>): Promise<void> {
    if (positions.length === 0) throw new LakeError("not-found", "none of the sink's topics exists");
    await this.#group.refuseIfLive();
    await prepare();
    await this.#context.retry("committing offsets", () => this.#group.commit(positions));
  }

  async sendDeadLetters(letters: readonly DeadLetter[]): Promise<void> {
    await this.#deadLetters?.send(letters);
  }

  interrupt(): void {
    this.#fetcher?.wake();
    void this.#cluster.close(["join"]);
  }

  async close(): Promise<void> {
    this.#fetcher?.close();
    await this.#group.leave().catch(() => {});
    await this.#cluster.close();
  }
}

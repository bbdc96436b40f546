// Membership of a consumer group, by Kafka's classic protocol.

import { encodeUtf8 } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { type Position, partitionKey, type TopicPartition } from "../model/record.ts";
import { asBuffer } from "../node.ts";
import { kafka, kafkaErrorId, replyDespiteErrors } from "./client.ts";
import { byTopic, type Cluster } from "./cluster.ts";
import type { Channel } from "./requests.ts";

export interface GroupOptions {
  readonly id: string;
  readonly instanceId: string | null;
  readonly sessionMs: number;
  readonly heartbeatMs: number;
  readonly rebalanceMs: number;
}

export interface GroupOffset {
  readonly offset: number;
  /** The id that the topic had for the sink that committed it. */
  readonly topicId: string | undefined;
  /** The target's own text, which follows the topic's id after a line break. */
  readonly note?: string | undefined;
}

/** A commit names its topic, so a late one could pass for that of a new topic of the same name, but for this note. */
const TOPIC_ID_NOTE = "lakekit.topic.id=";
/** No other client has this assignor, so a broker never lets the sink and Kafka Connect into one group. */
const PROTOCOL = "lakekit";
const MEMBER_ID_REQUIRED = 79;
const OUTDATED = ["REBALANCE_IN_PROGRESS", "ILLEGAL_GENERATION", "UNKNOWN_MEMBER_ID"];
const readNames = (reader: kafka.Reader): string[] =>
  reader.skip(2).readArray((item) => item.readString(false), false, false);

function encodeAssignment(partitions: readonly TopicPartition[]): Buffer {
  const writer = kafka.Writer.create().appendInt16(0);
  const writeTopic = (out: kafka.Writer, topic: { name: string; partitions: number[] }): void =>
    void out
      .appendString(topic.name, false)
      .appendArray(topic.partitions, (item, index) => item.appendInt32(index), false, false);
  return writer
    .appendArray(
      byTopic(partitions, ({ partition }) => partition),
      writeTopic,
      false,
      false,
    )
    .appendInt32(-1).buffer;
}

function decodeAssignment(bytes: Buffer): TopicPartition[] {
  const readTopic = (reader: kafka.Reader): TopicPartition[] => {
    const topic = reader.readString(false);
    return reader.readArray((item) => ({ topic, partition: item.readInt32() }), false, false);
  };
  return bytes.length === 0 ? [] : kafka.Reader.from(bytes).skip(2).readArray(readTopic, false, false).flat();
}

export class Group {
  /** Whether this member's share may have gone to another. */
  isRevoked = true;
  readonly #cluster: Cluster;
  readonly #options: GroupOptions;
  #coordinator: kafka.Broker | undefined;
  #memberId = "";
  #generation = -1;
  #heartbeat: ReturnType<typeof setTimeout> | undefined;

  constructor(cluster: Cluster, options: GroupOptions) {
    this.#cluster = cluster;
    this.#options = options;
  }

  async #call<T>(doing: string, request: (channel: Channel) => Promise<T>, line?: "join"): Promise<T> {
    const { id } = this.#options;
    const find = (channel: Channel) => channel.send("FindCoordinator", 0, [id]);
    const coordinator =
      this.#coordinator ?? (await this.#cluster.call(`finding the group ${id}`, undefined, find)).coordinators[0]!;
    try {
      this.#coordinator = coordinator;
      return await this.#cluster.call(`${doing} the group ${id}`, coordinator, request, line);
    } catch (error) {
      if (!OUTDATED.includes(kafkaErrorId(error)!)) this.#coordinator = undefined;
      throw error;
    }
  }

  /** A broker starts a rebalance only if a member's subscription has changed, so `signature` is part of it. */
  async join(topics: readonly string[], signature: string): Promise<TopicPartition[]> {
    const writer = kafka.Writer.create()
      .appendInt16(0)
      .appendArray([...topics], (out, topic) => out.appendString(topic, false), false, false);
    const metadata = writer.appendBytes(asBuffer(encodeUtf8(signature)), false).buffer;
    this.#stopBeating();
    for (;;) {
      try {
        const partitions = await this.#joinOnce(metadata);
        this.isRevoked = false;
        this.#beatLater();
        return partitions;
      } catch (error) {
        const id = kafkaErrorId(error)!;
        if (id === "INCONSISTENT_GROUP_PROTOCOL")
          throw this.#occupied("another client, such as the connector that this replaces,");
        if (!OUTDATED.includes(id)) throw error;
        if (id === "UNKNOWN_MEMBER_ID") this.#memberId = "";
      }
    }
  }

  #occupied(who: string): LakeError {
    return new LakeError("conflict", `${who} is live in the consumer group ${this.#options.id}; stop it first`);
  }

  async #joinOnce(metadata: Buffer): Promise<TopicPartition[]> {
    const { id, instanceId, sessionMs, rebalanceMs } = this.#options;
    const ask = (channel: Channel) =>
      channel.send("JoinGroup", id, sessionMs, rebalanceMs, this.#memberId, instanceId, "consumer", [
        { name: PROTOCOL, metadata },
      ]);
    const askTwice = (channel: Channel) =>
      ask(channel).catch((error: { response?: { errorCode: number; memberId: string } }) => {
        if (error.response?.errorCode !== MEMBER_ID_REQUIRED) throw error;
        this.#memberId = error.response.memberId;
        return ask(channel);
      });
    const { memberId, generationId, members } = await this.#call("joining", askTwice, "join");
    [this.#memberId, this.#generation] = [memberId, generationId];
    const shares = await this.#share(members);
    const sync = (channel: Channel) =>
      channel.send("SyncGroup", id, generationId, memberId, instanceId, "consumer", PROTOCOL, shares);
    return decodeAssignment((await this.#call("joining", sync, "join")).assignment);
  }

  /** Only the leader is told the members. Each partition goes to the subscriber that has the fewest. */
  async #share(
    members: readonly { memberId: string; metadata: Buffer }[],
  ): Promise<{ memberId: string; assignment: Buffer }[]> {
    if (members.length === 0) return [];
    const shares = members.map(({ memberId, metadata }) => ({
      memberId,
      topics: new Set(readNames(kafka.Reader.from(metadata))),
      partitions: [] as TopicPartition[],
    }));
    shares.sort((left, right) => (left.memberId < right.memberId ? -1 : 1));
    const topics = await this.#cluster.refresh([...new Set(shares.flatMap((share) => [...share.topics]))]);
    for (const partition of this.#cluster.partitionsOf(topics)) {
      const takers = shares.filter((share) => share.topics.has(partition.topic));
      takers
        .reduce((best, share) => (share.partitions.length < best.partitions.length ? share : best))
        .partitions.push(partition);
    }
    return shares.map(({ memberId, partitions }) => ({ memberId, assignment: encodeAssignment(partitions) }));
  }

  /** It beats on during a rebalance, so that a slow last flush does not end the session. */
  #beatLater(lastHeard = Date.now()): void {
    const { id, instanceId, heartbeatMs, sessionMs } = this.#options;
    const timer = setTimeout(async () => {
      const beat = (channel: Channel) => channel.send("Heartbeat", id, this.#generation, this.#memberId, instanceId);
      const failure = await this.#call("beating for", beat).then(
        () => undefined,
        (error: LakeError) => error,
      );
      if (this.#heartbeat !== timer) return;
      if (failure && (!failure.retryable || Date.now() - lastHeard > sessionMs)) this.isRevoked = true;
      this.#beatLater(failure ? lastHeard : Date.now());
    }, heartbeatMs);
    this.#heartbeat = timer;
  }

  #stopBeating(): void {
    clearTimeout(this.#heartbeat);
    this.#heartbeat = undefined;
  }

  /** By `partitionKey`. */
  async committed(partitions: readonly TopicPartition[]): Promise<Map<string, GroupOffset>> {
    const topics = byTopic(partitions, ({ partition }) => partition).map(({ name, partitions: partitionIndexes }) => ({
      name,
      partitionIndexes,
    }));
    const reply = await this.#call("reading the offsets of", (channel) =>
      channel.send("OffsetFetch", [{ groupId: this.#options.id, memberId: null, memberEpoch: -1, topics }], false),
    );
    // Before version 8, a reply is that of one group.
    const group = reply.groups[0] ?? (reply as unknown as (typeof reply.groups)[0]);
    const found = new Map<string, GroupOffset>();
    for (const { name: topic, partitions: answers } of group.topics) {
      for (const { partitionIndex: partition, committedOffset, metadata } of answers) {
        const [topicId, note] = metadata?.startsWith(TOPIC_ID_NOTE)
          ? metadata.slice(TOPIC_ID_NOTE.length).split("\n")
          : [];
        if (committedOffset >= 0)
          found.set(partitionKey({ topic, partition }), {
            offset: Number(committedOffset),
            topicId: topicId || undefined,
            note,
          });
      }
    }
    return found;
  }

  /** A member that has lost its share commits nothing, finds itself revoked, and gives false. */
  async commit(positions: readonly (Position & GroupOffset)[]): Promise<boolean> {
    const { id, instanceId } = this.#options;
    const topics = byTopic(positions, ({ partition, offset, topicId = "", note }) => ({
      partitionIndex: partition,
      committedOffset: BigInt(offset),
      committedLeaderEpoch: -1,
      committedMetadata: TOPIC_ID_NOTE + topicId + (note ? `\n${note}` : ""),
    }));
    const isMember = this.#memberId !== "";
    try {
      await this.#call("committing to", (channel) =>
        channel.send("OffsetCommit", id, this.#generation, this.#memberId, isMember ? instanceId : null, topics),
      );
      return true;
    } catch (error) {
      if (!isMember || !OUTDATED.includes(kafkaErrorId(error)!)) throw error;
      this.isRevoked = true;
      return false;
    }
  }

  async refuseIfLive(): Promise<void> {
    const { groups } = await this.#call("describing", (channel) =>
      channel.send("DescribeGroups", [this.#options.id], false),
    );
    if (groups[0]?.members.length) throw this.#occupied("a sink or connector");
  }

  /** A static member keeps its share while it restarts. */
  async leave(): Promise<void> {
    this.#stopBeating();
    if (!this.#memberId || this.#options.instanceId) return;
    const members = [{ memberId: this.#memberId, groupInstanceId: null }];
    await this.#call("leaving", (channel) => replyDespiteErrors(channel.send("LeaveGroup", this.#options.id, members)));
  }
}

import { remember } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import type { ClientKeys } from "../config/client-keys.ts";
import { type Position, partitionKey, type TopicPartition } from "../model/record.ts";
import { kafka, kafkaError, replyDespiteErrors } from "./client.ts";
import { Channel } from "./requests.ts";
import { securityOf } from "./security.ts";

export interface TopicState {
  /** Brokers before 2.8 have none. */
  readonly id: string | undefined;
  /** By partition. */
  readonly leaders: readonly (kafka.Broker | undefined)[];
}

/** A broker answers a connection's requests in turn, so those that wait for long have connections of their own. */
export type Line = "control" | "fetch" | "join";

const TOPIC_AUTHORIZATION_FAILED = 29;
const UNKNOWN_TOPIC = 3;
const NO_ID = /^[0-]*$/;

export function byTopic<T extends TopicPartition, U>(
  items: readonly T[],
  map: (item: T) => U,
): { name: string; partitions: U[] }[] {
  const topics = new Map<string, U[]>();
  for (const item of items) remember(topics, item.topic, () => []).push(map(item));
  return Array.from(topics, ([name, partitions]) => ({ name, partitions }));
}

function parseBrokers(keys: ClientKeys): kafka.Broker[] {
  keys.of("bootstrap.servers").required("bootstrap.servers");
  return keys
    .of("bootstrap.servers")
    .list("bootstrap.servers")
    .map((address) => {
      const [, host, port] = /^(?:\w+:\/\/)?\[?([^\s/@]+?)\]?:(\d{1,5})$/.exec(address) ?? [];
      return host && Number(port) < 65536
        ? { host, port: Number(port) }
        : keys.fail("bootstrap.servers", "must be a list of host:port");
    });
}

/** Connections to the brokers, and which of them leads what. */
export class Cluster {
  readonly topics = new Map<string, TopicState>();
  readonly #bootstrap: readonly kafka.Broker[];
  readonly #openPool: (line: Line) => Promise<kafka.ConnectionPool>;
  readonly #lines = new Map<Line, Promise<kafka.ConnectionPool>>();
  readonly #channels = new WeakMap<kafka.Connection, Channel>();
  #brokers = new Map<number, kafka.Broker>();
  #controller = -1;

  constructor(keys: ClientKeys, clientId: string, longestJoinMs: number) {
    const [security, requestTimeout] = [securityOf(keys), keys.integer("request.timeout.ms", 30_000)];
    this.#bootstrap = parseBrokers(keys);
    this.#openPool = async (line) =>
      new kafka.ConnectionPool(clientId, {
        ...(await security()),
        connectTimeout: 10_000,
        requestTimeout: requestTimeout + (line === "join" ? longestJoinMs : 0),
      });
  }

  #pool(line: Line): Promise<kafka.ConnectionPool> {
    return remember(this.#lines, line, () => this.#openPool(line));
  }

  get controller(): kafka.Broker | undefined {
    return this.#brokers.get(this.#controller);
  }

  /** Without a broker, it asks the first that answers. */
  async call<T>(
    doing: string,
    broker: kafka.Broker | undefined,
    request: (channel: Channel) => Promise<T>,
    line: Line = "control",
  ): Promise<T> {
    const pool = await this.#pool(line);
    try {
      const known = broker ? [] : [...this.#bootstrap, ...this.#brokers.values()];
      const connection = await (broker ? pool.get(broker) : pool.getFirstAvailable(known));
      if (!this.#channels.has(connection)) this.#channels.set(connection, await Channel.over(connection));
      return await request(this.#channels.get(connection)!);
    } catch (error) {
      throw kafkaError(doing, error);
    }
  }

  /** Reads these topics, or all, and gives the names of those that exist. */
  async refresh(names: readonly string[] | null): Promise<string[]> {
    const reply = await this.call("reading Kafka's metadata", undefined, (channel) =>
      replyDespiteErrors(channel.send("Metadata", names && [...names], false)),
    );
    this.#brokers = new Map(reply.brokers.map(({ nodeId, host, port }) => [nodeId, { host, port }]));
    this.#controller = reply.controllerId;
    const found = reply.topics.filter(({ errorCode, isInternal }) => errorCode !== UNKNOWN_TOPIC && !isInternal);
    for (const name of names ?? [...this.topics.keys()]) this.topics.delete(name);
    for (const { name, topicId, errorCode, partitions } of found) {
      if (errorCode === TOPIC_AUTHORIZATION_FAILED)
        throw new LakeError("unauthorized", `Kafka does not let this user see the topic ${name}`);
      const leaders: (kafka.Broker | undefined)[] = [];
      for (const { partitionIndex, leaderId } of partitions) leaders[partitionIndex] = this.#brokers.get(leaderId);
      this.topics.set(name!, { id: NO_ID.test(topicId) ? undefined : topicId, leaders });
    }
    return found.map(({ name }) => name!).sort();
  }

  /** Whether the topic that had this id is gone, as last seen. Another may have its name. */
  isGone(topic: string, id: string | undefined): boolean {
    const now = this.topics.get(topic);
    return !now || (id !== undefined && now.id !== undefined && now.id !== id);
  }

  partitionsOf(topics: readonly string[]): TopicPartition[] {
    return topics.flatMap((topic) =>
      Array.from(this.topics.get(topic)?.leaders ?? [], (_, partition) => ({ topic, partition })),
    );
  }

  leaderOf({ topic, partition }: TopicPartition): kafka.Broker {
    const leader = this.topics.get(topic)?.leaders[partition];
    if (leader) return leader;
    throw new LakeError("io", `partition ${partition} of ${topic} has no leader`, { retryable: true });
  }

  /** By `partitionKey`: the first offset at or after a time, where -2 means the log's start and -1 its end. */
  async offsetsAt(
    partitions: readonly TopicPartition[],
    time: number,
    isolation: number,
  ): Promise<Map<string, number>> {
    const byLeader = new Map<kafka.Broker, TopicPartition[]>();
    for (const partition of partitions) remember(byLeader, this.leaderOf(partition), () => []).push(partition);
    const found: Position[] = [];
    for (const [leader, led] of byLeader) {
      const topics = byTopic(led, ({ partition }) => ({
        partitionIndex: partition,
        currentLeaderEpoch: -1,
        timestamp: BigInt(time),
      }));
      const reply = await this.call("listing offsets", leader, (channel) =>
        channel.send("ListOffsets", -1, isolation, topics),
      );
      for (const { name: topic, partitions: answers } of reply.topics)
        for (const { partitionIndex: partition, offset } of answers)
          found.push({ topic, partition, offset: Number(offset) });
    }
    return new Map(found.map((position) => [partitionKey(position), position.offset]));
  }

  async close(lines: readonly Line[] = ["control", "fetch", "join"]): Promise<void> {
    await Promise.allSettled(lines.map(async (line) => (await this.#pool(line)).close()));
  }
}

import { KIB, MIB, remember } from "../../api/extension.ts";
import { type Message, type Position, partitionKey, type TopicPartition } from "../model/record.ts";
import type { MessageBatch } from "../model/source.ts";
import { outdated, type TargetContext } from "../model/target.ts";
import { kafka, kafkaError } from "./client.ts";
import { byTopic, type Cluster } from "./cluster.ts";
import { FETCHES_BY_ID, type Fetched } from "./fetch-request.ts";
import { type RawBatch, readMessages, splitBatches } from "./record-batch.ts";
import type { Channel } from "./requests.ts";

export interface FetchOptions {
  /** 1 for read-committed. */
  readonly isolation: number;
  readonly waitMs: number;
  readonly maxBytes: number;
  readonly partitionBytes: number;
}

interface Reading extends TopicPartition {
  readonly topicId: string | undefined;
  fetched: number;
  polled: number;
  /** The end of what may be read, as last heard. */
  end: number;
  isFetching: boolean;
}

/** Small enough that a poll's records die young. */
const POLL_BYTES = 256 * KIB;
const AHEAD_BYTES = 4 * MIB;
const OFFSET_OUT_OF_RANGE = 1;

/** Reads partitions from given offsets, a little ahead of the polls, and no further: that is the backpressure. */
export class Fetcher {
  /** Set once a topic has been deleted. Nothing more is fetched then. */
  hasLostTopic = false;
  readonly #cluster: Cluster;
  readonly #options: FetchOptions;
  readonly #retry: TargetContext["retry"];
  /** A partition that had records goes last, so that a full fetch starves none. */
  readonly #readings = new Map<string, Reading>();
  readonly #busy = new Set<string>();
  #queue: { reading: Reading; batches: RawBatch[] }[] = [];
  #queuedBytes = 0;
  #failure: unknown;
  #isClosed = false;
  #wake: (() => void) | undefined;

  constructor(
    cluster: Cluster,
    options: FetchOptions,
    retry: TargetContext["retry"],
    starts: readonly (Position & Pick<Reading, "topicId" | "end">)[],
  ) {
    this.#cluster = cluster;
    this.#options = options;
    this.#retry = retry;
    for (const { topic, partition, topicId, offset, end } of starts)
      this.#readings.set(partitionKey({ topic, partition }), {
        topic,
        partition,
        topicId,
        fetched: offset,
        polled: offset,
        end,
        isFetching: false,
      });
  }

  lag(): Position[] {
    return Array.from(this.#readings.values(), ({ topic, partition, polled, end }) => ({
      topic,
      partition,
      offset: Math.max(0, end - polled),
    }));
  }

  #pump(): void {
    if (this.#queuedBytes > AHEAD_BYTES || this.#isClosed || this.#failure || this.hasLostTopic) return;
    const byLeader = new Map<string, Reading[]>();
    for (const reading of this.#readings.values()) {
      const leader = this.#cluster.topics.get(reading.topic)?.leaders[reading.partition];
      const address = `${leader?.host}:${leader?.port}`;
      if (!reading.isFetching && !this.#busy.has(address)) remember(byLeader, address, () => []).push(reading);
    }
    for (const [address, readings] of byLeader) void this.#fetchFrom(address, readings);
  }

  async #fetchFrom(address: string, readings: readonly Reading[]): Promise<void> {
    this.#busy.add(address);
    for (const reading of readings) reading.isFetching = true;
    let attempts = 0;
    try {
      await this.#retry("fetching from Kafka", async () => {
        if (this.#isClosed) return;
        if (attempts++ > 0 && !(await this.#stillExist(readings))) return;
        // Those that another broker has come to lead are left for the next round.
        const leader = this.#cluster.leaderOf(readings[0]!);
        const led = readings.filter(
          (reading) =>
            this.#cluster.leaderOf(reading).port === leader.port &&
            this.#cluster.leaderOf(reading).host === leader.host,
        );
        await this.#fetch(leader, led).catch((error) => (this.#isClosed ? undefined : Promise.reject(error)));
      });
    } catch (error) {
      this.#failure = error;
    }
    for (const reading of readings) reading.isFetching = false;
    this.#busy.delete(address);
    this.#pump();
    if (this.#queue.length > 0 || this.#failure) this.wake();
  }

  /** Also learns who leads them now. */
  async #stillExist(readings: readonly Reading[]): Promise<boolean> {
    await this.#cluster.refresh([...new Set(readings.map(({ topic }) => topic))]);
    this.hasLostTopic ||= readings.some(({ topic, topicId }) => this.#cluster.isGone(topic, topicId));
    return !this.hasLostTopic;
  }

  /** By topic id, so that a topic that was made again is never read from the offsets of the one before. */
  async #fetch(leader: kafka.Broker, readings: readonly Reading[]): Promise<void> {
    const { isolation, waitMs, maxBytes, partitionBytes } = this.#options;
    const wanted = byTopic(readings, ({ partition, fetched }) => ({
      partition,
      currentLeaderEpoch: -1,
      fetchOffset: BigInt(fetched),
      lastFetchedEpoch: -1,
      partitionMaxBytes: partitionBytes,
    }));
    const ids = new Map(readings.map(({ topic, topicId }) => [topic, topicId]));
    let isById = false;
    const ask = async (channel: Channel): Promise<Fetched[]> => {
      isById = channel.versionOf("Fetch") >= FETCHES_BY_ID;
      // The metadata came from a broker without ids, which has been upgraded since.
      if (isById && readings.some(({ topicId }) => !topicId)) throw outdated("the brokers have given the topics ids");
      const names = new Map(wanted.map(({ name }) => [isById ? ids.get(name)! : name, name]));
      const topics = Array.from(names.keys(), (topicId, at) => ({ topicId, partitions: wanted[at]!.partitions }));
      const reply = await channel.send("Fetch", waitMs, 1, maxBytes, isolation, 0, -1, topics, [], "");
      return reply.map((answer) => ({ ...answer, topic: names.get(answer.topic)! }));
    };
    const answers = await this.#cluster.call("fetching from Kafka", leader, ask, "fetch");
    // Where a broker has ids and yet fetches by name, an id that is the same afterwards vouches for the records.
    const isUnsure = !isById && answers.some(({ topic, records }) => records.length > 0 && ids.get(topic));
    if (isUnsure && !(await this.#stillExist(readings))) return;
    for (const answer of answers) if (answer.errorCode === 0) this.#accept(answer);
    const failed = answers.find(({ errorCode }) => errorCode !== 0);
    if (!failed || !(await this.#stillExist(readings))) return;
    const doing = `fetching partition ${failed.partition} of ${failed.topic}`;
    if (failed.errorCode !== OFFSET_OUT_OF_RANGE) throw kafkaError(doing, new kafka.ProtocolError(failed.errorCode));
    // Not for this loop to retry: the sink works out again where to start.
    this.#failure = outdated(`${doing} failed, since the offset is no longer in the log`);
  }

  #accept(answer: Fetched): void {
    const key = partitionKey(answer);
    const reading = this.#readings.get(key)!;
    const batches = splitBatches(answer.records, answer.aborted).filter(
      ({ nextOffset }) => nextOffset > reading.fetched,
    );
    reading.end = answer.ends[this.#options.isolation]!;
    if (batches.length === 0) return;
    reading.fetched = batches.at(-1)!.nextOffset;
    for (const { bytes } of batches) this.#queuedBytes += bytes?.length ?? 0;
    this.#queue.push({ reading, batches: batches.reverse() });
    this.#readings.delete(key);
    this.#readings.set(key, reading);
  }

  async poll(waitMs: number): Promise<MessageBatch[]> {
    this.#pump();
    if (this.#queue.length === 0 && !this.#failure) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, waitMs);
        this.#wake = () => resolve(clearTimeout(timer));
      });
    }
    if (this.#failure) throw this.#failure;
    const polled: MessageBatch[] = [];
    for (let room = POLL_BYTES; room > 0 && this.#queue.length > 0; room -= polled.at(-1)!.bytes) {
      const { reading, batches } = this.#queue[0]!;
      polled.push(this.#take(reading, batches, room));
      if (batches.length === 0) this.#queue.shift();
    }
    return polled;
  }

  #take(reading: Reading, batches: RawBatch[], room: number): MessageBatch {
    const messages: Message[] = [];
    let size = 0;
    while (size < room && batches.length > 0) {
      const { bytes, nextOffset } = batches.pop()!;
      if (bytes) size += readMessages(bytes, reading, reading.polled, messages);
      this.#queuedBytes -= bytes?.length ?? 0;
      reading.polled = nextOffset;
    }
    return { topic: reading.topic, partition: reading.partition, messages, nextOffset: reading.polled, bytes: size };
  }

  wake(): void {
    this.#wake?.();
  }

  close(): void {
    this.#isClosed = true;
    this.#queue = [];
  }
}

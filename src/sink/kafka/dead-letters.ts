import { encodeUtf8, KIB, MIB } from "../../api/extension.ts";
import type { Config } from "../config/config.ts";
import type { Header } from "../model/record.ts";
import type { DeadLetter } from "../model/source.ts";
import { asBuffer } from "../node.ts";
import { type kafka, kafkaErrorId } from "./client.ts";
import type { Cluster } from "./cluster.ts";
import type { Channel } from "./requests.ts";

/** Well under a broker's default limit for a batch. */
const BATCH_BYTES = 256 * KIB;
/** About what the added headers take. */
const CONTEXT_BYTES = 256;
const ALL_REPLICAS = -1;
const TIMEOUT_MS = 20_000;
/** The bytes to keep of a key, a value and the headers, tried in turn. A broker hangs up on requests of 100 MB. */
const LIMITS = [24 * MIB, 16 * KIB, 0];
const CAUSE_CHARACTERS = 2000;
const TOO_LARGE = ["MESSAGE_TOO_LARGE", "RECORD_LIST_TOO_LARGE"];
/** A topic may refuse old or future times, and a compacted one refuses records without a key. */
const UNFIT = ["INVALID_TIMESTAMP", "INVALID_RECORD"];

/** How far a letter departs from its record, so that the topic takes it. */
interface Form {
  /** An index into `LIMITS`. */
  readonly cut: number;
  readonly isRestamped: boolean;
}

const sizeOf = (parts: readonly (string | Uint8Array | null)[]): number =>
  parts.reduce((sum, part) => sum + (part?.length ?? 0) + 5, 0);
const partsOf = (headers: readonly Header[]) => headers.flatMap(({ name, value }) => [name, value]);
const bufferOf = (data: string | Uint8Array | null): Buffer =>
  (data === null ? data : asBuffer(typeof data === "string" ? encodeUtf8(data) : data)) as Buffer;

/** Takes each bad record as it came, with Connect's headers for where it came from and why. */
export class DeadLetterTopic {
  readonly name: string;
  readonly #cluster: Cluster;
  readonly #connector: string;
  readonly #replicas: number;
  readonly #hasContext: boolean;

  constructor(cluster: Cluster, name: string, connector: string, config: Config) {
    this.name = name;
    this.#cluster = cluster;
    this.#connector = connector;
    this.#replicas = config.integer("topic.replication.factor", -1, -1, 32_767);
    this.#hasContext = config.boolean("context.headers.enable", true);
  }

  async #create(): Promise<void> {
    const topic = {
      name: this.name,
      numPartitions: 1,
      replicationFactor: this.#replicas,
      assignments: [],
      configs: [],
    };
    const create = (channel: Channel) => channel.send("CreateTopics", [topic], TIMEOUT_MS, false);
    await this.#cluster
      .call(`creating the dead-letter topic ${this.name}`, this.#cluster.controller, create)
      .catch((error) => {
        if (kafkaErrorId(error) !== "TOPIC_ALREADY_EXISTS") throw error;
      });
    await this.#cluster.refresh([this.name]);
  }

  /** A letter that is not the whole record always says where that is. */
  #recordOf({ message, stage, cause }: DeadLetter, { cut, isRestamped }: Form): kafka.MessageRecord {
    const { topic, partition, offset, key, value, timestamp } = message;
    const limit = LIMITS[cut]!;
    const kept = sizeOf(partsOf(message.headers)) > limit ? [] : message.headers;
    const isShortened = kept.length < message.headers.length || Math.max(key?.length ?? 0, value?.length ?? 0) > limit;
    const said = cause.slice(0, limit > 0 ? CAUSE_CHARACTERS : CAUSE_CHARACTERS / 20);
    const context = { topic, partition, offset, "connector.name": this.#connector, stage, "exception.message": said };
    const added = Object.entries(this.#hasContext || isShortened ? context : {}).map(([name, text]) => ({
      name: `__connect.errors.${name}`,
      value: String(text),
    }));
    if (isShortened) added.push({ name: "__lakekit.errors.shortened", value: String(value?.length ?? 0) });
    return {
      topic: this.name,
      partition: 0,
      key: bufferOf(key?.subarray(0, limit) ?? (isRestamped ? `${topic}:${partition}:${offset}` : null)),
      value: bufferOf(value?.subarray(0, limit) ?? null),
      headers: new Map([...kept, ...added].map((header) => [bufferOf(header.name), bufferOf(header.value)])),
      timestamp: BigInt(timestamp < 0 || isRestamped ? Date.now() : timestamp),
    };
  }

  /** Only the broker knows what the topic takes, so a refusal leads to a smaller batch, or an altered letter. */
  async #produce(letters: readonly DeadLetter[], form: Form): Promise<void> {
    const leader = this.#cluster.leaderOf({ topic: this.name, partition: 0 });
    const records = letters.map((letter) => this.#recordOf(letter, form));
    const produce = (channel: Channel) => channel.send("Produce", ALL_REPLICAS, TIMEOUT_MS, records, {});
    try {
      await this.#cluster.call(`writing to the dead-letter topic ${this.name}`, leader, produce);
    } catch (error) {
      const refusal = kafkaErrorId(error)!;
      if (UNFIT.includes(refusal) && !form.isRestamped) return this.#produce(letters, { ...form, isRestamped: true });
      if (!TOO_LARGE.includes(refusal)) throw error;
      if (letters.length > 1) {
        await this.#produce(letters.slice(0, letters.length >> 1), form);
        await this.#produce(letters.slice(letters.length >> 1), form);
      } else if (form.cut + 1 < LIMITS.length) await this.#produce(letters, { ...form, cut: form.cut + 1 });
      else throw error;
    }
  }

  async send(letters: readonly DeadLetter[]): Promise<void> {
    if ((await this.#cluster.refresh([this.name])).length === 0) await this.#create();
    const groups: DeadLetter[][] = [];
    let room = 0;
    for (const letter of letters) {
      const { key, value, headers } = letter.message;
      const size = sizeOf([key, value, letter.cause, ...partsOf(headers)]) + CONTEXT_BYTES;
      if (size > room) {
        groups.push([]);
        room = BATCH_BYTES;
      }
      groups.at(-1)!.push(letter);
      room -= size;
    }
    for (const group of groups) await this.#produce(group, { cut: 0, isRestamped: false });
  }
}

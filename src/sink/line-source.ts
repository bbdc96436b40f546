import { checkLimit, concatBytes, inFile, LIMITS, messageOf } from "../api/extension.ts";
import { LakeError } from "../api/index.ts";
import type { Message, Position } from "./model/record.ts";
import type { MessageBatch, Source } from "./model/source.ts";
import type { AssignedPartition } from "./model/target.ts";
import { readChunks } from "./node.ts";

const NEWLINE = 10;
const isBlank = (line: Uint8Array): boolean => line.every((byte) => byte <= 32);

/** JSON Lines in place of Kafka: each line is the value of a record with no key, and its offset is its line number. */
export class LineSource implements Source {
  readonly isReplayable = false;
  readonly isRevoked = false;
  readonly isShared = false;
  readonly topics: readonly [string];
  isDrained = false;
  readonly #input: string | AsyncIterable<Uint8Array>;
  #chunks: AsyncIterator<Uint8Array> | undefined;
  #next: Promise<IteratorResult<Uint8Array>> | undefined;
  /** The start of a line whose end has not come yet. */
  #held: Uint8Array[] = [];
  #line = 1;

  constructor(input: string | AsyncIterable<Uint8Array>, topic: string) {
    this.#input = input;
    this.topics = [topic];
  }

  async describe(): Promise<AssignedPartition[]> {
    const ends = { logStart: 1, logEnd: Infinity, readableEnd: Infinity };
    return [{ topic: this.topics[0], partition: 0, topicId: undefined, groupOffset: 1, ...ends }];
  }

  join(): Promise<AssignedPartition[]> {
    return this.describe();
  }

  async poll(waitMs: number): Promise<MessageBatch[]> {
    const input = this.#input;
    this.#chunks ??= (typeof input === "string" ? readChunks(input) : input)[Symbol.asyncIterator]();
    this.#next ??= this.#chunks.next().catch((cause) => {
      const error = new LakeError(
        cause?.code === "ENOENT" ? "not-found" : "io",
        `the input cannot be read (${messageOf(cause)})`,
      );
      throw typeof input === "string" ? inFile(error, input) : error;
    });
    let timer: ReturnType<typeof setTimeout> | undefined;
    const silence = new Promise<void>((resolve) => (timer = setTimeout(resolve, Math.max(waitMs, 50))));
    const read = await Promise.race([this.#next, silence]).finally(() => clearTimeout(timer));
    if (!read) return [];
    this.#next = undefined;
    this.isDrained = read.done === true;
    return this.#cut(read.done ? Uint8Array.of(NEWLINE) : read.value);
  }

  #cut(chunk: Uint8Array): MessageBatch[] {
    this.#held.push(chunk);
    checkLimit(
      `the length of line ${this.#line}`,
      this.#held.reduce((size, part) => size + part.length, 0),
      LIMITS.logLineBytes,
    );
    if (!chunk.includes(NEWLINE)) return [];
    const [bytes, [topic], timestamp] = [concatBytes(this.#held), this.topics, Date.now()];
    const messages: Message[] = [];
    let start = this.#line === 1 && bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;
    if (this.#line === 1 && bytes[0]! >= 0xfe && bytes[1]! >= 0xfe)
      throw new LakeError("invalid-input", "the input is in UTF-16; save it as UTF-8");
    for (let end = bytes.indexOf(NEWLINE); end >= 0; start = end + 1, end = bytes.indexOf(NEWLINE, start)) {
      const value = bytes.subarray(start, bytes[end - 1] === 13 ? end - 1 : end);
      const offset = this.#line++;
      if (!isBlank(value)) messages.push({ topic, partition: 0, offset, timestamp, key: null, value, headers: [] });
    }
    this.#held = [bytes.subarray(start)];
    return [{ topic, partition: 0, messages, nextOffset: this.#line, bytes: start }];
  }

  seek(): void {}
  interrupt(): void {}
  async commit(): Promise<boolean> {
    return true;
  }
  async reset(): Promise<void> {}
  async sendDeadLetters(): Promise<void> {}

  async offsetsAt(): Promise<Map<string, number>> {
    return new Map();
  }
  lag(): Position[] {
    return [];
  }

  async close(): Promise<void> {
    // A read that is waiting would hold this up.
    void this.#chunks?.return?.().catch(() => {});
  }
}

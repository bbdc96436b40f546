import { messageOf } from "../api/extension.ts";
import { LakeError } from "../api/index.ts";
import type { Config } from "./config/config.ts";
import { type Message, ValueError } from "./model/record.ts";
import type { DeadLetter } from "./model/source.ts";
import type { Logger } from "./model/target.ts";
import { asBuffer } from "./node.ts";

/** A flood of bad records must not flood the log as well. */
const LOGGED_PER_SECOND = 20;

const LONGEST_REASON = 500;

/**
 * Why a record is bad, without its values. Our own errors have none. Another's, such as that of a user's function, loses
 * what it quotes, its numbers, and each word that the record has too.
 */
export function reasonOf(error: unknown, { key, value }: Message): string {
  if (error instanceof LakeError || typeof error === "string") return messageOf(error);
  const isInRecord = (word: string): boolean => [key, value].some((bytes) => bytes && asBuffer(bytes).includes(word));
  return messageOf(error)
    .slice(0, LONGEST_REASON)
    .replace(/(?<!\w)["'`{[].*["'`}\]]|\S*\d\S*/gs, "…")
    .replace(/[\p{L}_]{2,}/gu, (word) => (isInRecord(word) ? "…" : word));
}

/** What becomes of bad records. */
export class Rejections {
  readonly #tolerates: boolean;
  readonly #log: Logger;
  readonly #areLines: boolean;
  #waiting: DeadLetter[] = [];
  #logged = { second: 0, count: 0 };

  constructor(config: Config, log: Logger, areLines: boolean) {
    this.#tolerates = config.choice("errors.tolerance", ["none", "all"], "none") === "all";
    this.#log = log;
    this.#areLines = areLines;
    config.ignore(
      ["errors.log.enable", "errors.log.include.messages"],
      "bad records are always logged, by their place and cause, and never with their values",
    );
  }

  add(message: Message, stage: string, error: unknown): void {
    const cause = reasonOf(error, message);
    if (!this.#tolerates)
      throw new LakeError(
        "invalid-input",
        `${this.#placeOf(message)}: ${cause}; errors.tolerance=all would pass over it`,
      );
    this.#waiting.push({ message, stage, cause: error instanceof ValueError ? error.withValues() : messageOf(error) });
    const second = Math.floor(Date.now() / 1000);
    this.#logged = { second, count: second === this.#logged.second ? this.#logged.count + 1 : 1 };
    if (this.#logged.count <= LOGGED_PER_SECOND)
      this.#log.warn("a bad record was passed over", { record: this.#placeOf(message), cause });
  }

  #placeOf({ topic, partition, offset }: Message): string {
    return this.#areLines ? `line ${offset}` : `offset ${offset} of partition ${partition} of ${topic}`;
  }

  take(): DeadLetter[] {
    return this.#waiting.splice(0);
  }
}

// A record whose schema the registry lacks, or that does not fit the schema served for it, may be bad. It may also be
// that the registry is the wrong one, and then passing over such records would drop the whole topic.

import { MIB, remember } from "../api/extension.ts";
import { LakeError } from "../api/index.ts";
import type { Config } from "./config/config.ts";
import type { SchemaDoubted, Witness } from "./decode/decoder.ts";
import type { Message, RecordBatch } from "./model/record.ts";

const RUN_KEY = "lakekit.max.unknown.schemas";
const MOST_HELD_BYTES = 16 * MIB;

type Reject = (message: Message, stage: string, cause: string) => void;

interface Held {
  readonly doubted: { readonly message: Message; readonly stage: string; readonly doubt: SchemaDoubted }[];
  readonly batches: RecordBatch[];
  bytes: number;
}

/**
 * A run of doubted records stops the sink. Fewer are passed over, but only once the registry has served for some record
 * of their topic. Until then the topic's batches are held here, so that no offset moves, however slowly they come.
 */
export class Doubts {
  readonly #longestRun: number;
  readonly #tolerates: boolean;
  readonly #reject: Reject;
  readonly #runs = new Map<Witness, { after: number; length: number }>();
  /** By topic. */
  readonly #held = new Map<string, Held>();

  constructor(config: Config, reject: Reject) {
    this.#longestRun = config.integer(RUN_KEY, 10, -1);
    this.#tolerates = config.choice("errors.tolerance", ["none", "all"], "none") === "all";
    this.#reject = reject;
  }

  get isHolding(): boolean {
    return this.#held.size > 0;
  }

  add(message: Message, stage: string, doubt: SchemaDoubted): void {
    const { witness } = doubt;
    const isCounted = this.#tolerates && this.#longestRun >= 0;
    const last = this.#runs.get(witness);
    const length = last?.after === witness.decoded ? last.length + 1 : 1;
    this.#runs.set(witness, { after: witness.decoded, length });
    if (isCounted && length > this.#longestRun) throw stop(`${length} records in a row`, message, doubt);
    if (!isCounted || witness.decoded > 0) this.#reject(message, stage, doubt.cause);
    else
      remember(this.#held, message.topic, () => ({ doubted: [], batches: [], bytes: 0 })).doubted.push({
        message,
        stage,
        doubt,
      });
  }

  /** Gives the batches that may go on to the target, in their order. */
  release(batches: RecordBatch[]): RecordBatch[] {
    if (!this.isHolding) return batches;
    const free = batches.filter(({ topic }) => !this.#held.has(topic));
    for (const [topic, held] of this.#held) {
      for (const batch of batches.filter((other) => other.topic === topic)) {
        held.batches.push(batch);
        held.bytes += batch.bytes;
      }
      if (held.doubted.every(({ doubt }) => doubt.witness.decoded > 0)) {
        for (const { message, stage, doubt } of held.doubted) this.#reject(message, stage, doubt.cause);
        for (const batch of held.batches) free.push(batch);
        this.#held.delete(topic);
      } else if (held.bytes > MOST_HELD_BYTES) this.refuseHeld();
    }
    return free;
  }

  /** For when no record will come that could speak for the registry. */
  refuseHeld(): void {
    const first = [...this.#held.values()][0]?.doubted[0];
    if (first) throw stop("every record so far", first.message, first.doubt);
  }

  /** What is held will be read again. */
  clear(): void {
    this.#runs.clear();
    this.#held.clear();
  }
}

function stop(which: string, { topic, partition, offset }: Message, { cause }: SchemaDoubted): LakeError {
  return new LakeError(
    "invalid-input",
    `the schema registry did not serve for ${which} of ${topic}, such as offset ${offset} of partition ${partition}: ${cause}; ` +
      `check that it is the registry that the producers use, or set ${RUN_KEY}=-1 to pass over such records`,
  );
}

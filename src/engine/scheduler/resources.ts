// How many threads and how much memory an operation gets, unless its caller says.
import { platform } from "#platform";
import { MIB } from "../../base/limits.ts";

/** More workers than this outrun the one thread that takes their batches. */
const DEFAULT_MOST_THREADS = 8;
/** What a worker needs in all, its share of the batches included. */
const BYTES_PER_THREAD = 192 * MIB;
/** The rest of the process's memory is left to the program that lakekit runs in. */
const MEMORY_SHARE = 1 / 8;

export interface Resources {
  readonly threads: number;
  /** For batches being worked on or waiting to be taken. */
  readonly memory: number;
}

let asking: ReturnType<typeof platform.resources> | undefined;
let budget = Infinity;

/** What all the operations of this process may have in flight together. It is known once any has its resources. */
export function processBudget(): number {
  return budget;
}

export async function resourcesFor(given: {
  threads?: number | undefined;
  memory?: number | undefined;
}): Promise<Resources> {
  asking ??= platform.resources();
  const { cores, memory } = await asking;
  budget = memory * MEMORY_SHARE;
  const affordable = Math.floor(memory / BYTES_PER_THREAD);
  return {
    threads: Number(given.threads ?? Math.max(1, Math.min(cores, affordable, DEFAULT_MOST_THREADS))),
    memory: Number(given.memory ?? budget),
  };
}

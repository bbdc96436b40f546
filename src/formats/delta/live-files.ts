// The files of a version: those of its checkpoint that no later commit mentions, and then those of the later commits.
import { decodingFile } from "../../base/lake-error.ts";
import { pause } from "../../base/pause.ts";
import { remember } from "../../base/remember.ts";
import { serialOf } from "../../base/serial-of.ts";
import { asObject } from "../../base/shape.ts";
import type { Reader } from "../../columns/read-value.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { type AddFile, fileOf, GROUP_ACTIONS, identityOf } from "./actions.ts";
import { type ActionBatch, batchesWithSidecars } from "./checkpoint.ts";
import type { LogState } from "./log-state.ts";
import type { Wanted } from "./picked-stats.ts";

/** Places that each hold a live file, or nothing. */
export interface AddBatch {
  /** The same whenever the places hold the same files. Absent if the batch will not be met again. */
  readonly identity: string | undefined;
  readonly count: number;
  reader(): Reader<AddFile | undefined>;
}

const recentFiles = new WeakMap<LogState, readonly AddFile[]>();

function stillLive(batch: ActionBatch, root: string, state: LogState): AddBatch {
  const { source, count, isLasting } = batch;
  const toAddFile = (add: unknown): AddFile | undefined => {
    const action = asObject(add, "an add action");
    const file = fileOf(root, action);
    return state.files.size > 0 && state.files.has(identityOf(file, action)) ? undefined : { file, action, source };
  };
  return {
    identity: isLasting ? `${serialOf(batch)} in ${serialOf(state)}` : undefined,
    count,
    reader() {
      const read = batch.reader();
      return (place) => {
        const { add } = read(place);
        return add ? decodingFile(source, () => toAddFile(add)) : undefined;
      };
    },
  };
}

/** Of a checkpoint's `add` actions only the wanted parts are read, or else all. */
export async function* liveBatches(
  store: CheckedStorage,
  root: string,
  state: LogState,
  wanted: Wanted = [[]],
): AsyncGenerator<AddBatch> {
  const columns = wanted.map((names) => ["add", ...names]);
  for await (const batch of state.checkpoint ? batchesWithSidecars(store, state.checkpoint, columns) : [])
    if (batch.mayHave("add")) yield stillLive(batch, root, state);
  const recent = remember(recentFiles, state, () => [...state.files.values()].filter((add) => add !== null));
  yield { identity: `commits of ${serialOf(state)}`, count: recent.length, reader: () => (place) => recent[place] };
}

/** The files at some places of a batch, or at all, in groups. */
export async function* addsOf(batch: AddBatch, places?: readonly number[]): AsyncGenerator<AddFile[]> {
  const count = places?.length ?? batch.count;
  const read = count > 0 ? batch.reader() : undefined;
  for (let at = 0; at < count; ) {
    await pause();
    const adds: AddFile[] = [];
    for (const end = Math.min(count, at + GROUP_ACTIONS); at < end; at++) {
      const add = read!(places ? places[at]! : at);
      if (add) adds.push(add);
    }
    yield adds;
  }
}

export async function* liveFiles(...given: Parameters<typeof liveBatches>): AsyncGenerator<AddFile[]> {
  for await (const batch of liveBatches(...given)) yield* addsOf(batch);
}

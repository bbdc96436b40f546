import { prefetch } from "../../../base/prefetch.ts";
import type { Properties } from "../../../base/shape.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { readActions } from "../actions.ts";
import { commitsOf, type Log } from "../log.ts";
import { advanceState, type LogState } from "../log-state.ts";

const FILES_AHEAD = 16;

/** A state with only the files that were added after version `earlier`, if nothing else has happened since. */
export async function appendedState(
  log: Log,
  state: LogState,
  earlier: number,
  store: CheckedStorage,
): Promise<LogState | undefined> {
  const commits = commitsOf(log);
  const files = Array.from({ length: state.version - earlier }, (_, at) => commits.get(earlier + 1 + at));
  if (earlier > state.version || files.includes(undefined)) return undefined;
  const read = async (file: string | undefined): Promise<Properties[]> => {
    const groups: Properties[][] = [];
    for await (const lines of readActions(store, file!)) groups.push(lines);
    return groups.flat();
  };
  const adds: Properties[] = [];
  for await (const lines of prefetch(files, FILES_AHEAD, read)) {
    if (lines.some(({ remove, metaData, protocol }) => remove ?? metaData ?? protocol)) return undefined;
    for (const line of lines) if (line.add) adds.push(line);
  }
  return advanceState(
    { ...state, checkpoint: undefined, files: new Map(), records: new Map() },
    log.root,
    adds,
    log.listing.folder,
  );
}

// Removes a mirror's metadata. No data file is touched; those that only the mirror still used are left for `clean`.

import { prefetch } from "../../base/prefetch.ts";
import { joinPath } from "../../storage/location.ts";
import type { OpenContext, Snapshot } from "../format.ts";
import { walkFolder } from "../maintain/table-folder.ts";
import type { Direction } from "./direction.ts";
import { MIRROR_OF, refuseMirror } from "./mirror-properties.ts";
import { notOurMirror } from "./sync.ts";

const REQUESTS_AHEAD = 16;

/** Gives whether there was one. */
export async function dropMirror(
  source: Snapshot,
  direction: Direction,
  isDryRun: boolean,
  context: OpenContext,
): Promise<boolean> {
  const [{ store }, root] = [context, direction.rootOf(source)];
  refuseMirror(source, root);
  const folder = joinPath(root, direction.folder);
  // It marks a removal that was killed, whose remains can no longer be opened to see whose they are.
  const notice = joinPath(root, `_lakekit/dropping-${direction.format}`);
  if (!(await store.find(notice))) {
    const mirror = await direction.open(root, { ...context, guessVersion: true, warn() {} });
    if (!mirror) return false;
    if (!mirror.properties.has(MIRROR_OF)) throw notOurMirror(direction, root);
    if (!isDryRun) await store.writeAll(notice, new Uint8Array());
  }
  if (isDryRun) return true;
  const paths: string[] = [];
  for await (const { path } of walkFolder(store, folder)) paths.push(path);
  const entryPoints = paths.filter((path) => direction.isEntryPoint(path));
  // The oldest go first, so that no reader meanwhile finds an earlier state to be the newest.
  for (const path of entryPoints.sort(new Intl.Collator("en", { numeric: true }).compare))
    await store.delete(joinPath(folder, path));
  const others = paths.filter((path) => !direction.isEntryPoint(path));
  for await (const _ of prefetch(others, REQUESTS_AHEAD, (path) => store.delete(joinPath(folder, path))));
  await store.delete(notice);
  return true;
}

import { parseJson } from "../../base/json.ts";
import { LakeError } from "../../base/lake-error.ts";
import { own } from "../../base/shape.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { joinPath } from "../../storage/location.ts";
import { type Finding, finding } from "../../table/check/finding.ts";
import { liveFiles } from "./live-files.ts";
import type { LogState } from "./log-state.ts";
import { padVersion } from "./probe-log.ts";

/** Compares the version's checksum file, if it has one that can be parsed, with what the log holds. */
export async function* auditVersion(
  root: string,
  folder: string,
  state: LogState,
  store: CheckedStorage,
): AsyncGenerator<Finding> {
  const file = joinPath(folder, `${padVersion(state.version)}.crc`);
  if (!(await store.find(file))) return;
  let recorded: unknown;
  try {
    recorded = parseJson(await store.readAll(file), "the checksum file");
  } catch (error) {
    if (error instanceof LakeError && error.code === "corrupt-file") return;
    throw error;
  }
  const totals = { numFiles: 0, tableSizeBytes: 0 };
  for await (const adds of liveFiles(store, root, state, [["path"], ["size"], ["deletionVector"]])) {
    totals.numFiles += adds.length;
    for (const { action } of adds) totals.tableSizeBytes += Number(action.size);
  }
  for (const [name, total] of Object.entries(totals)) {
    const given = own(recorded, name) ?? total;
    if (Number(given) !== total)
      yield finding("wrong-summary", file, `it gives ${name} as ${String(given)}, but the log has ${total}`);
  }
}

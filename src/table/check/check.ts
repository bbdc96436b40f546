// `check` compares a state's files with what its metadata says of them, and changes nothing.

import { LakeError } from "../../base/lake-error.ts";
import { checkOptionNames } from "../../base/option-names.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import type { Snapshot, StateChoice } from "../format.ts";
import { MIRROR_OF } from "../mirror/mirror-properties.ts";
import { checkScanOptions, type ScanOptions } from "../scan-options.ts";
import type { WriteTarget } from "../write/transaction.ts";
import { StateChecker, type StateReport } from "./check-state.ts";
import type { Finding } from "./finding.ts";

const MOST_EARLIER_STATES = 100;

/** By default a check reads metadata, footers and deletes, and no rows. */
export interface CheckOptions extends Pick<ScanOptions, "threads" | "memory" | "signal" | "onWarning"> {
  /** Also reads every row, and compares it with the statistics and partition values. */
  deep?: boolean | undefined;
  onProgress?: ((progress: { readonly filesChecked: number }) => void) | undefined;
}

/** What a check found. A sound table has no findings. */
export interface CheckResult {
  /** What is wrong, each with its remedy. */
  readonly findings: readonly Finding[];
  /** Live data files. */
  readonly files: number;
  /** The newest snapshot or version with no error, from the checked one back through 100 ancestors, if there is one. */
  readonly soundState: bigint | number | undefined;
}

const isSound = ({ findings }: StateReport): boolean => findings.every(({ severity }) => severity !== "error");

/** Newest first. */
async function earlierStates(
  { version, snapshotId, history }: Snapshot,
  store: CheckedStorage,
): Promise<StateChoice[]> {
  if (version !== undefined)
    return Array.from({ length: Math.min(version, MOST_EARLIER_STATES) }, (_, back) => ({
      version: version - 1 - back,
    }));
  const isAncestor = history?.fields.findIndex(({ name }) => name === "is_ancestor") ?? -1;
  const ancestors = ((await history?.load(store)) ?? []).filter((row) => row[isAncestor] && row[0] !== snapshotId);
  return ancestors
    .slice(-MOST_EARLIER_STATES)
    .reverse()
    .map((row) => ({ snapshot: row[0] as bigint }));
}

export async function check(
  { source, context, location, mirroring }: WriteTarget,
  given: CheckOptions,
): Promise<CheckResult> {
  checkOptionNames(given, ["deep", "threads", "memory", "signal", "onProgress", "onWarning"]);
  const { deep, onProgress, ...options } = given;
  checkScanOptions(options);
  const { snapshot } = source;
  const checker = new StateChecker(source, options, deep === true);
  const own = await checker.check(snapshot, location, (filesChecked) => onProgress?.({ filesChecked }));
  const store = new CheckedStorage(source.storage, options.signal ?? source.closed);
  const errorsIn = async (mirror: Snapshot): Promise<Finding[]> =>
    (await new StateChecker(source, options, deep === true).check(mirror, location, () => {})).findings.filter(
      ({ severity }) => severity === "error",
    );
  const mayHaveMirror = snapshot.writer && isSound(own) && !snapshot.properties.has(MIRROR_OF);
  const ofMirror = mayHaveMirror ? await (await mirroring!()).compare({ ...context, store }, options, errorsIn) : [];
  const report = { ...own, findings: [...own.findings, ...ofMirror] };
  if (isSound(own)) return { ...report, soundState: snapshot.snapshotId ?? snapshot.version };
  for (const state of await earlierStates(snapshot, store)) {
    const earlier = await snapshot.refresh({ ...context, store, state, warn() {} }).catch((error: unknown) => {
      if (error instanceof LakeError && ["not-found", "corrupt-file", "unsupported"].includes(error.code))
        return undefined;
      throw error;
    });
    if (earlier && isSound(await checker.check(earlier, location, () => {})))
      return { ...report, soundState: state.snapshot ?? state.version };
  }
  return { ...report, soundState: undefined };
}

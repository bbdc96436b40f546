// What `check` finds between a source and its mirror.

import { compareBytes } from "../../base/bytes.ts";
import { pathName, walkFields } from "../../base/field.ts";
import { hasCode } from "../../base/lake-error.ts";
import { EVERY_ROW } from "../../expr/parse-filter.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";
import { encodeVector } from "../../files/puffin/deletion-vector.ts";
import { joinPath } from "../../storage/location.ts";
import type { Finding, FindingKind } from "../check/finding.ts";
import { finding, findingOf } from "../check/finding.ts";
import type { OpenContext, Snapshot } from "../format.ts";
import { PlannedScan } from "../planned-scan.ts";
import type { ScanOptions } from "../scan-options.ts";
import { countFileRows } from "../write/file-tasks.ts";
import type { WriteTarget } from "../write/transaction.ts";
import { deletedPositions } from "./deleted-positions.ts";
import type { Direction } from "./direction.ts";
import { openMirror, sourceAt, stateOf } from "./direction.ts";
import { filesOf } from "./file-difference.ts";
import { RETIRED_AT } from "./mirror-properties.ts";
import { newestOf } from "./sync.ts";

async function fileFindings(shown: PlannedScan, mirror: PlannedScan): Promise<Finding[]> {
  const [theirs, ours] = [await filesOf(shown), await filesOf(mirror)];
  const [meant, actual] = [
    await deletedPositions(shown, [...theirs.values()]),
    await deletedPositions(mirror, [...ours.values()]),
  ];
  const bytesOf = (positions: RoaringBitmap | undefined): Uint8Array =>
    positions ? encodeVector(positions) : new Uint8Array();
  const findings = [...ours].flatMap(([key, { file }]) =>
    theirs.has(key) ? [] : finding("mirror-differs", file, "the mirror has this file, and its source does not"),
  );
  for (const [key, task] of theirs) {
    const [own, positions] = [ours.get(key), meant.get(task)];
    if (!own && (!positions || positions.cardinality !== (await countFileRows(shown, task))))
      findings.push(finding("mirror-differs", task.file, "the mirror lacks this file"));
    if (own && compareBytes(bytesOf(positions), bytesOf(actual.get(own))) !== 0)
      findings.push(
        finding("mirror-differs", task.file, "the mirror deletes other rows of this file than its source does"),
      );
  }
  return findings;
}

/** `checkState` checks the mirror as any table. */
export async function compareMirror(
  target: WriteTarget,
  direction: Direction,
  context: OpenContext,
  options: ScanOptions,
  checkState: (mirror: Snapshot) => Promise<readonly Finding[]>,
): Promise<Finding[]> {
  const root = direction.rootOf(target.source.snapshot);
  const found = (kind: FindingKind, message: string): Finding[] => [
    finding(kind, joinPath(root, direction.folder), message),
  ];
  // Metadata that cannot be listed or opened is not known to be a mirror's.
  const mirror = await openMirror(target.source.snapshot, direction, {
    ...context,
    guessVersion: true,
    warn() {},
  }).catch((error: unknown) =>
    hasCode(error, "unauthorized", "not-a-table") ? undefined : void findingOf(error, root, "damaged-metadata"),
  );
  if (!mirror) return [];
  const retiredAt = mirror.properties.get(RETIRED_AT);
  if (retiredAt !== undefined)
    return mirror.format === "delta" || retiredAt === String(mirror.snapshotId ?? "none")
      ? []
      : found(
          "mirror-differs",
          "another engine has written to the former source since it handed over, and those rows are not in this table",
        );
  const shown = await direction.shownBy(mirror, context.store);
  if (!shown) return found("mirror-differs", "another engine has committed to the mirror");
  const newest = await newestOf(target, context);
  const isCurrent = shown.state === stateOf(newest);
  const source = isCurrent
    ? newest
    : shown.state === undefined
      ? undefined
      : await sourceAt(newest, shown.state, context);
  const namesOf = ({ scope }: Snapshot): string => Array.from(walkFields(scope.fields), pathName).join();
  const behind =
    isCurrent && namesOf(newest) === namesOf(mirror)
      ? []
      : found("mirror-behind", "the table has changed since the last sync");
  const own = (await checkState(mirror)).map(({ file, message }) =>
    finding("mirror-differs", file, `in the mirror: ${message}`),
  );
  if (!source || own.length > 0) return [...behind, ...own];
  const [left, right] = [source, mirror].map(
    (snapshot) => new PlannedScan({ ...target.source, snapshot }, EVERY_ROW, options),
  );
  try {
    return [...behind, ...(await fileFindings(left!, right!))];
  } finally {
    for (const run of [left, right]) run!.close();
  }
}

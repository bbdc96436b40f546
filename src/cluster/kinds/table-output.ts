// What the jobs that write to a table share.

import {
  CheckedStorage,
  type DataLayout,
  leafOf,
  typeName,
  type WriteTarget,
  type WrittenFile,
  walkFields,
} from "../../api/extension.ts";
import { LakeError, type WriteResult } from "../../api/index.ts";
import type { Outcome } from "../job.ts";
import type { UnitResult } from "../job-folder.ts";

/** Equal for two layouts whose files can stand in for each other. */
export function describeLayout({ stored, partitionBy, specId }: DataLayout): string {
  const fields = Array.from(walkFields(stored), leafOf).map(
    ({ key, id, name, physicalName = name, nullable, type }) => [key, id, physicalName, nullable, typeName(type)],
  );
  return JSON.stringify([fields, specId, partitionBy.map(({ source }) => leafOf(source).key)]);
}

export function checkLayout(layout: DataLayout, planned: string | undefined, location: string): DataLayout {
  if (describeLayout(layout) === planned) return layout;
  throw new LakeError(
    "conflict",
    "the table's columns or partitioning changed while the job ran; nothing was committed",
    { file: location },
  );
}

export function withoutLayout(files: readonly WrittenFile[]): UnitResult["files"] {
  return files.map(({ layout: _, ...file }) => file);
}

export function withLayout(result: UnitResult, layout: DataLayout, location: string): WrittenFile[] {
  checkLayout(layout, result.layout, location);
  return result.files.map((file) => ({ ...file, layout }));
}

export function outcomeOf({
  committed,
  snapshotId,
  version,
}: Pick<WriteResult, "committed" | "snapshotId" | "version">): Partial<Outcome> {
  return { committed, snapshotId: snapshotId?.toString(), version };
}

export function outputOf({ source, location }: WriteTarget): { store: CheckedStorage; root: string } {
  return { store: new CheckedStorage(source.storage), root: location };
}

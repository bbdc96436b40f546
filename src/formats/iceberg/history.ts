import { BOOLEAN, LONG, STRING, TIMESTAMPTZ } from "../../base/data-type.ts";
import { field, listOf, mapOf } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import type { Value } from "../../base/scalar.ts";
import { asStrings } from "../../base/shape.ts";
import { integerCell, millisecondsCell, textCell, textMapCell } from "../../rows/out/cells.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import type { StateName } from "../../table/write/alteration.ts";
import type { SnapshotEntry, TableMetadata } from "./metadata.ts";

export const HISTORY_FIELDS = [
  field("snapshot_id", LONG, false),
  field("committed_at", TIMESTAMPTZ, false),
  field("operation", STRING),
  field("refs", listOf(STRING), false),
  field("is_ancestor", BOOLEAN, false),
  field("parent_id", LONG),
  field("sequence_number", LONG, false),
  field("summary", mapOf(STRING, STRING), false),
];

/** A snapshot and those it descends from, newest first. */
export function ancestryOf({ snapshots }: TableMetadata, id: bigint | undefined): Set<SnapshotEntry> {
  const ancestry = new Set<SnapshotEntry>();
  for (let next = snapshots.get(id!); next && !ancestry.has(next); next = snapshots.get(next.parentId!))
    ancestry.add(next);
  return ancestry;
}

/** Every snapshot that the table keeps. `is_ancestor` marks those that lead to `opened`. */
export function historyOf(metadata: TableMetadata, opened: bigint | undefined): Value[][] {
  const ancestry = ancestryOf(metadata, opened);
  const refs = new Map<bigint, Value[]>();
  for (const [name, { snapshotId }] of metadata.refs) remember(refs, snapshotId, () => []).push(textCell(name));
  const ordered = [...metadata.snapshots.values()].sort(
    (a, b) => Number(a.sequenceNumber - b.sequenceNumber) || a.timestamp - b.timestamp,
  );
  return ordered.map((snapshot) => {
    const summary = asStrings(snapshot.summary, "a snapshot's summary");
    return [
      snapshot.id,
      millisecondsCell(snapshot.timestamp),
      textCell(summary.get("operation")),
      refs.get(snapshot.id) ?? [],
      integerCell(ancestry.has(snapshot)),
      integerCell(snapshot.parentId),
      snapshot.sequenceNumber,
      textMapCell([...summary].filter(([key]) => key !== "operation")),
    ];
  });
}

/** The id of a snapshot that the table has, or of a ref's. */
export function resolveState({ refs, snapshots, file }: TableMetadata, state: StateName): bigint {
  if (typeof state === "number" && !Number.isSafeInteger(state))
    throw invalidArgument("this snapshot id has been rounded; pass it as a bigint or a string");
  const id =
    (typeof state === "string" && refs.get(state)?.snapshotId) ||
    (/^-?\d{1,19}$/.test(String(state)) ? BigInt(state) : undefined);
  if (id !== undefined && snapshots.has(id)) return id;
  throw new LakeError(
    "not-found",
    `the table has no snapshot, branch or tag ${state}; the history lists those that it has`,
    { file },
  );
}

import { asStrings } from "../../../base/shape.ts";
import type { Change } from "../../../table/write/change.ts";
import { Content, Status } from "../manifest.ts";
import type { SnapshotEntry } from "../metadata.ts";
import { type Entry, partitionKeyOf } from "./entry.ts";

/** The keys of what is added and of what is removed, and the total that they change. */
const COUNTERS = [
  ["added-data-files", "deleted-data-files", "total-data-files"],
  ["added-records", "deleted-records", "total-records"],
  ["added-files-size", "removed-files-size", "total-files-size"],
  ["added-delete-files", "removed-delete-files", "total-delete-files"],
  ["added-position-deletes", "removed-position-deletes", "total-position-deletes"],
  ["added-equality-deletes", "removed-equality-deletes", "total-equality-deletes"],
  ["added-position-delete-files", "removed-position-delete-files"],
  ["added-equality-delete-files", "removed-equality-delete-files"],
  ["added-dvs", "removed-dvs"],
] as const;

/** What one file counts for, by the key of what is added. */
function amountsOf({ data_file: file }: Entry): Partial<Record<(typeof COUNTERS)[number][0], number>> {
  const { content, record_count: rows, content_size_in_bytes: vectorBytes } = file;
  const size = { "added-files-size": vectorBytes ?? file.file_size_in_bytes };
  if (content === Content.Data) return { ...size, "added-data-files": 1, "added-records": rows };
  const deletes = { ...size, "added-delete-files": 1 };
  if (content === Content.EqualityDeletes)
    return { ...deletes, "added-equality-delete-files": 1, "added-equality-deletes": rows };
  return {
    ...deletes,
    [vectorBytes == null ? "added-position-delete-files" : "added-dvs"]: 1,
    "added-position-deletes": rows,
  };
}

function operationOf({ operation, added, removed, deletes }: Change): string {
  if (operation === "compact") return "replace";
  if (removed.length + deletes.length === 0) return "append";
  return added.length === 0 ? "delete" : "overwrite";
}

/** A total that the parent does not give is left out. */
export function snapshotSummary(
  change: Change,
  entries: readonly Entry[],
  parent: SnapshotEntry | undefined,
): Record<string, string> {
  const before = parent && asStrings(parent.summary, "a snapshot's summary");
  const [added, removed] = [Status.Added, Status.Deleted].map((status) =>
    entries.filter((entry) => entry.status === status).map(amountsOf),
  );
  const summary: Record<string, string> = { operation: operationOf(change) };
  for (const [addedKey, removedKey, totalKey] of COUNTERS) {
    const [plus, minus] = [added!, removed!].map((amounts) =>
      amounts.reduce((sum, amount) => sum + (amount[addedKey] ?? 0), 0),
    ) as [number, number];
    if (plus > 0) summary[addedKey] = String(plus);
    if (minus > 0) summary[removedKey] = String(minus);
    const total = totalKey && (before ? Number(before.get(totalKey)) : 0) + plus - minus;
    if (totalKey && total! >= 0) summary[totalKey] = String(total);
  }
  summary["changed-partition-count"] = String(new Set(entries.map(partitionKeyOf)).size);
  return { ...Object.fromEntries(change.marks ?? []), ...summary, "engine-name": "lakekit" };
}

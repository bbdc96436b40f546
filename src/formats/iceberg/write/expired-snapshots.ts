import { own } from "../../../base/shape.ts";
import type { Retention } from "../../../table/maintain/table-keeper.ts";
import { ancestryOf } from "../history.ts";
import type { SnapshotEntry, TableMetadata } from "../metadata.ts";
import { numberProperty } from "./table-properties.ts";

/** The specification's retention policy. A branch's own settings come before the caller's, and those before the table's. */
export function expiredSnapshots(
  metadata: TableMetadata,
  retention: Retention,
  now: number,
): { refs: string[]; snapshots: SnapshotEntry[] } {
  const { properties, snapshots, json } = metadata;
  const setting = (ref: string, name: string): number | undefined => {
    const value = own(own(json.refs, ref), name);
    return value == null ? undefined : Number(String(value));
  };
  const olderThan = retention.olderThan ?? now - numberProperty(properties, "history.expire.max-snapshot-age-ms");
  const keepLast = retention.keepLast ?? numberProperty(properties, "history.expire.min-snapshots-to-keep");
  const refs: string[] = [];
  const [kept, inBranch] = [new Set<SnapshotEntry | undefined>(), new Set<SnapshotEntry>()];
  for (const [name, { snapshotId, isBranch }] of metadata.refs) {
    const head = snapshots.get(snapshotId);
    const mostAge = setting(name, "max-ref-age-ms") ?? numberProperty(properties, "history.expire.max-ref-age-ms");
    if (name !== "main" && head && now - head.timestamp > mostAge) {
      refs.push(name);
      continue;
    }
    kept.add(head);
    const since = now - (setting(name, "max-snapshot-age-ms") ?? now - olderThan);
    const least = setting(name, "min-snapshots-to-keep") ?? keepLast;
    for (const [at, ancestor] of [...(isBranch ? ancestryOf(metadata, snapshotId) : [])].entries()) {
      inBranch.add(ancestor);
      if (at < least || ancestor.timestamp >= since) kept.add(ancestor);
    }
  }
  const isExpired = (snapshot: SnapshotEntry): boolean =>
    !kept.has(snapshot) && (inBranch.has(snapshot) || snapshot.timestamp < olderThan);
  return { refs, snapshots: [...snapshots.values()].filter(isExpired) };
}

import { unsupported } from "../../../base/lake-error.ts";
import type { OpenContext } from "../../../table/format.ts";
import type { TableMetadata } from "../metadata.ts";
import type { OpenedTable, TableCommit } from "../metadata-source.ts";
import { lastPartitionId, type Update } from "./apply-updates.ts";

export async function checkWritable({ source, metadata, state }: OpenedTable, context: OpenContext): Promise<void> {
  const { properties, refs, file } = metadata;
  if (state.snapshot !== undefined || state.asOf !== undefined || refs.get(state.ref ?? "")?.isBranch === false)
    throw unsupported("a snapshot, tag or past time cannot be written to; open the table itself, or a branch", file);
  if (properties.has("encryption.key-id"))
    throw unsupported("the table is encrypted, and encryption is not supported", file);
  await source.checkWritable?.(metadata, context);
}

/** What a catalog must find unchanged, for the updates to mean there what they mean on `base`, and the `guarded` refs. */
export function commitOf(
  base: TableMetadata,
  updates: readonly Update[],
  guarded: readonly string[] = [],
): TableCommit {
  const has = (...actions: string[]): boolean => updates.some(({ action }) => actions.includes(action));
  const named = updates.flatMap((update) => (update["ref-name"] as string | undefined) ?? []);
  const refs = new Set([
    ...named,
    ...guarded,
    ...(has("remove-snapshots", "remove-partition-specs") ? base.refs.keys() : []),
  ]);
  const requirements = [
    base.uuid !== undefined && { type: "assert-table-uuid", uuid: base.uuid },
    ...[...refs].map((ref) => ({
      type: "assert-ref-snapshot-id",
      ref,
      "snapshot-id": base.refs.get(ref)?.snapshotId ?? null,
    })),
    (guarded.length > 0 || has("add-schema", "add-spec", "add-sort-order", "add-snapshot")) && {
      type: "assert-current-schema-id",
      "current-schema-id": base.currentSchemaId,
    },
    has("add-schema") && {
      type: "assert-last-assigned-field-id",
      "last-assigned-field-id": base.json["last-column-id"],
    },
    has("add-schema", "add-spec", "remove-partition-specs") && {
      type: "assert-default-spec-id",
      "default-spec-id": base.defaultSpecId,
    },
    has("add-sort-order") && {
      type: "assert-default-sort-order-id",
      "default-sort-order-id": base.json["default-sort-order-id"] ?? 0,
    },
    has("add-spec") && {
      type: "assert-last-assigned-partition-id",
      "last-assigned-partition-id": lastPartitionId(base),
    },
  ];
  return { requirements: requirements.filter((requirement) => requirement !== false), updates };
}

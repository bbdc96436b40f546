import { Content } from "../manifest.ts";
import type { TableMetadata } from "../metadata.ts";
import { type Entry, partitionKeyOf, targetOf } from "./entry.ts";
import type { ManifestSet } from "./manifest-set.ts";

/** An equality delete applies only to older rows; a position delete also to those of its own commit. */
function isOlderThan({ sequence_number: own, data_file }: Entry, least: bigint | undefined): boolean {
  return least === undefined || own! < least || (own === least && data_file.content === Content.EqualityDeletes);
}

/** The deletes that a commit replaces or leaves without a data file, as far as can be told without reading more manifests. */
export async function supersededDeletes(
  manifests: ManifestSet,
  paths: ReadonlySet<string | undefined>,
  newest: bigint,
): Promise<Entry[]> {
  const least = manifests.leastSequenceNumber(newest);
  return (await manifests.entries(true)).filter((entry) => paths.has(targetOf(entry)) || isOlderThan(entry, least));
}

/** All the deletes that apply to no live data file. */
export async function deadDeletes(manifests: ManifestSet, { specs }: TableMetadata): Promise<Entry[]> {
  const deletes = await manifests.entries(true);
  if (deletes.length === 0) return [];
  const data = await manifests.entries(false);
  const paths = new Set(data.map((entry) => entry.data_file.file_path));
  const everywhere = "";
  const least = new Map<string, bigint>();
  for (const entry of data) {
    for (const scope of [everywhere, partitionKeyOf(entry)])
      if (!(least.get(scope)! <= entry.sequence_number!)) least.set(scope, entry.sequence_number!);
  }
  return deletes.filter((entry) => {
    const target = targetOf(entry);
    if (target !== undefined) return !paths.has(target);
    const isGlobal =
      entry.data_file.content === Content.EqualityDeletes &&
      specs.get(entry.specId)!.every(({ transform }) => transform === "void");
    return isOlderThan(entry, least.get(isGlobal ? everywhere : partitionKeyOf(entry)));
  });
}

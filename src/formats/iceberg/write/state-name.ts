// What `ifState` compares. Not every Iceberg commit makes a snapshot, so a snapshot's id alone does not show that
// nobody has changed a column, a property or another branch.

import { encodeUtf8 } from "../../../base/bytes.ts";
import { stringifyJson } from "../../../base/json.ts";
import { murmur3 } from "../../../files/codecs/murmur3.ts";
import type { TableMetadata } from "../metadata.ts";

function headOf({ refs }: TableMetadata, branch: string): string {
  return String(refs.get(branch)?.snapshotId ?? "none");
}

/** The branch's snapshot, and a digest of all else that an alteration can change. */
export function exactStateOf(metadata: TableMetadata, branch: string): string {
  const { schemas, currentSchemaId, specs, defaultSpecId, properties, refs } = metadata;
  const text = stringifyJson([
    schemas.get(currentSchemaId)?.fields,
    specs.get(defaultSpecId),
    [...properties].map((entry) => stringifyJson(entry)).sort(),
    [...refs].map(([name, { snapshotId }]) => `${name}=${snapshotId}`).sort(),
  ]);
  return `${headOf(metadata, branch)}-${(murmur3(encodeUtf8(text)) >>> 0).toString(16).padStart(8, "0")}`;
}

export function isAtState(metadata: TableMetadata, branch: string, state: string): boolean {
  return state === headOf(metadata, branch) || state === exactStateOf(metadata, branch);
}

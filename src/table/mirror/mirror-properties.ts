// A folder may hold both formats over the same data files. One is the source, and takes the writes. The other is its
// mirror, which only `sync` changes, and which says so in these properties.
import { unsupported } from "../../base/lake-error.ts";

export const MIRROR_PREFIX = "lakekit.mirror.";
/** The id of the table that it mirrors. */
export const MIRROR_OF = `${MIRROR_PREFIX}of`;
/** On a source whose mirror has been promoted: the state that it was then in. It is no longer kept in step. */
export const RETIRED_AT = `${MIRROR_PREFIX}retired-at`;
/** A mark, with the source's state that the mirror shows. */
export const MIRRORED_STATE = `${MIRROR_PREFIX}state`;
/** On a source: the format whose mirror each of lakekit's commits brings along. */
export const SYNC_TO = "lakekit.sync.to";

export const FORMAT_NAMES = { iceberg: "Iceberg", delta: "Delta" } as const;
export type LakeFormat = keyof typeof FORMAT_NAMES;

export const otherFormat = (format: string): LakeFormat => (format === "delta" ? "iceberg" : "delta");

export function refuseMirror(
  { format, properties }: { format: string; properties: ReadonlyMap<string, string> },
  file: string,
): void {
  if (!properties.has(MIRROR_OF)) return;
  const [own, other] = [FORMAT_NAMES[format as LakeFormat], FORMAT_NAMES[otherFormat(format)]];
  const reason = properties.has(RETIRED_AT)
    ? `this ${own} table has handed over to the ${other} table in its folder; change that one. If it is still a mirror, run \`sync --promote\` again`
    : `this ${own} table is a mirror of the ${other} table in its folder; change that one, or make this the source with \`sync --promote\``;
  throw unsupported(reason, file);
}

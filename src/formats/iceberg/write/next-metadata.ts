// The metadata file that follows another, for a client that writes it itself.

import { platform } from "#platform";
import { encodeUtf8 } from "../../../base/bytes.ts";
import { stringifyJson } from "../../../base/json.ts";
import { remember } from "../../../base/remember.ts";
import type { Properties } from "../../../base/shape.ts";
import { asObjects, asStrings } from "../../../base/shape.ts";
import type { TableMetadata } from "../metadata.ts";
import { parseMetadata } from "../metadata.ts";
import type { Update } from "./apply-updates.ts";
import { updatedJson } from "./apply-updates.ts";
import { choiceProperty, numberProperty } from "./table-properties.ts";

const GZIP_LEVEL = 6;

/** Most of a long history is the same in each commit, so it is turned into text once. */
const texts = new WeakMap<Properties, string>();

function metadataText({ snapshots = [], "snapshot-log": log = [], ...rest }: Properties): string {
  const listText = (items: unknown): string =>
    (items as Properties[]).map((item) => remember(texts, item, () => stringifyJson(item))).join();
  return `${stringifyJson(rest).slice(0, -1)},"snapshots":[${listText(snapshots)}],"snapshot-log":[${listText(log)}]}\n`;
}

/** `outdated` are the earlier files that the table wants deleted once this one is committed. */
export async function nextMetadata(
  base: TableMetadata,
  updates: readonly Update[],
  fileOf: (properties: ReadonlyMap<string, string>, suffix: string) => string,
): Promise<{ metadata: TableMetadata; bytes: Uint8Array; outdated: string[] }> {
  const updated = updatedJson(base, updates);
  const properties = asStrings(updated.properties, "the table's properties");
  const isGzipped = choiceProperty(properties, "write.metadata.compression-codec") === "gzip";
  const file = fileOf(properties, `${isGzipped ? ".gz" : ""}.metadata.json`);
  const before = { "timestamp-ms": base.json["last-updated-ms"], "metadata-file": base.file };
  const log = base.isDraft ? [] : [...asObjects(updated["metadata-log"] ?? [], "the metadata-log"), before];
  const dropped = log.splice(
    0,
    log.length - Math.max(1, numberProperty(properties, "write.metadata.previous-versions-max")),
  );
  const times = [before, (updated["snapshot-log"] as Properties[] | undefined)?.at(-1)].map((entry) =>
    Number(entry?.["timestamp-ms"] ?? 0),
  );
  const json = { ...updated, "last-updated-ms": Math.max(Date.now(), ...times), "metadata-log": log };
  const metadata = parseMetadata(json, file);
  const text = encodeUtf8(metadataText(json));
  const bytes = isGzipped ? (await platform.loadCodecs()).gzip(text, GZIP_LEVEL) : text;
  const deletesOld = choiceProperty(properties, "write.metadata.delete-after-commit.enabled") === "true";

  return { metadata, bytes, outdated: deletesOld ? dropped.map((entry) => String(entry["metadata-file"])) : [] };
}

import { decodingFile } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import { asStrings } from "../../base/shape.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { type Finding, finding } from "../../table/check/finding.ts";
import { listManifests } from "./list-manifests.ts";
import { Content, type ContentFile, type ManifestFile, openManifest } from "./manifest.ts";
import type { SnapshotEntry, TableMetadata } from "./metadata.ts";
import { type Relocate, relocator } from "./relocate.ts";

const READS_AHEAD = 8;

function sumRows(files: readonly ContentFile[]): number {
  return files.reduce((rows, { rowCount }) => rows + rowCount, 0);
}

/** By the key of a snapshot's summary. */
function totalsOf(files: readonly ContentFile[]): Record<string, number> {
  const of = (wanted: Content): ContentFile[] => files.filter(({ content }) => content === wanted);
  return {
    "total-data-files": of(Content.Data).length,
    "total-records": sumRows(of(Content.Data)),
    "total-delete-files": files.length - of(Content.Data).length,
    "total-position-deletes": sumRows(of(Content.PositionDeletes)),
    "total-equality-deletes": sumRows(of(Content.EqualityDeletes)),
  };
}

async function auditManifest(
  store: CheckedStorage,
  relocate: Relocate,
  listed: ManifestFile,
): Promise<{ findings: Finding[]; totals: Record<string, number> }> {
  const file = relocate(listed.path);
  const [manifest, { size }] = await Promise.all([openManifest(store, file, listed), store.stat(file)]);
  const files = decodingFile(file, () => [...manifest.files([])]);
  const findings: Finding[] = [];
  const { added_rows_count: added, existing_rows_count: existing } = listed.listed ?? {};
  const listedRows = added == null || existing == null ? sumRows(files) : Number(added) + Number(existing);
  if ((listed.length ?? size) !== size)
    findings.push(finding("wrong-size", file, `it has ${size} bytes, but the manifest list says ${listed.length}`));
  if ((listed.liveEntries ?? files.length) !== files.length || listedRows !== sumRows(files))
    findings.push(
      finding(
        "wrong-summary",
        file,
        `it lists ${files.length} live files of ${sumRows(files)} rows, but the manifest list says ${listed.liveEntries} of ${listedRows}`,
      ),
    );
  // Data files are checked with their rows. A vector's recorded size may be that of its blob.
  for (const { path, fields } of files.filter(
    ({ content, format }) => content !== Content.Data && format !== "puffin",
  )) {
    const status = await store.find(relocate(path));
    if (status && status.size !== fields.file_size_in_bytes)
      findings.push(
        finding(
          "wrong-size",
          relocate(path),
          `it has ${status.size} bytes, but the metadata says ${fields.file_size_in_bytes}`,
        ),
      );
  }
  return { findings, totals: totalsOf(files) };
}

/** Compares what the snapshot's summary and manifest list say with what its manifests hold. */
export async function* auditSnapshot(
  metadata: TableMetadata,
  snapshot: SnapshotEntry,
  store: CheckedStorage,
): AsyncGenerator<Finding> {
  const relocate = relocator(metadata, snapshot);
  const sums = totalsOf([]);
  const manifests = await listManifests(store, snapshot, relocate);
  for await (const { findings, totals } of prefetch(manifests, READS_AHEAD, (listed) =>
    auditManifest(store, relocate, listed),
  )) {
    yield* findings;
    for (const [key, total] of Object.entries(totals)) sums[key]! += total;
  }
  const summary = asStrings(snapshot.summary, "a snapshot's summary");
  for (const [key, total] of Object.entries(sums)) {
    if (summary.has(key) && Number(summary.get(key)) !== total)
      yield finding(
        "wrong-summary",
        metadata.file,
        `snapshot ${snapshot.id} gives ${key} as ${summary.get(key)}, but its manifests have ${total}`,
      );
  }
}

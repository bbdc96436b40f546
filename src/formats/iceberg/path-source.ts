import { unsupported } from "../../base/lake-error.ts";
import { joinPath } from "../../storage/location.ts";
import { findMetadata, firstCatalogFiles, listMetadata } from "./find-metadata.ts";
import { readMetadata, type TableMetadata } from "./metadata.ts";
import type { MetadataSource } from "./metadata-source.ts";
import { hasSuccessor, pathVersionOf } from "./path-version.ts";

const loadCommits = (): Promise<typeof import("./write/commit-to-folder.ts")> => import("./write/commit-to-folder.ts");

export function fileSource(file: string): MetadataSource {
  const refuse = (): never => {
    throw unsupported("a table that was opened at a metadata file takes no commits; open its folder", file);
  };
  return { load: ({ store }) => readMetadata(store, file), checkWritable: refuse, commit: refuse };
}

export function folderSource(location: string): MetadataSource {
  const folder = joinPath(location, "metadata");
  /** The last metadata seen. It is not read again while its file is the same and has no successor. */
  let known: { metadata: TableMetadata; etag: string | undefined } | undefined;
  return {
    async load(context) {
      const { store } = context;
      const [last, version] = [known, pathVersionOf(known?.metadata.file ?? "")];
      if (last?.etag && version !== undefined) {
        const [isOld, ofCatalog] = await Promise.all([
          hasSuccessor(store, folder, version),
          firstCatalogFiles(store, folder),
        ]);
        // In this order, since old versions are deleted oldest first.
        if (!isOld && ofCatalog.length === 0 && (await store.find(last.metadata.file))?.etag === last.etag)
          return last.metadata;
      }
      const file = await findMetadata(folder, await listMetadata(store, folder), context);
      const etag = (await store.find(file))?.etag;
      known = { metadata: await readMetadata(store, file), etag };
      return known.metadata;
    },
    checkWritable: async (base, { store }) => (await loadCommits()).checkFolder(base, store),
    async commit(base, { updates }, context) {
      const metadata = await (await loadCommits()).commitToFolder(base, updates, context);
      known = { metadata, etag: (await context.store.find(metadata.file).catch(() => undefined))?.etag };
      return metadata;
    },
  };
}

// The Parquet files that `addFiles` is given, and the columns of a table that is made of them.

import { isNested, TIMESTAMPTZ } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { childrenOf, findByName, leafOf, pathName, walkFields } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { openParquet } from "../../engine/scan/read-file.ts";
import type { FileNode } from "../../files/reader/file-node.ts";
import { PhysicalType } from "../../files/reader/physical-type.ts";
import { refuseFolderOfTable } from "../../formats/parquet-folder/enclosing-table.ts";
import { folderSchema } from "../../formats/parquet-folder/folder-schema.ts";
import { listParquet } from "../../formats/parquet-folder/list-parquet.ts";
import { folderValue } from "../../rows/in/hive-folders.ts";
import { findFiles, isGlob } from "../../storage/find-files.ts";
import { familyOf, isInside, parentOf, schemeOf, withoutFileScheme } from "../../storage/location.ts";
import { resolveLocation } from "../../storage/open-storage.ts";
import { unlessDenied } from "../../storage/probe.ts";
import type { ForeignFile } from "../../table/foreign/fit-file.ts";
import type { OpenContext, TableDefinition } from "../../table/format.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import type { TypeRules } from "../../table/write/change.ts";
import { namedChildrenOf, toNewField, withChildren } from "../../table/write/new-fields.ts";
import type { FilePaths } from "../../table/write/write-options.ts";

export { addFiles } from "../../table/foreign/add-files.ts";

async function listOne(path: string, context: OpenContext): Promise<ForeignFile[]> {
  const { store } = context;
  const found =
    isGlob(path) || (await unlessDenied(store.find(path)))
      ? (await findFiles(store, path)).map(({ file, folders }) => ({
          file,
          folders: folders.flatMap((name) => [folderValue(name)].filter((value) => value !== undefined)),
        }))
      : await listParquet(context, path, await store.list(path));
  if (found.length === 0) throw new LakeError("not-found", "there is no Parquet file here", { file: path });
  return found;
}

/** `root` is the table's folder. */
export async function listForeign(paths: FilePaths, root: string, context: OpenContext): Promise<ForeignFile[]> {
  const { storage, isLocal } = context.store;
  const [lists, tables]: [ForeignFile[][], Map<string, Promise<boolean>>] = [[], new Map()];
  for (const given of [paths].flat()) {
    const { path } = resolveLocation(given, isLocal ? undefined : storage);
    if (schemeOf(path) !== schemeOf(withoutFileScheme(root)) && !(familyOf(path) && familyOf(path) === familyOf(root)))
      throw invalidArgument(`${path} is in another kind of store than the table; \`append\` would copy its rows`);
    lists.push(await listOne(path, context));
  }
  const files = lists.flat();
  if (files.length === 0) throw invalidArgument("name a file, a folder or a glob");
  // Another table's files may hold rows that it has deleted, and its maintenance may delete them.
  for (const file of new Map(
    files.filter(({ file }) => !isInside(root, file)).map(({ file }) => [parentOf(file), file]),
  ).values())
    await refuseFolderOfTable(context.store, file, tables);
  return files;
}

/** Spark's old kind of timestamp is an instant, though the file does not say so. */
function withInstants(fields: readonly Field[], nodes: readonly FileNode[]): Field[] {
  return fields.map((field, at) => {
    const node =
      findByName(nodes, field.name)[0] ??
      (nodes.length === fields.length && isNested(field.type) ? nodes[at] : undefined);
    if (node?.kind === "leaf") return node.physical === PhysicalType.INT96 ? { ...field, type: TIMESTAMPTZ } : field;
    return node ? withChildren(field, withInstants(namedChildrenOf(field), node.children)) : field;
  });
}

/** A new table finds each column by the name and the field id that it has in the files. */
export async function defineForeign(
  files: readonly ForeignFile[],
  root: string,
  format: string,
  { store }: OpenContext,
): Promise<Pick<TableDefinition, "fields" | "partitionBy">> {
  const schema = await folderSchema(store, root, files);
  const found = withInstants(schema.fields, (await openParquet(store, files[0]!.file)).nodes);
  const ids = Array.from(walkFields(found), (path) => leafOf(path).id).filter((id) => id !== undefined);
  const keepsIds =
    format === "iceberg" && ids.length > 0 && new Set(ids).size === ids.length && ids.every((id) => id > 0);
  const fields = (rules: TypeRules): Field[] => {
    let lastId = ids.reduce((a, b) => Math.max(a, b), 0);
    const asStored = (fresh: Field, stored: Field): Field => {
      const id = keepsIds ? (stored.id ?? ++lastId) : undefined;
      // A later file may have nulls where the first have none.
      const own = {
        ...fresh,
        nullable: fresh.nullable || fresh.name !== "key",
        ...(id !== undefined && { key: id, id }),
        ...(format === "delta" && { physicalName: fresh.name }),
      };
      return withChildren(
        own,
        namedChildrenOf(fresh).map((child, at) => asStored(child, childrenOf(stored)[at]!)),
      );
    };
    return found.map((stored) => asStored(toNewField(stored, rules, true), stored));
  };
  return { fields, partitionBy: schema.partitionFields.map((one) => pathName([one])).join() };
}

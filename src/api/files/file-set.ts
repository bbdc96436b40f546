// What `readInput` reads: its sources, with each folder and glob replaced by its files.

import { LakeError } from "../../base/lake-error.ts";
import { prefetch } from "../../base/prefetch.ts";
import { filePart } from "../../rows/in/file-part.ts";
import { folderPart } from "../../rows/in/folder-part.ts";
import { folderColumns, folderValue } from "../../rows/in/hive-folders.ts";
import type { InputRequest, ListedInput } from "../../rows/in/input.ts";
import { type InputFile, memoryFile, placeOf, storedFile, streamFile } from "../../rows/in/input-file.ts";
import type { InputOptions, InputSource } from "../../rows/in/input-options.ts";
import type { FileSet, Part } from "../../rows/in/part.ts";
import { Rejects } from "../../rows/in/rejects.ts";
import { sourcePart } from "../../rows/in/source-part.ts";
import { CheckedStorage } from "../../storage/checked-storage.ts";
import { isGlob, rootOfGlob } from "../../storage/find-files.ts";
import { fileSystem } from "../../storage/local-storage.ts";
import { baseName } from "../../storage/location.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import { findDataFiles } from "./data-files.ts";

const FILES_AHEAD = 16;

type Place = ReturnType<typeof placeOf>;

interface Found {
  readonly input: InputFile;
  /** With its size and time as they are now. It is then read up to that size. */
  list(): Promise<ListedInput>;
}

async function filesAt(
  place: Place,
  options: InputOptions,
  request: InputRequest,
  mayBeEmpty: boolean,
): Promise<Found[]> {
  const { storage, path } = place;
  const store = new CheckedStorage(storage, request.signal);
  const files = store.canList
    ? await findDataFiles(store, path, options.format, request.onWarning)
    : [{ file: path, folders: [] }];
  if (files.length === 0) {
    const reason = isGlob(path) ? "no file matches this" : "there is no such file, nor a folder with data files";
    if (!mayBeEmpty) throw new LakeError("not-found", `${reason}; pass a pipe as a stream (-)`, { file: place.name });
    request.onWarning(`${place.name}: ${reason}`);
  }
  const root = rootOfGlob(place.name).replace(/\/+$/, "");
  return files.map(({ file, folders, status: listed }) => {
    const name = file === path ? place.name : [...(root === "." ? [] : [root]), ...folders, baseName(file)].join("/");
    const own = {
      storage,
      path: file,
      name,
      folders: file === path ? place.folders : name.split(/[/\\]/).slice(0, -1),
    };
    async function list(): Promise<ListedInput> {
      const { size, modified = 0 } = listed?.modified === undefined ? await store.stat(file) : listed;
      // A store's listing may have milliseconds where a look at the one file has only seconds.
      const version = `${size} ${Math.floor(store.isRemote ? modified / 1000 : modified)}`;
      const real = store.isLocal ? fileSystem().realPath(file) : file;
      return {
        name,
        location: real.replace(/^s3[an]:/, "s3:").replace(/^(https?:[^?]*)\?.*/s, "$1"),
        link: real === file ? undefined : file,
        version,
        input: storedFile(own, size),
      };
    }
    return { input: storedFile(own, store.isRemote ? listed?.size : undefined), list };
  });
}

async function* partsOf(
  files: readonly InputFile[],
  options: InputOptions,
  { signal }: InputRequest,
): AsyncGenerator<Part> {
  const { ignoreFolders, sourceColumn, onReject } = options;
  const columns = ignoreFolders
    ? []
    : folderColumns(files.map(({ folders }) => folders.map(folderValue).filter((value) => value !== undefined)));
  const rejects = onReject && new Rejects(onReject, options.maxRejects);
  const open = async ([at, file]: [number, InputFile]): Promise<Part> => {
    const part = folderPart(await filePart(file, options, signal), file.name, columns, at);
    const named = sourceColumn === undefined ? part : sourcePart(part, file.name, sourceColumn);
    return rejects ? rejects.counting(named, file.name) : named;
  };
  // A stream is touched only in its turn.
  yield* prefetch(files.entries(), files.some(({ isStream }) => isStream) ? 1 : FILES_AHEAD, open);
  if (rejects) yield rejects.end();
}

export function fileSetOf(given: readonly InputSource[], options: InputOptions): FileSet {
  const { name = "the input" } = options;
  const sources = given.map((source): Place | InputFile => {
    if (typeof source === "string" || source instanceof URL) return placeOf(source, options);
    return source instanceof Uint8Array ? memoryFile(name, source) : streamFile(name, source);
  });
  return {
    async *parts(request, only) {
      const files: InputFile[][] = [];
      for (const source of only ? [] : sources)
        files.push(
          "path" in source ? (await filesAt(source, options, request, false)).map(({ input }) => input) : [source],
        );
      yield* partsOf(only?.map(({ input }) => input) ?? files.flat(), options, request);
    },
    async list(request) {
      const byLocation = new Map<string, ListedInput>();
      for (const source of sources) {
        if (!("path" in source))
          throw invalidArgument("`once` (--once) takes only files that have a path or URL, and no stream");
        for await (const file of prefetch(await filesAt(source, options, request, true), FILES_AHEAD, (found) =>
          found.list(),
        ))
          byLocation.set(file.location, file);
      }
      return [...byLocation.values()];
    },
  };
}

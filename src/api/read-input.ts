import { LakeError } from "../base/lake-error.ts";
import { checkInputOptions, checkSource, type InputOptions, type InputSource } from "../rows/in/input-options.ts";
import { FileInput, type FileSet } from "../rows/in/part.ts";
import { checkProperties } from "../storage/storage-keys.ts";

/**
 * The rows of Parquet, Arrow IPC, CSV or JSON Lines files, for a method that writes. A path may also be a folder or a glob.
 * Nothing is read before the write.
 *
 * @example
 * await table.append(readInput("landing/*.csv"), { once: true });
 */
export function readInput(sources: InputSource | readonly InputSource[], given: InputOptions = {}): FileInput {
  const [options, all] = [{ ...given }, (Array.isArray(sources) ? [...sources] : [sources]) as InputSource[]];
  checkInputOptions(options);
  all.forEach(checkSource);
  if (all.length === 0) throw new LakeError("invalid-argument", "at least one input file is needed");
  checkProperties(options.storageOptions ?? {}, "");
  let loading: Promise<FileSet> | undefined;
  const load = (): Promise<FileSet> => {
    loading ??= import("./files/file-set.ts").then(({ fileSetOf }) => fileSetOf(all, options));
    return loading;
  };
  return new FileInput({
    async *parts(request, only) {
      yield* (await load()).parts(request, only);
    },
    list: async (request) => (await load()).list(request),
  });
}

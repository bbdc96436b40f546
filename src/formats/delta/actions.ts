import { formatUuid } from "../../base/bytes.ts";
import { parseJson } from "../../base/json.ts";
import { corrupt, decodingFile, messageOf, unsupported } from "../../base/lake-error.ts";
import { pause } from "../../base/pause.ts";
import { asInteger, asObject, asString, optional, type Properties } from "../../base/shape.ts";
import type { DeletionVector } from "../../engine/scan/task.ts";
import { decodeZ85 } from "../../files/codecs/z85.ts";
import { FRAME_BYTES } from "../../files/puffin/deletion-vector.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { decodePercent, isAbsolute, joinPath, withoutFileScheme } from "../../storage/location.ts";
import { readLines } from "../../storage/read-lines.ts";

/** Few enough that they are one step, and that most are garbage before the collector has moved them. */
export const GROUP_ACTIONS = 1024;
const UUID_CHARACTERS = 20;
const TRANSACTION = /^\s*\{\s*"txn"/;

/** An `add` action, and the log file that it came from. */
export interface AddFile {
  readonly file: string;
  readonly action: Properties;
  readonly source: string;
}

/** The log's paths are URIs, so they are decoded, and only once. */
export function resolvePath(root: string, uri: string): string {
  const path = decodePercent(uri);
  return isAbsolute(uri) ? withoutFileScheme(path) : joinPath(root, path.replace(/^(\.\/)+/, ""));
}

export function fileOf(root: string, action: Properties): string {
  return resolvePath(root, asString(action.path, "a file action's path"));
}

/** A logical file is a path and a deletion vector together. */
export function identityOf(file: string, { deletionVector }: Properties): string {
  const vector = optional(asObject, deletionVector, "a deletionVector");
  return vector
    ? `${file}\0${String(vector.storageType)}${String(vector.pathOrInlineDv)}@${String(vector.offset ?? "")}`
    : file;
}

/** A map is an object in a commit, and a Map in a Parquet checkpoint. */
export function asMap(value: unknown, what: string): Properties {
  return value instanceof Map ? (value.size > 0 ? Object.fromEntries(value) : {}) : asObject(value ?? {}, what);
}

export function vectorOf(root: string, { action, source }: AddFile): DeletionVector | undefined {
  const descriptor = optional(asObject, action.deletionVector, "a deletionVector");
  if (!descriptor) return undefined;
  const text = asString(descriptor.pathOrInlineDv, "a deletion vector's pathOrInlineDv");
  const size = asInteger(descriptor.sizeInBytes, "a deletion vector's sizeInBytes");
  const cardinality = asInteger(descriptor.cardinality, "a deletion vector's cardinality");
  const place = {
    offset: asInteger(descriptor.offset ?? 0, "a deletion vector's offset"),
    length: size + FRAME_BYTES,
    cardinality,
  };
  switch (descriptor.storageType) {
    case "i": {
      const padded = decodeZ85(text);
      if (size < 0 || size > padded.length)
        throw corrupt(`an inline deletion vector is shorter than its sizeInBytes, ${size}`);
      return { inline: padded.subarray(0, size), cardinality, source };
    }
    case "u": {
      const name = `deletion_vector_${formatUuid(decodeZ85(text.slice(-UUID_CHARACTERS).padStart(UUID_CHARACTERS)))}.bin`;
      const prefix = text.slice(0, -UUID_CHARACTERS);
      return { ...place, file: joinPath(prefix ? joinPath(root, prefix) : root, name) };
    }
    case "p":
      return { ...place, file: resolvePath(root, text) };
    default:
      throw unsupported(`deletion vectors of storage type ${String(descriptor.storageType)} are not supported`);
  }
}

/** The actions of a JSON log file, in groups. Values that must be exact are inside strings, but for a `txn` version. */
export async function* readActions(store: CheckedStorage, file: string): AsyncGenerator<Properties[]> {
  let count = 0;
  const parse = (line: string): Properties => {
    count++;
    try {
      return asObject(TRANSACTION.test(line) ? parseJson(line, "it") : JSON.parse(line), "an action");
    } catch (error) {
      throw corrupt(
        `action ${count} is not valid JSON, so the log file is damaged or truncated (${messageOf(error).slice(0, 120)})`,
      );
    }
  };
  for await (const lines of readLines(store, file)) {
    for (let at = 0; at < lines.length; at += GROUP_ACTIONS) {
      await pause();
      yield decodingFile(file, () => lines.slice(at, at + GROUP_ACTIONS).map(parse));
    }
  }
  if (count === 0) throw corrupt("the log file is empty, so it may have been truncated", file);
}

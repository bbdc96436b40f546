import { checkLimit, LIMITS } from "../../base/limits.ts";
import { runPausing, type Steps } from "../../base/pause.ts";
import { prefetch } from "../../base/prefetch.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import { withArena, withArenaSteps } from "../../columns/kernels/instances.ts";
import { createKeySet, encodeKeys } from "../../columns/key-set.ts";
import { dataSizeOf } from "../../columns/values.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { keyColumnOf } from "../scan/key-columns.ts";
import { readFile } from "../scan/read-file.ts";
import type { DeleteFile, EqualityDeleteSet, FieldMatch } from "../scan/task.ts";

const FILES_AHEAD = 8;

/** A batch of keys, out of the heap while other files load. */
interface EncodedKeys {
  readonly count: number;
  readonly width: number;
  readonly data: Uint8Array;
  readonly offsets: Uint8Array | undefined;
}

/** One flat hash set of every key in the files, each with the rank of the newest file that holds it. */
export async function buildKeySet(
  store: CheckedStorage,
  { keys, files }: EqualityDeleteSet,
  match: FieldMatch,
): Promise<Uint8Array> {
  const roots = keys.map(({ root }) => root);
  let count = 0;
  let bytes = 0;
  const encodeFile = async ({ file, format }: DeleteFile): Promise<EncodedKeys[]> => {
    const encoded: EncodedKeys[] = [];
    // A key column that is missing would read as null, and delete the rows whose key is null.
    for await (const { rows, columns } of readFile(store, { file, format }, roots, { ...match, mustExist: true })) {
      withArena((arena) => {
        const { heap } = arena;
        const values = encodeKeys(
          roots.map((root, at) => keyColumnOf(root, columns[at]!)),
          rows,
          arena,
        );
        const size = dataSizeOf(values, arena);
        count += rows;
        bytes += size;
        checkLimit("the size of a set of delete keys", bytes, LIMITS.keySetBytes, file);
        const offsets = values.offsets ? heap.copyOut(values.offsets, (rows + 1) * 4) : undefined;
        encoded.push({ count: rows, width: values.width, data: heap.copyOut(values.data, size), offsets });
      });
    }
    return encoded;
  };
  const byRank: EncodedKeys[][] = [];
  for await (const encoded of prefetch(files, FILES_AHEAD, encodeFile)) byRank.push(encoded);

  return runPausing(withArenaSteps((arena) => fillSet(createKeySet(arena, count, bytes), byRank, arena)));
}

function* fillSet(set: number, byRank: readonly (readonly EncodedKeys[])[], arena: Arena): Steps<Uint8Array> {
  const { heap } = arena;
  let size = heap.kernels.insertKeys(set, 0, 0, 0, 0, 0);
  for (const [rank, batches] of byRank.entries()) {
    for (const { data, offsets, width, count } of batches) {
      size = arena.scoped(() =>
        heap.kernels.insertKeys(set, arena.copyIn(data), offsets ? arena.copyIn(offsets) : 0, width, count, rank),
      );
      yield;
    }
  }
  return heap.copyOut(set, size);
}

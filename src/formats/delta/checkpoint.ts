import { childrenOf, type Field, type FieldPath } from "../../base/field.ts";
import { decodingFile } from "../../base/lake-error.ts";
import { asObject, asString, type Properties } from "../../base/shape.ts";
import { openParquet, readParquet } from "../../engine/scan/read-file.ts";
import { projectFields } from "../../expr/select-fields.ts";
import { fieldsOf } from "../../files/reader/file-node.ts";
import { type Row, rowReader } from "../../rows/out/object-reader.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { joinPath, parentOf } from "../../storage/location.ts";
import { readActions, resolvePath } from "./actions.ts";
import type { Checkpoint } from "./log-listing.ts";
import { type Wanted, withPickedStats } from "./picked-stats.ts";

/** Few enough that most are garbage before the collector has moved them. */
const GROUP_ACTIONS = 1024;

export interface ActionGroup {
  readonly source: string;
  readonly actions: readonly Properties[];
}

function findPath(fields: readonly Field[], [name, ...rest]: readonly string[]): FieldPath | undefined {
  const field = fields.find((candidate) => candidate.name === name);
  if (!field || rest.length === 0) return field && [field];
  const inner = findPath(childrenOf(field), rest);
  return inner && [field, ...inner];
}

function isBlank(action: Row): boolean {
  for (const name in action) if (action[name] !== null) return false;
  return true;
}

/** Some writers give the actions that a row is not as structs of nulls, and not as null. */
function withoutBlanks(row: Row): Row {
  for (const name in row) if (row[name] && isBlank(row[name] as Row)) row[name] = null;
  return row;
}

/** Reads those of the wanted columns that the file has, in the types that it has them in. */
async function* readFile(store: CheckedStorage, source: string, wanted: Wanted): AsyncGenerator<ActionGroup> {
  if (source.endsWith(".json")) {
    for await (const actions of readActions(store, source)) yield { source, actions };
    return;
  }
  const stored = fieldsOf((await openParquet(store, source)).nodes);
  const fields = projectFields(wanted.map((names) => findPath(stored, names)).filter((path) => path !== undefined));
  for await (const batch of readParquet(store, source, fields, { by: "name" })) {
    if (batch.columns.every((column) => column.nullCount === batch.rows)) continue;
    const read = rowReader(...(await withPickedStats(fields, batch, wanted)), false);
    for (let row = 0; row < batch.rows; ) {
      const actions: Row[] = [];
      while (row < batch.rows && actions.length < GROUP_ACTIONS) actions.push(withoutBlanks(read(row++)));
      yield { source, actions };
    }
  }
}

/** The actions of a checkpoint's own files. */
export async function* readCheckpoint(
  store: CheckedStorage,
  { files }: Checkpoint,
  wanted: Wanted,
): AsyncGenerator<ActionGroup> {
  for (const file of files) yield* readFile(store, file, wanted);
}

/** The actions of a checkpoint and of the sidecars that it names. */
export async function* readWithSidecars(
  store: CheckedStorage,
  checkpoint: Checkpoint,
  wanted: Wanted,
): AsyncGenerator<ActionGroup> {
  const folder = joinPath(parentOf(checkpoint.files[0]!), "_sidecars");
  const sidecars: string[] = [];
  for await (const group of readCheckpoint(store, checkpoint, [...wanted, ["sidecar", "path"]])) {
    for (const { sidecar } of group.actions) {
      if (sidecar)
        sidecars.push(
          decodingFile(group.source, () =>
            resolvePath(folder, asString(asObject(sidecar, "a sidecar").path, "a sidecar's path")),
          ),
        );
    }
    yield group;
  }
  for (const sidecar of sidecars) yield* readFile(store, sidecar, wanted);
}

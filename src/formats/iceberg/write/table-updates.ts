// Alterations of anything but columns, as updates.

import { LakeError, unsupported } from "../../../base/lake-error.ts";
import { own, type Properties } from "../../../base/shape.ts";
import type { Snapshot } from "../../../table/format.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import type { Alteration, StateName, TableAlteration } from "../../../table/write/alteration.ts";
import { ancestryOf, resolveState } from "../history.ts";
import { jobMarksOf, markProperties, markPropertiesOf, marksAfterMove } from "../job-marks.ts";
import type { TableMetadata } from "../metadata.ts";
import { LAST_ADDED, lastPartitionId, type Update } from "./apply-updates.ts";
import { parseSpec, specFieldsJson } from "./encode-spec.ts";
import { describeSortOrder, sortOrderUpdates } from "./sort-order.ts";
import { checkProperty } from "./table-properties.ts";

export interface TableUpdates {
  readonly updates: readonly Update[];
  readonly undo: Alteration | undefined;
}

/** A ref's retention stays as it is. */
export function setRef({ json }: TableMetadata, name: string, id: bigint, type = "branch"): Update {
  return {
    ...(own(json.refs, name) as Properties),
    action: "set-snapshot-ref",
    "ref-name": name,
    type,
    "snapshot-id": id,
  };
}

function partitionUpdates(metadata: TableMetadata, snapshot: Snapshot, text: string): TableUpdates {
  const { specs, formatVersion, file } = metadata;
  if (formatVersion === 1)
    throw unsupported(
      "changing the partitioning of a version 1 table is not supported; upgrade it to version 2 first",
      file,
    );
  const spec = parseSpec(text, snapshot.scope.fields, [...specs.values()].flat(), lastPartitionId(metadata));
  return {
    updates: [
      { action: "add-spec", spec: { "spec-id": Math.max(...specs.keys()) + 1, fields: specFieldsJson(spec) } },
      { action: "set-default-spec", "spec-id": LAST_ADDED },
    ],
    undo: { partitionBy: snapshot.partitionBy.join(", ") },
  };
}

function propertyUpdates({ properties }: TableMetadata, name: string, value: string | undefined): TableUpdates {
  const before = properties.get(name);
  if (value !== undefined) checkProperty(name, value);
  return {
    updates: [
      value === undefined
        ? { action: "remove-properties", removals: [name] }
        : { action: "set-properties", updates: { [name]: value } },
    ],
    undo: before === undefined ? { unsetProperty: name } : { setProperty: name, to: before },
  };
}

function upgrade({ formatVersion }: TableMetadata, version: number): TableUpdates {
  if (![1, 2, 3].includes(version)) throw invalidArgument(`the format version must be 2 or 3, not ${version}`);
  if (version < formatVersion)
    throw invalidArgument(`a table cannot go back from format version ${formatVersion} to ${version}; copy it instead`);
  return {
    updates: version === formatVersion ? [] : [{ action: "upgrade-format-version", "format-version": version }],
    undo: undefined,
  };
}

/** A branch's job marks go with it, and one that is made again starts without them. */
function forgetMarks(metadata: TableMetadata, branch: string): Update[] {
  const removals = markPropertiesOf(metadata, branch);
  return removals.length > 0 ? [{ action: "remove-properties", removals }] : [];
}

function moveBranch(
  metadata: TableMetadata,
  branch: string,
  from: bigint | undefined,
  to: bigint,
  marks: ReadonlyMap<string, bigint>,
): TableUpdates {
  const properties = marks.size > 0 ? [{ action: "set-properties", updates: markProperties(branch, marks) }] : [];
  return {
    updates: [setRef(metadata, branch, to), ...properties],
    undo: from === undefined ? undefined : { rollback: from },
  };
}

function fastForward(
  metadata: TableMetadata,
  branch: string,
  from: bigint | undefined,
  state: StateName,
): TableUpdates {
  const to = resolveState(metadata, state);
  if (from !== undefined && ![...ancestryOf(metadata, to)].some(({ id, parentId }) => id === from || parentId === from))
    throw new LakeError(
      "conflict",
      `${branch} has moved on since ${state} left it, or the history between them has expired; nothing was published. Make the branch again from ${branch}, and repeat its writes`,
      { file: metadata.file },
    );
  return moveBranch(metadata, branch, from, to, jobMarksOf(metadata, String(state), to));
}

function dropRef(metadata: TableMetadata, name: string, branch: string): TableUpdates {
  const { refs, file } = metadata;
  const ref = refs.get(name);
  if (name === "main" || name === branch)
    throw invalidArgument(
      `${name} cannot be dropped, since it is ${name === "main" ? "the table's own branch" : "the branch that is open"}`,
    );
  if (!ref) throw new LakeError("not-found", `the table has no branch or tag ${name}`, { file });
  const at = ref.snapshotId;
  return {
    updates: [{ action: "remove-snapshot-ref", "ref-name": name }, ...forgetMarks(metadata, name)],
    undo: ref.isBranch ? { createBranch: name, at } : { createTag: name, at },
  };
}

/** `head` gives the id of the branch's snapshot, which for an empty table has to be made. */
export function tableUpdates(
  metadata: TableMetadata,
  snapshot: Snapshot,
  branch: string,
  alteration: TableAlteration,
  head: () => bigint,
): TableUpdates {
  if ("partitionBy" in alteration) return partitionUpdates(metadata, snapshot, alteration.partitionBy);
  if ("sortBy" in alteration) {
    const { fields } = snapshot.scope;
    return {
      updates: sortOrderUpdates(metadata, fields, alteration.sortBy),
      undo: { sortBy: describeSortOrder(metadata, fields) },
    };
  }
  if ("setProperty" in alteration) return propertyUpdates(metadata, alteration.setProperty, alteration.to);
  if ("unsetProperty" in alteration) return propertyUpdates(metadata, alteration.unsetProperty, undefined);
  if ("formatVersion" in alteration) return upgrade(metadata, alteration.formatVersion);
  if ("dropRef" in alteration) return dropRef(metadata, alteration.dropRef, branch);
  if ("fastForward" in alteration) return fastForward(metadata, branch, snapshot.snapshotId, alteration.fastForward);
  if ("rollback" in alteration) {
    const [from, to] = [snapshot.snapshotId, resolveState(metadata, alteration.rollback)];
    return moveBranch(metadata, branch, from, to, marksAfterMove(metadata, from, to));
  }
  const [name, type] = "createTag" in alteration ? [alteration.createTag, "tag"] : [alteration.createBranch, "branch"];
  if (name === "") throw invalidArgument(`a ${type} needs a name`);
  if (name === "main" || metadata.refs.has(name))
    throw new LakeError("already-exists", `the table already has a branch or tag ${name}`, { file: metadata.file });
  return {
    updates: [
      setRef(metadata, name, alteration.at === undefined ? head() : resolveState(metadata, alteration.at), type),
      ...forgetMarks(metadata, name),
    ],
    undo: { dropRef: name },
  };
}

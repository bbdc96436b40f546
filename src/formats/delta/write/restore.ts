import { encodeUtf8 } from "../../../base/bytes.ts";
import { parseJson, stringifyJson } from "../../../base/json.ts";
import { LakeError } from "../../../base/lake-error.ts";
import { prefetch } from "../../../base/prefetch.ts";
import { asObject, asObjects, asString, own, type Properties } from "../../../base/shape.ts";
import type { Staging } from "../../../engine/write/staging.ts";
import type { CheckedStorage } from "../../../storage/checked-storage.ts";
import { joinPath } from "../../../storage/location.ts";
import { type AddFile, identityOf, vectorOf } from "../actions.ts";
import { configurationOf, definitionOf } from "../definition.ts";
import { checkProtocol } from "../features.ts";
import { liveFiles } from "../live-files.ts";
import type { LogListing } from "../log-listing.ts";
import type { LogState } from "../log-state.ts";
import { padVersion } from "../probe-log.ts";
import { HIGH_WATER_MARK, IDENTITY_START } from "./computed.ts";
import { type FileActions, metadataLine } from "./file-actions.ts";
import { MAX_COLUMN_ID, PROTECTED_BEFORE, TIMESTAMPS_FROM_TIME, TIMESTAMPS_FROM_VERSION } from "./table-properties.ts";
import { checkWritable, featuresOf, upgradedProtocol } from "./writer-features.ts";

const FILES_AHEAD = 16;
/** These describe the log, which a restore does not take back. */
const KEPT_PROPERTIES = [
  MAX_COLUMN_ID,
  PROTECTED_BEFORE,
  "delta.enableInCommitTimestamps",
  TIMESTAMPS_FROM_VERSION,
  TIMESTAMPS_FROM_TIME,
];

/** An identity value that was given out once is never given out again. */
function schemaStringOf(current: LogState, earlier: LogState): unknown {
  const [now, then] = [current, earlier].map(({ metadata }) =>
    asObject(parseJson(asString(metadata.action.schemaString, "schemaString"), "the schema"), "the schema"),
  );
  const marks = new Map(
    asObjects(now!.fields, "the schema's fields").map(({ name, metadata }) => [name, own(metadata, HIGH_WATER_MARK)]),
  );
  const fields = asObjects(then!.fields, "the schema's fields").map((field) =>
    own(field.metadata, IDENTITY_START) === undefined || marks.get(field.name) === undefined
      ? field
      : { ...field, metadata: { ...(field.metadata as Properties), [HIGH_WATER_MARK]: marks.get(field.name) } },
  );
  return stringifyJson(fields) === stringifyJson(then!.fields)
    ? earlier.metadata.action.schemaString
    : stringifyJson({ ...then, fields });
}

/** The current state with an earlier one's schema and properties. Its protocol is the least that serves both. */
export function withMetadataOf(current: LogState, earlier: LogState): LogState {
  const [now, properties] = [configurationOf(current), configurationOf(earlier)];
  for (const name of KEPT_PROPERTIES) {
    if (now.has(name)) properties.set(name, now.get(name)!);
    else properties.delete(name);
  }
  const sorted = (entries: Map<string, string>): object => Object.fromEntries([...entries].sort());
  const action = {
    ...earlier.metadata.action,
    schemaString: schemaStringOf(current, earlier),
    configuration: sorted(properties),
  };
  const [before, after] = [{ ...current.metadata.action, configuration: sorted(now) }, action].map((metadata) =>
    stringifyJson(metadataLine(metadata)),
  );
  const restored = before === after ? current : { ...current, metadata: { action, source: earlier.metadata.source } };
  return withFeaturesOf(restored, earlier);
}

/** A feature may have been dropped since, and the earlier files may still need it, as for their deletion vectors. */
function withFeaturesOf(current: LogState, earlier: LogState): LogState {
  const then = definitionOf(earlier, false);
  checkWritable(then, earlier.protocol.source);
  const protocol = checkProtocol(current.protocol.action, false);
  const action = upgradedProtocol(protocol, then, featuresOf(then.protocol));
  return action ? { ...current, protocol: { action, source: earlier.protocol.source } } : current;
}

async function byIdentity(store: CheckedStorage, root: string, state: LogState): Promise<Map<string, AddFile>> {
  const files = new Map<string, AddFile>();
  for await (const adds of liveFiles(store, root, state))
    for (const add of adds) files.set(identityOf(add.file, add.action), add);
  return files;
}

export const RESTORE_NOTICE = /^\.\d{20}\.[0-9a-f-]{36}\.restore\.json$/;

/**
 * Expiry makes no commit, so nothing conflicts with it. A restore therefore names the files that it brings back in a
 * hidden file of the log, and then checks that their version is still there. Expiry does the reverse: it deletes the
 * versions, and then reads the log before it deletes their files. One of the two always sees the other.
 */
export async function announceRestore(
  lines: readonly Properties[],
  listing: LogListing,
  [current, earlier]: readonly [LogState, LogState],
  store: CheckedStorage,
  staging: Staging,
): Promise<void> {
  const adds = lines.filter(({ add }) => add).map((line) => `${stringifyJson(line)}\n`);
  if (adds.length === 0) return;
  const name = `.${padVersion(current.version + 1)}.${crypto.randomUUID()}.restore.json`;
  await staging.writeAll(joinPath(listing.folder, name), encodeUtf8(adds.join("")));
  const file = listing.commits.get(earlier.version) ?? earlier.checkpoint!.files[0]!;
  if (!(await store.find(file)))
    throw new LakeError("not-found", `version ${earlier.version} cannot be restored: it has expired`, { file });
}

export async function restoreFiles(
  actions: FileActions,
  store: CheckedStorage,
  root: string,
  current: LogState,
  earlier: LogState,
): Promise<void> {
  const [now, then] = [await byIdentity(store, root, current), await byIdentity(store, root, earlier)];
  for (const [identity, add] of now) if (!then.has(identity)) actions.remove(add, true);
  const present = async (add: AddFile): Promise<AddFile> => {
    const vector = vectorOf(root, add);
    for (const file of vector && "file" in vector ? [add.file, vector.file] : [add.file]) {
      if (!(await store.find(file)))
        throw new LakeError("not-found", `version ${earlier.version} cannot be restored: this file of it is gone`, {
          file,
        });
    }
    return add;
  };
  const returning = [...then].filter(([identity]) => !now.has(identity)).map(([, add]) => add);
  for await (const add of prefetch(returning, FILES_AHEAD, present)) await actions.addAgain(add, true);
}

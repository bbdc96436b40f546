// A REST catalog of one table, behind an unreliable network. It takes the place of the HTTP transport, so no socket is
// opened, while lakekit's own client code, with its retries, runs as it is.
import { platform } from "#platform";
import { parseJson, stringifyJson } from "../../src/base/json.ts";
import { parseMetadata } from "../../src/formats/iceberg/metadata.ts";
import { updatedJson } from "../../src/formats/iceberg/write/apply-updates.ts";

const FAULTS = ["request lost", "reply lost", "repeated", "late"];
const ASSERTED = {
  "assert-table-uuid": ["uuid", "table-uuid"],
  "assert-current-schema-id": ["current-schema-id", "current-schema-id"],
  "assert-last-assigned-field-id": ["last-assigned-field-id", "last-column-id"],
  "assert-default-spec-id": ["default-spec-id", "default-spec-id"],
};
const LONGS = ["snapshot-id", "parent-snapshot-id", "sequence-number", "first-row-id", "added-rows"];
const refusal = (code) => [code, { error: { code, type: "Refused", message: "the commit was refused" } }];

/** The parser gives a small long as a number. */
function withLongs(object) {
  const entries = Object.entries(object).map(([key, value]) => {
    if (key === "snapshot") return [key, withLongs(value)];
    if (key === "snapshot-ids") return [key, value.map((id) => BigInt(String(id)))];
    return [key, LONGS.includes(key) && value !== null ? BigInt(String(value)) : value];
  });
  return Object.fromEntries(entries);
}

function holds(metadata, requirement) {
  if (requirement.type === "assert-ref-snapshot-id")
    return (metadata.refs.get(requirement.ref)?.snapshotId ?? null) === requirement["snapshot-id"];
  const [asserted, actual] = ASSERTED[requirement.type];
  return requirement[asserted] === metadata.json[actual];
}

/** What Iceberg's own server checks besides the requirements. */
function isValid(metadata, updates) {
  const added = updates.find(({ snapshot }) => snapshot)?.snapshot;
  if (added) return added["sequence-number"] > BigInt(metadata.json["last-sequence-number"]);
  return updates.every(
    (update) => update.action !== "set-snapshot-ref" || metadata.snapshots.has(update["snapshot-id"]),
  );
}

/** Takes over the table of `metadata`. A request's host names its actor. */
export function serveCatalog(world, storage, metadata, actors, referee) {
  let [current, version] = [metadata, 0];
  const logLength = world.pick([1, 3, 100]);
  const loaded = () => [200, { "metadata-location": current.file, metadata: current.json }];

  async function commit(body, operation) {
    const [requirements, updates] = [body.requirements.map(withLongs), body.updates.map(withLongs)];
    if (!requirements.every((requirement) => holds(current, requirement))) return refusal(409);
    if (!isValid(current, updates)) return refusal(400);
    const before = { "timestamp-ms": Date.now(), "metadata-file": current.file };
    const log = [...(current.json["metadata-log"] ?? []), before].slice(-logLength);
    const json = { ...updatedJson(current, updates), "last-updated-ms": Date.now(), "metadata-log": log };
    const name = `${String(++version).padStart(5, "0")}-${crypto.randomUUID()}.metadata.json`;
    current = parseMetadata(json, `${current.location}/metadata/${name}`);
    await storage.putIfAbsent(current.file, Buffer.from(stringifyJson(json)));
    await referee.landed(operation, current.file);
    return loaded();
  }

  platform.loadTransport = async () => async (request, receive) => {
    const actor = actors.find(({ name }) => request.url.hostname === `${name}.invalid`);
    const { operation } = actor;
    const isCommit = request.method === "POST";
    if (isCommit) referee.sending(operation);
    const apply = async () => {
      if (isCommit) return commit(parseJson(request.body, "a commit"), operation);
      return request.url.pathname.endsWith("/config") ? [200, {}] : loaded();
    };
    const [status, reply] = await world.request(`${actor.name} ${isCommit ? "commit" : "load"} in the catalog`, apply, {
      isHeld: isCommit && actor.holds-- > 0,
      weight: isCommit ? 1 : 0.1,
      faults: isCommit ? FAULTS : ["request lost"],
      onFault: (fault) => operation.faults.push(fault),
    });
    receive(status, {})(Buffer.from(stringifyJson(reply)));
  };
}

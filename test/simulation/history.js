// One history: a table of some kind, and a few actors that write to it and maintain it at the same time.

import { createTable, memoryStorage, openTable } from "../../src/api/index.ts";
import { readMetadata } from "../../src/formats/iceberg/metadata.ts";
import { CheckedStorage } from "../../src/storage/checked-storage.ts";
import { serveCatalog } from "./catalog.js";
import { operationOf, PUBLISHING_KINDS, WRITE_KINDS } from "./operations.js";
import { Referee, sameRows } from "./referee.js";
import { unreliableStore } from "./store.js";
import { insist, Violation, World } from "./world.js";

const ROOT = "mem://lake/t";
const DAY = 86_400_000;
const FIRST_ROWS = [1, 2].map((id) => ({ id, note: `n${id}` }));
const KINDS = ["Delta", "Iceberg by path", "Iceberg in a catalog"];

function tableOptions(world, kind) {
  if (kind === "Delta") {
    const properties = {
      "delta.columnMapping.mode": "name",
      "delta.enableDeletionVectors": world.chance(0.5),
      "delta.checkpointInterval": world.pick([2, 10, 10]),
    };
    return { tableFormat: "delta", properties };
  }
  const mode = world.pick(["copy-on-write", "merge-on-read"]);
  const properties = {
    ...Object.fromEntries(["delete", "update", "merge"].map((verb) => [`write.${verb}.mode`, mode])),
    "write.metadata.previous-versions-max": world.pick([1, 1, 100]),
    "write.metadata.delete-after-commit.enabled": world.chance(0.7),
  };
  return { formatVersion: world.pick([2, 3]), properties };
}

/** What each actor does, in order. The first makes the others' states old, and then drops them. */
function scriptsOf(world, kind) {
  // After a rollback, a branch could be published that has rows which main has given up.
  const publishes = kind !== "Delta" && world.chance(0.15);
  // A rollback of a Delta table brings columns back, and one of an Iceberg table does not, so the model keeps them apart.
  const rare = publishes || world.chance(0.25) ? ["replace a column"] : ["rollback", "rollback"];
  const write = () => world.pick([...WRITE_KINDS, "append", "append", "job", "compact", ...rare]);
  const then = (rate, kind) => (world.chance(rate) ? [kind] : []);
  const writer = () => [write(), ...(rare.includes("rollback") ? then(0.25, "undo") : [])];
  const writes = Array.from({ length: world.pick([0, 1, 1, 2, 2]) }, write);
  const keeper = [...writes, ...then(writes.length > 0 ? 0.8 : 1, "expire"), ...then(0.2, "clean")];
  return [
    keeper,
    writer(),
    ...(publishes ? [PUBLISHING_KINDS] : then(0.3, writer())),
    ...then(0.15, [world.pick(["expire", "clean"])]),
  ];
}

/** What the caller was told must agree with what the referee saw. */
function judge(operation, result, error, hasExpired) {
  const { name, landings, faults, refusals = [], isUpkeep, isAlteration, wasNeedless, signal } = operation;
  if (!error) {
    if (isUpkeep) return;
    // An alteration counts as made if another has made the very same one.
    if (result.committed)
      insist(landings > 0 || (isAlteration && wasNeedless), `${name} was acknowledged, and is lost`);
    else insist(landings === 0 && wasNeedless, `${name} said that there was nothing to do`);
    return;
  }
  const said = `${name} ended as ${error.code} (${error.message})`;
  if (error.code === "commit-unknown") {
    const hasCause = hasExpired || signal?.aborted || faults.some((fault) => fault !== "refused");
    insist(hasCause, `${said}, though its outcome was plain to see`);
    return;
  }
  insist(landings === 0 || isUpkeep, `${said}, though it landed`);
  const isExcused = { conflict: error.retryable, io: faults.length > 0, aborted: signal?.aborted }[error.code];
  insist(isExcused || refusals.includes(error.code), said);
}

async function perform(world, referee, actor, table, operation) {
  const controller = new AbortController();
  if (!world.isCalm && world.chance(0.08)) world.after(world.below(150), () => controller.abort());
  Object.assign(operation, { faults: [], landings: 0, signal: controller.signal, wasNeedless: false });
  // A catalog applies a request without a snapshot as often as it arrives, whenever the table is as it requires.
  operation.isRepeatable = operation.isUpkeep || (operation.isAlteration && actor.hasCatalog);
  operation.sees = (rows) => {
    operation.wasNeedless ||= operation.isAlteration || sameRows(rows, operation.apply(rows));
  };
  operation.sees(referee.rows);
  actor.operation = operation;
  referee.running.add(operation);
  world.note(`${operation.name} begins`);
  const { expiries } = referee;
  const options = { threads: 1, signal: controller.signal, onWarning() {} };
  const [result, error] = await operation.run(table, options).then(
    (value) => [value],
    (cause) => [undefined, cause],
  );
  referee.running.delete(operation);
  operation.ending = error?.code ?? "ok";
  operation.undo = result?.undo;
  world.note(`${operation.name} ends as ${operation.ending}`);
  judge(operation, result, error, referee.expiries > expiries);
  actor.last = operation;
  return result;
}

/** Gives a table that has had two commits long ago, and a handle on it for each actor. */
async function setUp(world, referee, storage, kind, actors) {
  const founder = { name: "founder", operation: { name: "create", landings: 0, faults: [], apply: () => FIRST_ROWS } };
  const first = await createTable(ROOT, {
    ...tableOptions(world, kind),
    schema: "id int not null, note string",
    from: FIRST_ROWS,
    threads: 1,
    storage: unreliableStore(world, storage, founder, referee),
  });
  const [earlier] = referee.states;
  world.now += 1000;
  await perform(world, referee, founder, first, operationOf(world.pick(["append", "update", "delete"]), 1, 3, founder));
  world.now += 40 * DAY;
  const hasCatalog = kind === "Iceberg in a catalog";
  if (hasCatalog)
    serveCatalog(
      world,
      storage,
      await readMetadata(new CheckedStorage(storage), referee.metadataFile),
      actors,
      referee,
    );
  for (const actor of actors) {
    Object.assign(actor, { earlier, hasCatalog, operation: founder.operation });
    const options = { storage: unreliableStore(world, storage, actor, referee), onWarning() {} };
    actor.open = (more) =>
      hasCatalog
        ? openTable("db.t", { ...options, ...more, catalog: { uri: `http://${actor.name}.invalid` } })
        : openTable(ROOT, { ...options, ...more });
    actor.table = await actor.open();
  }
}

/** `violation` says which promise was broken, if one was. */
export async function runHistory(seed) {
  const [world, storage, kind] = [new World(seed), memoryStorage(), KINDS[seed % KINDS.length]];
  const referee = new Referee(world, storage, ROOT);
  const actors = scriptsOf(world, kind).map((script, at) => ({
    name: "abcd"[at],
    script,
    holds: Number(at === 1 && world.chance(0.4)),
  }));
  const endings = [];
  let fresh = 10;
  const act = async (actor) => {
    await new Promise((resolve) =>
      world.after(actor.holds ? 0 : world.below(world.pick([20, 400, 400, 60_000])), resolve),
    );
    for (const step of actor.script) {
      const operation = operationOf(step, 1 + world.below(2), fresh++, actor);
      if (!operation) continue;
      await perform(world, referee, actor, actor.table, operation);
      endings.push(operation.ending);
    }
  };
  try {
    await setUp(world, referee, storage, kind, actors);
    const steps = await world.run(
      () => Promise.all(actors.map(act)),
      () => referee.check(),
    );
    return { kind, steps, endings, trace: world.trace };
  } catch (error) {
    if (!(error instanceof Violation)) throw error;
    return { kind, steps: 0, endings, trace: world.trace, violation: error.message };
  }
}

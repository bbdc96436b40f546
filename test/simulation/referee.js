// Knows what the table must be. It sits beside the store, so it sees which commits land, whatever their writers hear.
import { isDeepStrictEqual } from "node:util";
import { openTable } from "../../src/api/index.ts";
import { vectorOf } from "../../src/formats/delta/actions.ts";
import { FileWalker } from "../../src/formats/iceberg/file-walker.ts";
import { readMetadata } from "../../src/formats/iceberg/metadata.ts";
import { CheckedStorage } from "../../src/storage/checked-storage.ts";
import { LOG_FILE } from "./store.js";
import { insist } from "./world.js";

const VERSION = /(?:_delta_log\/|metadata\/v)(\d+)\.(?:metadata\.)?json$/;
const CHECKPOINT = /(\d{20})\.checkpoint\.parquet$/;
const sorted = (rows) => rows.map(({ id, note }) => `${id}:${note}`).sort();

export const sameRows = (left, right) => isDeepStrictEqual(sorted(left), sorted(right));

export class Referee {
  /** The model: the rows that the commits so far, one after another, must have left. */
  rows = [];
  /** The rows of every state, by its snapshot id or version. */
  states = new Map();
  running = new Set();
  /** How often a state, or a file that tells of one, has gone. */
  expiries = 0;
  #world;
  #store;
  #root;
  #version = -1;
  #logLength = -1;
  #file;
  #state;
  /** The files of each retained state. */
  #retained = new Map();
  #live = new Map();
  #checkpoints = new Set();
  #gone = [];
  #isDirty = false;

  constructor(world, storage, root) {
    this.#world = world;
    this.#store = new CheckedStorage(storage);
    this.#root = root;
  }

  get metadataFile() {
    return this.#file;
  }

  sending(operation) {
    insist(!operation.signal?.aborted, `${operation.name} sent a commit after it was aborted`);
  }

  /** Only the very next version is a commit. An earlier one has taken a name that expiry freed. */
  async created(file, operation) {
    const version = Number(VERSION.exec(file)[1]);
    this.#isDirty = true;
    if (version <= this.#version) return this.#world.note(`${file} is in no history`);
    this.#version = version;
    return this.landed(operation, file);
  }

  async landed(operation, file) {
    const { name, apply, ending, landings, isRepeatable } = operation;
    this.#world.note(`${name} lands`);
    insist(landings === 0 || isRepeatable, `${name} was committed twice`);
    insist(
      ending === undefined || ending === "commit-unknown" || isRepeatable,
      `${name} landed after it ended as ${ending}`,
    );
    operation.landings++;
    operation.before = this.rows;
    operation.after = this.rows = apply(this.rows);
    for (const other of this.running) other.sees(this.rows);
    this.#file = file;
    try {
      await (file.includes("_delta_log") ? this.#retainVersion(file) : this.#retainSnapshots(file));
      const table = await this.#open();
      const rows = [];
      for await (const row of table.scan({ threads: 1 }).rows()) rows.push(row);
      insist(sameRows(rows, this.rows), `after ${name} the table has ${sorted(rows)}, and not ${sorted(this.rows)}`);
      this.#state = table.snapshotId ?? table.version;
      this.states.set(this.#state, this.rows);
    } catch (cause) {
      insist(false, `after ${name} the table cannot be read: ${cause.message}`);
    }
  }

  #open() {
    const isByPath = VERSION.test(this.#file);
    return openTable(isByPath ? this.#root : this.#file, { storage: this.#store.storage, onWarning() {} });
  }

  async #retainSnapshots(file) {
    const metadata = await readMetadata(this.#store, file);
    const before = this.#retained;
    this.#retained = new Map([["metadata", new Set([file])]]);
    for (const [id, snapshot] of metadata.snapshots) {
      const files = before.get(id) ?? new Set();
      if (!before.has(id))
        for await (const group of new FileWalker(this.#store).files(metadata, [snapshot]))
          for (const one of group) files.add(one);
      this.#retained.set(id, files);
    }
    const isLogFull = metadata.previousFiles.length <= this.#logLength;
    this.#logLength = metadata.previousFiles.length;
    if (isLogFull || [...before.keys()].some((id) => !this.#retained.has(id))) this.expiries++;
  }

  async #retainVersion(source) {
    const text = Buffer.from(await this.#store.readAll(source)).toString();
    const lines = text.trim().split("\n").map(JSON.parse);
    for (const { remove } of lines) if (remove) this.#live.delete(remove.path);
    for (const { add } of lines.filter((line) => line.add)) {
      const file = `${this.#root}/${decodeURIComponent(add.path)}`;
      this.#live.set(add.path, [file, vectorOf(this.#root, { file, action: add, source })?.file ?? []].flat());
    }
    this.#retained.set(this.#version, new Set([...this.#live.values()].flat()));
  }

  changed(file) {
    this.#isDirty ||= LOG_FILE.test(file);
    if (CHECKPOINT.test(file)) this.#checkpoints.add(Number(CHECKPOINT.exec(file)[1]));
  }

  deleted(file) {
    this.#gone.push(file);
    if (!LOG_FILE.test(file)) return;
    this.#isDirty = true;
    this.expiries++;
    if (!file.includes("_delta_log")) return;
    if (CHECKPOINT.test(file)) this.#checkpoints.delete(Number(CHECKPOINT.exec(file)[1]));
    const version = Number(VERSION.exec(file)?.[1]);
    if (!this.#retained.has(version)) return;
    // A version goes with its commit, and so do those that are built on it, up to the next checkpoint.
    this.#retained.delete(version);
    for (let next = version + 1; this.#retained.has(next) && !this.#checkpoints.has(next); next++)
      this.#retained.delete(next);
  }

  /** After every step. The rows change only with a commit, and `landed` has compared those. */
  async check() {
    for (const file of this.#gone.splice(0))
      for (const [state, files] of this.#retained)
        insist(!files.has(file), `${file} was deleted, and ${state} needs it`);
    if (!this.#isDirty) return;
    this.#isDirty = false;
    const table = await this.#open().catch((error) => insist(false, `the table cannot be opened: ${error.message}`));
    const state = table.snapshotId ?? table.version;
    insist(state === this.#state, `the table opens at ${state}, and its newest state is ${this.#state}`);
  }
}

import { MIB } from "../../base/limits.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import { type OpenFile, openFile, tailBytesFor } from "../../storage/open-file.ts";
import type { FileVersion } from "./job.ts";
import { ReadAhead } from "./read-ahead.ts";
import type { ScanTask } from "./task.ts";

const FILES_AHEAD = 32;
const TAILS_AHEAD_BYTES = 16 * MIB;

interface Entry {
  readonly file: string;
  readonly size: number;
  /** How many of its tasks are unfinished. */
  tasks: number;
  opening?: Promise<OpenFile>;
}

/** Serves a scan's reads of a store other than the local one. It opens remote files before their jobs start. */
export class RemoteFiles {
  readonly ahead: ReadAhead;
  readonly #store: CheckedStorage;
  readonly #filesAhead: number;
  readonly #entries = new Map<string, Entry>();
  /** In the order of their tasks. */
  readonly #unopened = new Set<Entry>();
  #held = 0;
  #heldBytes = 0;

  /** With a `budget` of 0 bytes, nothing is fetched before a job asks for it. */
  constructor(store: CheckedStorage, budget: number) {
    this.#store = store;
    this.#filesAhead = budget > 0 ? FILES_AHEAD : 0;
    this.ahead = new ReadAhead(budget, (...range) => this.#fetch(...range));
  }

  add({ file, size }: ScanTask): void {
    const entry = this.#entries.get(file) ?? { file, size, tasks: 0 };
    if (entry.tasks++ > 0) return;
    this.#entries.set(file, entry);
    this.#unopened.add(entry);
    this.#openAhead();
  }

  release(file: string): void {
    const entry = this.#entries.get(file)!;
    if (--entry.tasks > 0) return;
    this.#entries.delete(file);
    if (!this.#unopened.delete(entry)) this.#count(entry, -1);
    this.#openAhead();
  }

  async stat(file: string): Promise<FileVersion> {
    const { size, etag } = (await this.#open(this.#entries.get(file)!)).status;
    return { size, etag };
  }

  /** The result belongs to the caller. */
  async read(file: string, offset: number, length: number, isIndex: boolean): Promise<Uint8Array> {
    return this.ahead.read(file, offset, length) ?? new Uint8Array(await this.#fetch(file, offset, length, isIndex));
  }

  async #fetch(file: string, offset: number, length: number, isIndex = false): Promise<Uint8Array> {
    return (await this.#open(this.#entries.get(file)!)).read(offset, length, isIndex);
  }

  #count({ size }: Entry, sign: 1 | -1): void {
    this.#held += sign;
    this.#heldBytes += sign * tailBytesFor(size);
  }

  #open(entry: Entry): Promise<OpenFile> {
    if (this.#unopened.delete(entry)) {
      entry.opening = openFile(this.#store, entry.file, entry.size);
      // It surfaces if the scan gets that far.
      entry.opening.catch(() => {});
      this.#count(entry, 1);
    }
    return entry.opening!;
  }

  #openAhead(): void {
    for (const entry of this.#unopened) {
      if (this.#held >= this.#filesAhead || this.#heldBytes >= TAILS_AHEAD_BYTES) return;
      void this.#open(entry);
    }
  }
}

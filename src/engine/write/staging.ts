import { prefetch } from "../../base/prefetch.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { FileWriter } from "../../storage/storage.ts";

const DELETES_AHEAD = 16;
const nothing = async (): Promise<void> => {};

/** Files that no commit refers to yet, so that they can be removed if none ever does. */
export class Staging {
  readonly #store: CheckedStorage;
  readonly isDryRun: boolean;
  readonly #heir: Staging | undefined;
  #files: string[] = [];
  #parts: Staging[] = [];

  /** In a dry run, whatever is written is thrown away. Files that are kept pass to the `heir`, if there is one. */
  constructor(store: CheckedStorage, isDryRun: boolean, heir?: Staging) {
    this.#heir = heir;
    this.#store = store;
    this.isDryRun = isDryRun;
  }

  /** For files that may be discarded by themselves, and otherwise share the fate of these. */
  part(): Staging {
    const part = new Staging(this.#store, this.isDryRun, this.#heir);
    this.#parts.push(part);
    return part;
  }

  async create(file: string): Promise<FileWriter> {
    if (this.isDryRun) return { write: nothing, close: nothing, abort: nothing };
    this.#files.push(file);
    return this.#store.create(file);
  }

  async writeAll(file: string, bytes: Uint8Array): Promise<void> {
    if (this.isDryRun) return;
    this.#files.push(file);
    await this.#store.writeAll(file, bytes);
  }

  /** Discards the files of work that fails, which would otherwise be kept with those of a later attempt. */
  async unlessFailing<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      await this.discard();
      throw error;
    }
  }

  /** A commit refers to the files so far, or may: they are never discarded. */
  keep(): void {
    if (this.#heir) this.#heir.#files = this.#heir.#files.concat(this.#files);
    this.#files = [];
    for (const part of this.#parts) part.keep();
  }

  /** It also runs after an abort. A file that cannot be removed is only an orphan, so failures are ignored. */
  async discard(): Promise<void> {
    await this.discardOnly(this.#files);
    for (const part of this.#parts) await part.discard();
  }

  /** Some of its own files. */
  async discardOnly(files: readonly string[]): Promise<void> {
    const [store, gone] = [this.#store.uncancelled(), new Set(files)];
    this.#files = this.#files.filter((file) => !gone.has(file));
    for await (const _ of prefetch(gone, DELETES_AHEAD, (file) => store.delete(file).catch(nothing)));
  }
}

import { prefetch } from "../../base/prefetch.ts";
import type { CheckedStorage } from "../../storage/checked-storage.ts";
import type { FileWriter } from "../../storage/storage.ts";

const DELETES_AHEAD = 16;
const nothing = async (): Promise<void> => {};

/** Files that no commit refers to yet, so that they can be removed if none ever does. */
export class Staging {
  readonly #store: CheckedStorage;
  readonly isDryRun: boolean;
  #files: string[] = [];
  #parts: Staging[] = [];

  /** In a dry run, whatever is written is thrown away. */
  constructor(store: CheckedStorage, isDryRun: boolean) {
    this.#store = store;
    this.isDryRun = isDryRun;
  }

  /** For files that may be discarded by themselves, and otherwise share the fate of these. */
  part(): Staging {
    const part = new Staging(this.#store, this.isDryRun);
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
    this.#files = [];
    for (const part of this.#parts) part.keep();
  }

  /** It also runs after an abort. A file that cannot be removed is only an orphan, so failures are ignored. */
  async discard(): Promise<void> {
    const store = this.#store.uncancelled();
    const [files, parts] = [this.#files, this.#parts];
    this.#files = [];
    for await (const _ of prefetch(files, DELETES_AHEAD, (file) => store.delete(file).catch(nothing)));
    for (const part of parts) await part.discard();
  }
}

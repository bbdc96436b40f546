import {
  baseName,
  type CheckedStorage,
  decodeUtf8,
  decodingFile,
  encodeUtf8,
  joinPath,
  prefetch,
  Staging,
  type WrittenFile,
} from "../api/extension.ts";
import { type FileWriter, LakeError } from "../api/index.ts";
import type { Plan } from "./job.ts";
import { decodePlain, encodePlain } from "./plain-data.ts";
import type { Unit } from "./unit.ts";

const REQUESTS_AHEAD = 16;
const PLAN = "plan.json";
const COMMITTING = "committing";

export interface StoredPlan extends Plan {
  /** Planning may be tried twice at once, so each try has a folder of its own. */
  readonly folder: string;
}

export interface UnitResult {
  readonly rows: number;
  readonly files: readonly Omit<WrittenFile, "layout">[];
  readonly layout?: string | undefined;
  /** For a compaction, what the files replace. */
  readonly replaces?: { readonly paths: readonly string[]; readonly source: string } | undefined;
}

/** A job's staging folder. Where two attempts race, the one whose plan or result is put there first counts. */
export class JobFolder {
  readonly #store: CheckedStorage;
  readonly #root: string;

  constructor(store: CheckedStorage, root: string) {
    this.#store = store;
    this.#root = root;
  }

  pathOf(name: string): string {
    return joinPath(this.#root, name);
  }

  async #find<T>(name: string): Promise<T | undefined> {
    const file = this.pathOf(name);
    try {
      const bytes = await this.#store.readAll(file);
      return decodingFile(file, () => decodePlain(bytes) as T);
    } catch (error) {
      if (error instanceof LakeError && error.code === "not-found") return undefined;
      throw error;
    }
  }

  async #read<T>(name: string): Promise<T> {
    const found = await this.#find<T>(name);
    if (found !== undefined) return found;
    throw new LakeError(
      "not-found",
      "a file of the job is missing; the staging folder must be one that all workers reach",
      { file: this.pathOf(name) },
    );
  }

  findPlan(): Promise<StoredPlan | undefined> {
    return this.#find(PLAN);
  }

  plan(): Promise<StoredPlan> {
    return this.#read(PLAN);
  }

  async writePlan(units: AsyncIterable<Unit>): Promise<StoredPlan> {
    const folder = `units-${crypto.randomUUID()}`;
    const writing: Promise<void>[] = [];
    let [count, tasks] = [0, 0];
    try {
      for await (const unit of units) {
        tasks += unit.tasks.length;
        const written = this.#store.writeAll(this.pathOf(`${folder}/${count++}.json`), encodePlain(unit));
        written.catch(() => {});
        if (writing.push(written) >= REQUESTS_AHEAD) await writing.shift();
      }
      await Promise.all(writing);
    } finally {
      await Promise.allSettled(writing);
    }
    await this.#store.putIfAbsent(this.pathOf(PLAN), encodePlain({ folder, units: count, tasks }));
    return this.plan();
  }

  async unit({ folder }: StoredPlan, number: number): Promise<{ unit: Unit; file: string }> {
    const name = `${folder}/${number}.json`;
    return { unit: await this.#read(name), file: this.pathOf(name) };
  }

  async hasResult(number: number): Promise<boolean> {
    return (await this.#store.find(this.pathOf(`results/${number}.json`))) !== undefined;
  }

  async putResult(number: number, result: UnitResult): Promise<void> {
    await this.#store.putIfAbsent(this.pathOf(`results/${number}.json`), encodePlain(result));
  }

  results({ units }: Plan): AsyncIterable<UnitResult> {
    return prefetch(Array(units).keys(), REQUESTS_AHEAD, (number) => this.#read<UnitResult>(`results/${number}.json`));
  }

  /** From here on, the results' files may be in a table. Tells whether this is the first try. */
  startCommit(): Promise<boolean> {
    return this.#store.putIfAbsent(this.pathOf(COMMITTING), encodeUtf8(crypto.randomUUID()));
  }

  async mayHaveCommitted(): Promise<boolean> {
    return (await this.#store.find(this.pathOf(COMMITTING))) !== undefined;
  }

  /** Notes each file here before it is started, so that it can be found even if its worker is killed. */
  staging(store: CheckedStorage): Staging {
    const note = (file: string): Promise<void> =>
      this.#store.writeAll(this.pathOf(`started/${baseName(file)}`), encodeUtf8(file));
    return new (class extends Staging {
      override async create(file: string): Promise<FileWriter> {
        await note(file);
        return super.create(file);
      }
    })(store, false);
  }

  /** The files that were started, except those of these names. */
  async *startedFiles(except: ReadonlySet<string>): AsyncGenerator<string> {
    const names = (await this.#store.list(this.pathOf("started")))
      .map(({ name }) => name)
      .filter((name) => !except.has(name) && !name.startsWith("."));
    yield* prefetch(names, REQUESTS_AHEAD, async (name) =>
      decodeUtf8(await this.#store.readAll(this.pathOf(`started/${name}`))),
    );
  }

  /** The plan goes first, which tells a straggler that the job is over; the sign of a commit goes last. */
  async remove(): Promise<void> {
    const store = this.#store;
    await store.delete(this.pathOf(PLAN));
    const entries = await store.list(this.#root);
    for (const { name } of entries
      .filter(({ folder }) => folder)
      .sort((left, right) => Number(right.name === "started") - Number(left.name === "started"))) {
      const files = await store.list(this.pathOf(name));
      for await (const _ of prefetch(files, REQUESTS_AHEAD, (file) =>
        store.delete(this.pathOf(`${name}/${file.name}`)),
      ));
    }
    for (const { name } of entries.filter(({ folder }) => !folder)) await store.delete(this.pathOf(name));
  }
}

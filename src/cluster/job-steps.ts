// The steps of a job, which know nothing of Temporal.

import { baseName, isInside } from "../api/extension.ts";
import type { Job, Outcome, Plan, Work } from "./job.ts";
import { JobFolder, type UnitResult } from "./job-folder.ts";
import { compact } from "./kinds/compact.ts";
import { copy } from "./kinds/copy.ts";
import { count } from "./kinds/count.ts";
import type { JobKind } from "./kinds/job-kind.ts";
import { query } from "./kinds/query.ts";
import { scan } from "./kinds/scan.ts";
import { Site, type SiteOptions } from "./site.ts";
import { acceptUnit, checkVersion } from "./unit.ts";

const KINDS: { readonly [Kind in Work["kind"]]: JobKind<Kind> } = { count, scan, copy, compact, query };

export class JobSteps {
  readonly #site: Site;
  readonly #work: Work;
  readonly #kind: JobKind<Work["kind"]>;
  readonly #folder: JobFolder;

  constructor(job: Job, options: SiteOptions, signal: AbortSignal, folder?: JobFolder) {
    checkVersion(job.version);
    this.#site = new Site(job, options, signal);
    this.#work = job.work;
    this.#kind = KINDS[job.work.kind] as JobKind<Work["kind"]>;
    this.#folder = folder ?? new JobFolder(this.#site.storeAt(job.staging), job.staging);
  }

  /** Of the steps so far, each once. */
  get warnings(): string[] {
    return [...new Set(this.#site.warnings)];
  }

  async plan(): Promise<Plan> {
    const { units, tasks } =
      (await this.#folder.findPlan()) ?? (await this.#folder.writePlan(this.#kind.plan(this.#site, this.#work)));
    return { units, tasks };
  }

  /** `undefined` if another attempt has done it. */
  async run(number: number, features: readonly string[]): Promise<{ tasks: number; rows: number } | undefined> {
    const folder = this.#folder;
    const [plan, isDone] = await Promise.all([folder.plan(), folder.hasResult(number)]);
    if (isDone) return undefined;
    const { unit, file } = await folder.unit(plan, number);
    const result = await this.#kind.run(this.#site, this.#work, {
      number,
      unit,
      folder,
      tasks: acceptUnit(unit, features, file),
    });
    await folder.putResult(number, result);
    return { tasks: unit.tasks.length, rows: result.rows };
  }

  async #results(plan: Plan): Promise<UnitResult[]> {
    const results: UnitResult[] = [];
    for await (const result of this.#folder.results(plan)) results.push(result);
    return results;
  }

  async finish(): Promise<Outcome> {
    const plan = await this.#folder.plan();
    const results = await this.#results(plan);
    const rows = String(results.reduce((sum, result) => sum + BigInt(result.rows), 0n));
    const filesAdded = results.reduce((sum, { files }) => sum + files.length, 0);
    const own = await this.#kind.finish(this.#site, this.#work, results, this.#folder);
    return {
      kind: this.#work.kind,
      rows,
      tasks: plan.tasks,
      filesAdded,
      filesRemoved: 0,
      committed: false,
      ...own,
      warnings: this.warnings,
    };
  }

  async tidy(isDone: boolean): Promise<void> {
    const folder = this.#folder;
    const plan = await folder.findPlan();
    if (plan && this.#kind.output) {
      const kept = isDone || (await folder.mayHaveCommitted()) ? await this.#results(plan) : [];
      const names = new Set(kept.flatMap(({ files }) => files.map(({ file }) => baseName(file))));
      let output: Awaited<ReturnType<NonNullable<JobKind<Work["kind"]>["output"]>>> | undefined;
      for await (const file of folder.startedFiles(names)) {
        output ??= await this.#kind.output(this.#site, this.#work);
        if (isInside(output.root, file)) await output.store.delete(file);
      }
    }
    await folder.remove();
  }
}

import {
  baseName,
  describeSource,
  filesByPath,
  packFiles,
  packingOf,
  planCompaction,
  rewriteRows,
  transact,
} from "../../api/extension.ts";
import type { UnitResult } from "../job-folder.ts";
import { makeUnit } from "../unit.ts";
import { type JobKind, readRows } from "./job-kind.ts";
import { checkLayout, describeLayout, outcomeOf, outputOf, withLayout, withoutLayout } from "./table-output.ts";

export const compact: JobKind<"compact"> = {
  async *plan(site, work) {
    yield* await transact(await site.open(site.job.source), "compact", site.options, async (transaction) => {
      const { writer, files, fields } = await planCompaction(transaction, await transaction.begin(), work);
      const shared = { fields, paths: [], match: writer.snapshot.match, layout: describeLayout(writer.layout(true)) };
      return packFiles(files, packingOf(writer, work), site.job.unitBytes).map((bin) =>
        makeUnit(
          shared,
          bin.map((file) => ({ ...file, filter: true })),
        ),
      );
    });
  },

  async run(site, work, assignment) {
    const { unit, tasks, folder } = assignment;
    const target = await site.open(site.job.source);
    const count = { rows: 0 };
    const files = await transact(target, "compact", site.options, async (transaction) => {
      const writer = await transaction.begin();
      checkLayout(writer.layout(true), unit.layout, target.location);
      return rewriteRows(
        transaction,
        writer,
        tasks,
        // Clustering reads some columns first, for a sample.
        (fields) =>
          fields.length === unit.fields.length
            ? readRows(site, assignment, Object.assign(count, { rows: 0 }))
            : readRows(site, { ...assignment, unit: { ...unit, fields } }, { rows: 0 }),
        work,
        folder.staging(transaction.context.store),
      );
    });
    const replaces = { paths: [...new Set(tasks.map(({ file }) => file))], source: describeSource([], tasks) };
    return { ...count, files: withoutLayout(files), layout: unit.layout, replaces };
  },

  /** Once committed, a unit's sources are gone, so a second attempt finds nothing that it may commit. */
  async finish(site, _, results, folder) {
    const isFirstTry = await folder.startCommit();
    const target = await site.open(site.job.source);
    let [landed, stale] = [results, [] as readonly UnitResult[]];
    const done = await transact(target, "compact", site.options, (transaction) =>
      transaction.commit(async (writer) => {
        const { files } = await planCompaction(transaction, writer, {});
        const [filesOf, live] = [filesByPath(files), new Set(files.map(({ file }) => baseName(file)))];
        const valid = results.filter(
          ({ replaces }) => describeSource([], filesOf(replaces!.paths)) === replaces!.source,
        );
        const isIn = (result: UnitResult): boolean =>
          valid.includes(result) || result.files.some(({ file }) => live.has(baseName(file)));
        [landed, stale] = [results.filter(isIn), results.filter((result) => !isIn(result))];
        const added = valid.flatMap((result) => withLayout(result, writer.layout(true), target.location));
        return { writer, added, removed: valid.flatMap(({ replaces }) => filesOf(replaces!.paths)) };
      }),
    );
    const sources = (some: readonly UnitResult[]): number =>
      some.reduce((count, { replaces }) => count + replaces!.paths.length, 0);
    if (stale.length > 0)
      site.options.onWarning(
        `${sources(stale)} files are left as they are, since other commits changed them meanwhile`,
      );
    // After an earlier try, they may be in a snapshot that has since been replaced.
    const { store } = outputOf(target);
    if (isFirstTry) for (const { file } of stale.flatMap(({ files }) => files)) await store.delete(file);
    // An outcome travels as JSON, which has no 64-bit integers.
    const undo = done.undo?.map((one) => Object.fromEntries(Object.entries(one).map(([key, to]) => [key, String(to)])));
    const committed = done.committed || landed.length > 0;
    return {
      ...outcomeOf({ ...done, committed }),
      undo: done.committed ? undo : undefined,
      filesAdded: landed.flatMap(({ files }) => files).length,
      filesRemoved: sources(landed),
    };
  },

  output: async (site) => outputOf(await site.open(site.job.source)),
};

import {
  baseName,
  checkNoDataFiles,
  convertBatch,
  create,
  defineCopy,
  draftTable,
  type Field,
  OpenTable,
  type TableWriter,
  transact,
  type WriteTarget,
} from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import type { Work } from "../job.ts";
import type { Site } from "../site.ts";
import { type JobKind, planRows, readRows } from "./job-kind.ts";
import { checkLayout, describeLayout, outcomeOf, outputOf, withLayout, withoutLayout } from "./table-output.ts";

type Copy = Work & { kind: "copy" };

/** The property by which a job knows the table that an earlier attempt of it made. */
const MADE_BY = "lakekit.copy-job";
const FILLED = "lakekit.copy-job.filled";
const UUID_CHARACTERS = 36;

const isTaken = (error: unknown): boolean => error instanceof LakeError && error.code === "already-exists";

async function definitionOf(
  site: Site,
  { kind: _, target, where: __, ...options }: Copy,
  isQuiet = true,
): Promise<ReturnType<typeof defineCopy>> {
  const source = await site.openSource();
  const properties = { ...options.properties, [MADE_BY]: baseName(site.job.staging) };
  return defineCopy(source.snapshot, {
    ...options,
    properties,
    ...(await site.access(target)),
    onWarning: isQuiet ? () => {} : site.options.onWarning,
  });
}

async function findOwnTable(site: Site, { target, tableFormat }: Copy): Promise<WriteTarget | undefined> {
  const found = await site.open({ ...target, tableFormat }).catch((error: unknown) => {
    if (error instanceof LakeError && ["not-found", "not-a-table"].includes(error.code)) return undefined;
    throw error;
  });
  return found?.source.snapshot.properties.get(MADE_BY) === baseName(site.job.staging) ? found : undefined;
}

/** By path, the table is a draft until the job's one commit. A catalog has to make it first, to give it a place. */
async function openTarget(
  site: Site,
  work: Copy,
): Promise<{ target: WriteTarget; fields: readonly Field[]; isDraft: boolean }> {
  const { options, fields } = await definitionOf(site, work);
  const { location, catalog } = work.target;
  const id = baseName(site.job.staging).slice(-UUID_CHARACTERS);
  try {
    const table =
      catalog === undefined
        ? await draftTable(location, { ...options, id }, fields)
        : (await create(location, options, fields)).table;
    return { target: OpenTable.targetOf(table), fields, isDraft: catalog === undefined };
  } catch (error) {
    const own = isTaken(error) ? await findOwnTable(site, work) : undefined;
    if (!own) throw error;
    return { target: own, fields, isDraft: false };
  }
}

async function layoutOf({ source, context }: WriteTarget): Promise<string> {
  return describeLayout((await source.snapshot.writer!(context)).layout(false));
}

export const copy: JobKind<"copy"> = {
  async *plan(site, work) {
    const { target, fields, isDraft } = await openTarget(site, work);
    if (isDraft) await checkNoDataFiles(target.context.store, target.location);
    const layout = await layoutOf(target);
    yield* planRows(site, await site.openSource(), { fields, layout });
  },

  async run(site, work, assignment) {
    const { target } = await openTarget(site, work);
    const { unit, folder } = assignment;
    const count = { rows: 0 };
    const files = await transact(target, "append", site.options, async (transaction) => {
      const writer = await transaction.begin();
      const layout = checkLayout(writer.layout(false), unit.layout, target.location);
      async function* rows(): AsyncGenerator<ReturnType<typeof convertBatch>> {
        for await (const batch of readRows(site, assignment, count))
          yield convertBatch(
            unit.fields,
            batch,
            layout.fields,
            site.options,
            () => `a row of ${site.job.source.location}`,
          );
      }
      return transaction.write(rows(), layout, folder.staging(transaction.context.store));
    });
    return { ...count, files: withoutLayout(files), layout: unit.layout };
  },

  async finish(site, work, results, folder) {
    await definitionOf(site, work, false);
    await folder.startCommit();
    const { target, isDraft } = await openTarget(site, work);
    // A table by path is made together with its rows. In a catalog, the mark tells whether they are there.
    const marks = isDraft ? undefined : new Map([[FILLED, "1"]]);
    // A Delta draft shares its id with those of other attempts, and so turns into the table that one of them commits.
    const isDone = (writer: TableWriter): boolean =>
      work.target.catalog === undefined
        ? !isDraft || writer.snapshot.version !== undefined
        : writer.mark(FILLED) !== undefined;
    const done = await transact(target, "append", site.options, (transaction) =>
      transaction.commit((writer) =>
        isDone(writer)
          ? { writer }
          : {
              writer,
              marks,
              added: results.flatMap((result) => withLayout(result, writer.layout(false), target.location)),
            },
      ),
    ).catch(async (error: unknown) => {
      const own = isTaken(error) ? await findOwnTable(site, work) : undefined;
      return own?.source.snapshot ?? Promise.reject(error);
    });
    return outcomeOf({ snapshotId: done.snapshotId, version: done.version, committed: true });
  },

  output: async (site, work) => outputOf((await openTarget(site, work)).target),
};

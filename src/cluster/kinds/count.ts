import { countRows, isCertain } from "../../api/extension.ts";
import { type JobKind, planRows } from "./job-kind.ts";

export const count: JobKind<"count"> = {
  async *plan(site) {
    yield* planRows(site, await site.openSource(), { fields: [] }, isCertain);
  },

  async run(site, _, { unit, tasks }) {
    const run = await site.runOf(unit);
    let rows = 0;
    await countRows(run, (_, more) => (rows += more), undefined, [tasks]).finally(() => run.close());
    return { rows, files: [] };
  },

  finish: async () => ({}),
};

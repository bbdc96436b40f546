import { type Batch, BatchStream, joinPath, resourcesFor, scopeOf, selectFields } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { makeUnit } from "../unit.ts";
import { type JobKind, planRows, readRows, writeUnitFile } from "./job-kind.ts";

/** As Spark and Hadoop mark a folder that is complete. */
const SUCCESS = "_SUCCESS";

/** A unit has one file, named after it, so an attempt that runs twice replaces the file with the same rows. */
export const scan: JobKind<"scan"> = {
  async *plan(site, { folder, select }) {
    const [other] = (await site.storeAt(folder).list(folder)).filter(({ name }) => !name.startsWith("."));
    if (other)
      throw new LakeError("already-exists", `the folder is not empty, since it holds ${other.name}; choose another`, {
        file: folder,
      });
    const source = await site.openSource();
    const fields = selectFields(select, scopeOf(source.snapshot));
    let isEmpty = true;
    for await (const unit of planRows(site, source, { fields })) {
      isEmpty = false;
      yield unit;
    }
    // No rows still make a file, which has the columns.
    if (isEmpty) yield makeUnit({ fields, paths: [], match: source.snapshot.match }, []);
  },

  async run(site, { folder, format, escapeFormulas }, assignment) {
    const [count, resources] = [{ rows: 0 }, await resourcesFor(site.options)];
    const rows = new (class extends BatchStream {
      protected override resources = async () => resources;
    })(assignment.unit.fields, (): AsyncIterable<Batch> => readRows(site, assignment, count));
    const file = joinPath(folder, `part-${String(assignment.number).padStart(7, "0")}.${format}`);
    const written = await writeUnitFile(site, assignment, file, rows.encode(format, { escapeFormulas }));
    return { ...count, files: [{ ...written, ...count }] };
  },

  async finish(site, { folder }) {
    const store = site.storeAt(folder);
    // What killed workers had begun on a shared disk.
    for (const { name } of await store.list(folder))
      if (/^\.[0-9a-f-]{36}\.tmp$/.test(name)) await store.delete(joinPath(folder, name));
    await store.writeAll(joinPath(folder, SUCCESS), new Uint8Array());
    return {};
  },

  output: async (site, { folder }) => ({ store: site.storeAt(folder), root: folder }),
};

// What an actor may do: the call, and what it means for the model's rows.
import { execute } from "../../src/api/index.ts";
import { sameRows } from "./referee.js";
import { insist } from "./world.js";

const without = (rows, id) => rows.filter((row) => row.id !== id);
const unchanged = (rows) => rows;
/** The row that every copy of one job writes. */
const JOB = { id: 99, note: null };

/** Each takes the id of a row that the table began with, a value that is new, and the actor. */
const WRITES = {
  append: (_, fresh) => ({
    run: (table, options) => table.append([{ id: fresh, note: `n${fresh}` }], options),
    apply: (rows) => [...rows, { id: fresh, note: `n${fresh}` }],
  }),
  delete: (id) => ({
    run: (table, options) => table.delete({ ...options, where: `id = ${id}` }),
    apply: (rows) => without(rows, id),
  }),
  update: (id, fresh) => ({
    run: (table, options) => table.update({ ...options, where: `id = ${id}`, set: { note: `n${fresh}` } }),
    apply: (rows) => rows.map((row) => (row.id === id ? { id, note: `n${fresh}` } : row)),
  }),
  upsert: (id, fresh) => ({
    run: (table, options) => table.upsert([{ id, note: `n${fresh}` }], { ...options, key: "id" }),
    apply: (rows) => [...without(rows, id), { id, note: `n${fresh}` }],
  }),
  overwrite: (id, fresh) => ({
    run: (table, options) => table.overwrite([{ id, note: `n${fresh}` }], { ...options, where: `id = ${id}` }),
    apply: (rows) => [...without(rows, id), { id, note: `n${fresh}` }],
  }),
  merge: (id, fresh) => ({
    run: (t, options) =>
      execute(
        `MERGE INTO t USING (VALUES (${id})) s(id) ON t.id = s.id
         WHEN MATCHED THEN UPDATE SET note = t.note || '+' WHEN NOT MATCHED THEN INSERT VALUES (id, 'n${fresh}')`,
        { ...options, tables: { t } },
      ),
    apply: (rows) =>
      rows.some((row) => row.id === id)
        ? rows.map((row) => (row.id === id ? { id, note: row.note && `${row.note}+` } : row))
        : [...rows, { id, note: `n${fresh}` }],
  }),
  transaction: (id, fresh) => ({
    run: (table, options) =>
      table.transaction(async (tx) => {
        const { rowsDeleted } = await tx.delete({ where: `id = ${id}` });
        await tx.append([{ id: fresh, note: `took ${rowsDeleted}` }]);
      }, options),
    apply: (rows) => [...without(rows, id), { id: fresh, note: `took ${rows.length - without(rows, id).length}` }],
  }),
  job: () => ({
    run: (table, options) => table.append([JOB], { ...options, txn: { appId: "job", version: 1 } }),
    apply: (rows) => [...without(rows, JOB.id), JOB],
  }),
  "read and decide": (_, fresh) => ({
    async run(table, options) {
      await table.refresh();
      const note = `after ${await table.scan({ threads: 1 }).count()}`;
      return table.append([{ id: fresh, note }], { ...options, ifState: table.state });
    },
    apply: (rows) => [...rows, { id: fresh, note: `after ${rows.length}` }],
    refusals: ["conflict", "not-found"],
  }),
};

/** Write, audit, publish. Each step is taken only if the one before has ended well. */
const PUBLISHING = {
  branch: () => ({
    run: (table, options) => table.alter({ createBranch: "audit" }, options),
    apply: unchanged,
    isAlteration: true,
  }),
  stage: (_, fresh, { last, open }) =>
    last.ending === "ok" && {
      run: async (_table, options) => (await open({ ref: "audit" })).append([{ id: fresh }], options),
      apply: unchanged,
      staged: { id: fresh, note: null },
      refusals: ["not-found"],
    },
  publish: (_, __, { last: { ending, staged } }) =>
    ending === "ok" &&
    staged && {
      run: (table, options) => table.alter({ fastForward: "audit" }, options),
      apply: (rows) => [...without(rows, staged.id), staged],
      isAlteration: true,
      refusals: ["conflict"],
    },
};

const OTHERS = {
  ...PUBLISHING,
  undo: (_, __, { last }) =>
    last?.undo &&
    last.isWrite &&
    last.landings === 1 && {
      run: (table, options) => table.alter(last.undo, options),
      apply(rows) {
        insist(sameRows(rows, last.after), `the undo of ${last.name} dropped another commit`);
        return last.before;
      },
      isAlteration: true,
      refusals: ["conflict", "not-found", "invalid-input"],
    },
  rollback: (_, __, { earlier: [state, rows] }) => ({
    run: (table, options) => table.alter({ rollback: state }, options),
    apply: () => rows,
    isAlteration: true,
    refusals: ["not-found", "invalid-input"],
  }),
  "replace a column": () => ({
    run: (table, options) => table.alter([{ dropColumn: "note" }, { addColumn: "note string" }], options),
    apply: (rows) => rows.map(({ id }) => ({ id, note: null })),
    isAlteration: true,
  }),
  compact: () => ({ run: (table, options) => table.compact(options), apply: unchanged }),
  expire: () => ({
    run: (table, { threads: _, ...options }) => table.expire({ ...options, olderThan: "0s" }),
    apply: unchanged,
    isUpkeep: true,
  }),
  clean: () => ({
    run: (table, { threads: _, ...options }) => table.clean(options),
    apply: unchanged,
    isUpkeep: true,
  }),
};

export const WRITE_KINDS = Object.keys(WRITES);
export const PUBLISHING_KINDS = Object.keys(PUBLISHING);

/** Gives nothing where the actor cannot do that now. */
export function operationOf(kind, id, fresh, actor) {
  const operation = (WRITES[kind] ?? OTHERS[kind])(id, fresh, actor);
  return operation && { name: `${actor.name}'s ${kind} (${id}, ${fresh})`, isWrite: kind in WRITES, ...operation };
}

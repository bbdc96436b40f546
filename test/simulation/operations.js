// What an actor may do: the call, and what it means for the model's rows.
import { sameRows } from "./referee.js";
import { insist } from "./world.js";

const without = (rows, id) => rows.filter((row) => row.id !== id);
const unchanged = (rows) => rows;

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
};

const OTHERS = {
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

/** Gives nothing where the actor cannot do that now. */
export function operationOf(kind, id, fresh, actor) {
  const operation = (WRITES[kind] ?? OTHERS[kind])(id, fresh, actor);
  return operation && { name: `${actor.name}'s ${kind} (${id}, ${fresh})`, isWrite: kind in WRITES, ...operation };
}

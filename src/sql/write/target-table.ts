// The table that a statement writes, as the plan reads it. Each of its rows has a place, which tells where it is stored.

import { LONG } from "../../base/data-type.ts";
import { type Field, leafOf, walkFields } from "../../base/field.ts";
import type { ColumnRef } from "../../expr/expression.ts";
import { KnownFiles } from "../../storage/metadata-cache.ts";
import type { Snapshot, Source, TableWriter } from "../../table/format.ts";
import type { PlannedFile } from "../../table/plannable.ts";
import type { Reads } from "../../table/write/reads.ts";
import { MOST_FILE_ROWS } from "../../table/write/row-removal.ts";
import type { Transaction } from "../../table/write/transaction.ts";
import { scanOf } from "../bind/bind-from.ts";
import type { Entry } from "../bind/scope.ts";
import type { ScanPlan, TableInput } from "../plan/plan.ts";

/** The number of its file in the high 32 bits, and its position in the low. */
const PLACE: Field = { key: -4, name: "_place", type: LONG, nullable: false };

/** The table as any other part of the statement reads it. What that reads must stay so too, for the commit to be right. */
export function watchedSource({ target }: Transaction, { snapshot }: TableWriter, reads: Reads): Source {
  const { source } = target;
  const onPlan: Source["onPlan"] = (where) => {
    reads.note(where);
    source.onPlan?.(where);
  };
  // A commit must not be built on files that only the cache still has, so each attempt finds them in the store anew.
  const known = new KnownFiles();
  return { ...source, snapshot, known: () => known, onPlan };
}

export class TargetTable {
  readonly writer: TableWriter;
  readonly scan: ScanPlan;
  /** The columns that a statement can name. */
  readonly entries: readonly Omit<Entry, "table">[];
  readonly place: ColumnRef;
  /** By number, as the scan comes to them. */
  readonly files: PlannedFile[] = [];

  constructor(name: string, source: Source, writer: TableWriter) {
    const { scope } = source.snapshot;
    const { fields } = writer.layout(true);
    const unnamed = [
      ...fields.slice(scope.fields.length).filter(({ key }) => !scope.hidden.some((one) => one.key === key)),
      PLACE,
    ];
    const snapshot: Snapshot = {
      ...source.snapshot,
      scope: { ...scope, hidden: [...scope.hidden, ...unnamed] },
      plan: (request) =>
        request.bounded ? source.snapshot.plan(request) : this.#numbered(source.snapshot, request, fields),
    };
    const table: TableInput = { name, source: { ...source, snapshot } };
    const { plan, entries } = scanOf(table);
    this.writer = writer;
    this.scan = plan;
    this.entries = entries.filter(({ column }) => !unnamed.includes(plan.paths.get(column.id)![0]!));
    this.place = this.columnOf(PLACE);
  }

  /** The files are planned for all that a rewritten row holds, since their other rows may have to be copied. */
  async *#numbered(
    snapshot: Snapshot,
    request: Parameters<Snapshot["plan"]>[0],
    fields: readonly Field[],
  ): AsyncGenerator<PlannedFile[]> {
    const keys = new Set([...request.keys, ...Array.from(walkFields(fields), (path) => leafOf(path).key)]);
    for await (const group of snapshot.plan({ ...request, keys }))
      yield group.map((file) => {
        const first = BigInt(this.files.push(file) - 1) * BigInt(MOST_FILE_ROWS);
        return { ...file, sequences: new Map(file.sequences).set(PLACE.key, { first, step: 1n, stored: false }) };
      });
  }

  columnOf({ key }: Field): ColumnRef {
    return this.scan.columns.find(({ id }) => this.scan.paths.get(id)![0]!.key === key)!;
  }
}

// INSERT, UPDATE, DELETE and MERGE, from the parsed statement to its commit.

import { type Field, field } from "../../base/field.ts";
import { Spool } from "../../engine/query/spool.ts";
import type { Staging } from "../../engine/write/staging.ts";
import { placed } from "../../expr/bind-term.ts";
import { TRUE } from "../../expr/expression.ts";
import { convertBatch } from "../../rows/in/convert-batch.ts";
import type { InputBatch } from "../../rows/in/input.ts";
import type { TableWriter } from "../../table/format.ts";
import { appendRows } from "../../table/write/append.ts";
import type { Operation } from "../../table/write/change.ts";
import { deleteRows } from "../../table/write/delete.ts";
import { intakeOf } from "../../table/write/intake.ts";
import type { Reads } from "../../table/write/reads.ts";
import { type RowChanges, reusable } from "../../table/write/reusable.ts";
import { type Transaction, transact, type WriteTarget } from "../../table/write/transaction.ts";
import type { WriteOptions, WriteResult } from "../../table/write/write-options.ts";
import { newContext, withNamed } from "../bind/bind-query.ts";
import { type Context, finishBinding } from "../bind/context.ts";
import { boundFilterOf } from "../optimize/survey.ts";
import type { TableReference } from "../parse/parse-query.ts";
import type { WriteStatement } from "../parse/parse-write.ts";
import type { Plan, RowsInput, TableInput } from "../plan/plan.ts";
import { PreparedQuery } from "../prepared-query.ts";
import { applyChanges, prepareChanges, runOptionsOf } from "./apply-changes.ts";
import { bindChanges } from "./bind-changes.ts";
import { bindInsert } from "./bind-values.ts";
import { type ChangePlan, planChanges, RowKind } from "./change-plan.ts";
import { TargetTable, watchedSource } from "./target-table.ts";

export type RowStatement = Exclude<WriteStatement, { kind: "create" }>;
type Inputs = ReadonlyMap<TableReference, TableInput | RowsInput>;

export interface StatementTables {
  readonly target: WriteTarget;
  /** The references that mean the target itself. They see the state that the statement is committed on. */
  readonly own: readonly TableReference[];
  /** Opens the others. It is not called for a write that `txn` rules out. */
  open(): Promise<Inputs>;
}

/** The share of the memory in which rows that can be read only once are kept. */
const SPOOL_SHARE = 1 / 8;

function operationOf(statement: RowStatement, readsTarget: boolean): Operation {
  if (statement.kind === "insert") return readsTarget ? "insert" : "append";
  const onlyInserts = statement.kind === "merge" && statement.clauses.every(({ match }) => match === "source only");
  return onlyInserts ? "insert" : statement.kind;
}

class StatementRun {
  readonly #statement: RowStatement;
  readonly #transaction: Transaction;
  /** The same in every attempt. */
  readonly #now = BigInt(Date.now()) * 1000n;

  constructor(statement: RowStatement, transaction: Transaction) {
    this.#statement = statement;
    this.#transaction = transaction;
  }

  async #bind(writer: TableWriter, inputs: Inputs, target?: TargetTable): Promise<ChangePlan> {
    const statement = this.#statement;
    const context: Context = withNamed(statement.with, newContext(statement.tokens, inputs, this.#now), undefined);
    const plan = placed(statement.tokens, statement.at, () => {
      if (statement.kind !== "insert") return bindChanges(statement, target!, context);
      const { plan: rows, values } = bindInsert(statement, writer, context);
      return planChanges(rows, [{ condition: TRUE, kind: RowKind.Insert, values }], undefined, writer);
    });
    await finishBinding(context, statement.at);
    return plan;
  }

  /** An INSERT that does not read its table is an append, which no other commit can make it repeat. */
  append(writer: TableWriter, inputs: Inputs): Promise<WriteResult> {
    const run = this;
    async function* batches(fields: readonly Field[]): AsyncGenerator<InputBatch> {
      const { plan, values } = await run.#bind(writer, inputs);
      const given = values.map(({ name, type }) => field(name, type));
      for await (const batch of (await PreparedQuery.ofPlan(plan, values, runOptionsOf(run.#transaction))).batches())
        yield convertBatch(given, batch, fields, {}, () => "a row to be inserted");
    }
    return appendRows(this.#transaction, intakeOf(this.#transaction, writer, { batches }));
  }

  async change(
    others: Inputs,
    own: readonly TableReference[],
    writer: TableWriter,
    reads: Reads,
    staging: Staging,
  ): Promise<RowChanges> {
    const [{ kind }, transaction] = [this.#statement, this.#transaction];
    const table = { name: "the target", source: watchedSource(transaction, writer, reads) };
    const inputs = new Map([...others, ...own.map((reference) => [reference, table] as const)]);
    const target = kind === "insert" ? undefined : new TargetTable(table.name, table.source, writer);
    const [plan, rules] = [await this.#bind(writer, inputs, target), { allowsRepeats: kind === "delete" }];
    const query = await prepareChanges(transaction, plan, rules);
    const scan = kind === "delete" ? belowProjections(query.optimized.plan) : undefined;
    // Where a scan can test the whole condition, files that it proves to pass are dropped unread.
    if (scan?.kind === "scan")
      return deleteRows(await reads.plan(writer, boundFilterOf(scan, scan.survey!.filter, scan.conditions)), staging);
    return applyChanges(transaction, writer, plan, query, rules, staging);
  }
}

function belowProjections(plan: Plan): Plan {
  return plan.kind === "project" ? belowProjections(plan.inputs[0]) : plan;
}

/** A statement is worked out again if what it read changes, so rows that come as a stream are kept until it has ended. */
async function spooled(inputs: Inputs, memory: number, spools: Spool[]): Promise<Inputs> {
  const streams = new Set([...inputs.values()].filter((input) => "batches" in input));
  const kept = new Map<TableInput | RowsInput, RowsInput>();
  for (const input of streams) {
    const spool = new Spool((memory * SPOOL_SHARE) / streams.size);
    spools.push(spool);
    for await (const batch of input.batches()) spool.add(batch);
    kept.set(input, { ...input, rows: spool.rows, batches: () => spool.batches() });
  }
  return new Map(Array.from(inputs, ([reference, input]) => [reference, kept.get(input) ?? input]));
}

export function runStatement(
  statement: RowStatement,
  { target, own, open }: StatementTables,
  options: WriteOptions,
): Promise<WriteResult> {
  return transact(target, operationOf(statement, own.length > 0), options, async (transaction) => {
    const [run, spools]: [StatementRun, Spool[]] = [new StatementRun(statement, transaction), []];
    const first = await transaction.begin();
    if (transaction.operation === "append") return run.append(first, await open());
    try {
      const inputs = await spooled(await open(), transaction.resources.memory, spools);
      return await transaction.commit(reusable(transaction, (...work) => run.change(inputs, own, ...work)));
    } finally {
      for (const spool of spools) spool.close();
    }
  });
}

// A join holds one side, the build side, on every thread, and streams the other past it. If the build side is too large
// for that, both are dealt into parts by their keys, and each pair of parts is such a join.
import { BOOLEAN } from "../../base/data-type.ts";
import { bytesIn, Exchange, type Piece, rowsIn } from "../../engine/query/exchange.ts";
import type { BuildSide, Definition, Split, StepKind } from "../../engine/query/pipeline.ts";
import { type Branch, type Share, type Stream, tableBytes } from "../../engine/query/stages.ts";
import { type ColumnRef, columnsOf, constant, type Expr, not } from "../../expr/expression.ts";
import { equiKeys } from "../optimize/estimates.ts";
import { covers, defined, type JoinPlan, neededFrom, newColumn, outputsOf, type Plan } from "../plan/plan.ts";
import { type Demand, type Execution, numberOf, remark, streamOfBranch, through, withSteps } from "./execution.ts";
import { keyHints, streamedHints } from "./key-hints.ts";
import { partCount, reread, STUCK } from "./partitions.ts";

/** What becomes of a side's rows, apart from their pairs: nothing; those without a partner are given with nulls; or they are filtered or marked. */
type Fate = "none" | "padded" | "semi" | "anti" | "mark";

interface Side {
  readonly plan: Plan;
  readonly fate: Fate;
  /** Its keys are among them. */
  readonly columns: readonly ColumnRef[];
  readonly keys: readonly Definition[];
}

let sideCount = 0;

class JoinRun {
  readonly #execution: Execution;
  readonly #plan: JoinPlan;
  readonly #demand: Demand;
  readonly #node: number;
  readonly #sides: readonly [Side, Side];
  readonly #nullsMatch: readonly boolean[];
  readonly #conditions: readonly Expr[];
  readonly #mark: ColumnRef;

  constructor(execution: Execution, plan: JoinPlan, demand: Demand) {
    const { type, inputs, conditions } = plan;
    const pairs = conditions.map((condition) => equiKeys(condition, ...inputs));
    this.#execution = execution;
    this.#plan = plan;
    this.#demand = demand;
    this.#node = numberOf(execution, plan);
    this.#mark = plan.mark ?? newColumn("found", BOOLEAN);
    this.#conditions = conditions.filter((_, at) => !pairs[at]);
    this.#nullsMatch = conditions
      .filter((_, at) => pairs[at])
      .map((condition) => condition.kind === "call" && condition.op === "same");
    const fates: Fate[] = [
      type === "inner" ? "none" : type === "left" || type === "full" ? "padded" : type,
      type === "full" ? "padded" : "none",
    ];
    this.#sides = inputs.map((input, at): Side => {
      const keys = pairs
        .flatMap((pair) => (pair ? [pair[at]!] : []))
        .map((value) => ({ column: value.kind === "column" ? value : newColumn("key", value.type), value }));
      const passed = neededFrom(input, { ...plan, conditions: this.#conditions }, demand.columns);
      return { plan: input, fate: fates[at]!, keys, columns: columnsOf([...passed, ...defined(keys)]) };
    }) as [Side, Side];
  }

  /** A side's rows may be thinned by what is hinted from above only if losing one cannot change another's result. */
  #rowsOf(side: Side, own: readonly Expr[]): Stream {
    const { plan, keys } = side;
    const mayThin = this.#plan.type === "inner" || (this.#plan.type !== "full" && side === this.#sides[0]);
    const hints = [...(mayThin ? this.#demand.hints.filter((hint) => covers(plan, hint)) : []), ...own];
    const columns = columnsOf([...side.columns, ...keys.map(({ value }) => value)]).filter(({ id }) =>
      outputsOf(plan).has(id),
    );
    const computed = keys.filter(({ column, value }) => column !== value);
    return through(
      this.#execution.stream(plan, { columns, hints }),
      this.#node,
      computed.length > 0 ? [{ kind: "project", columns: computed }] : [],
      false,
    );
  }

  #buildSide({ columns, keys }: Side, pieces: readonly Piece[]): BuildSide {
    return {
      id: sideCount++,
      columns,
      keys: defined(keys),
      nullsMatch: this.#nullsMatch,
      rows: rowsIn(pieces),
      chunks: pieces.length,
    };
  }

  #streamedHints(probe: Side, build: Side): ReturnType<typeof streamedHints> {
    const keys = defined(probe.keys);
    return streamedHints(
      this.#execution.stages,
      {
        rows: this.#rowsOf({ ...probe, columns: columnsOf(keys) }, []),
        keys,
        nullsMatch: this.#nullsMatch,
        node: this.#node,
      },
      build.keys.map(({ value }) => value),
    );
  }

  async *run(): Stream {
    const { stages } = this.#execution;
    const [probe, build] = this.#plan.buildsLeft ? [this.#sides[1], this.#sides[0]] : this.#sides;
    const first =
      this.#plan.prunesBy === "streamed" ? await this.#streamedHints(probe, build) : { hints: [], checks: [] };
    const exchange = await stages.collect(this.#rowsOf(build, first.hints), { columns: build.columns });
    try {
      const { pieces } = exchange;
      // Rows that are to be checked must all come.
      const dropsUnmatched = (probe.fate === "none" || probe.fate === "semi") && first.checks.length === 0;
      if (dropsUnmatched && pieces.length === 0) return;
      const prunes = this.#plan.prunesBy === "held";
      const isWorthHints = dropsUnmatched && (prunes || this.#execution.estimates.rows(probe.plan) > rowsIn(pieces));
      const held = { side: this.#buildSide(build, pieces), pieces, node: this.#node };
      const hints = isWorthHints
        ? await keyHints(
            stages,
            held,
            probe.keys.map(({ value }) => value),
            prunes,
          )
        : [];
      const checking: StepKind[] = first.checks.length > 0 ? [{ kind: "filter", conditions: first.checks }] : [];
      const rows = through(this.#rowsOf(probe, hints), this.#node, checking, false);
      yield* tableBytes(pieces) <= stages.tableLimit
        ? this.#held(probe, rows, build, pieces)
        : this.#inParts(probe, rows, build, pieces, 1);
    } finally {
      exchange.close();
    }
  }

  /** The steps that follow a side's mark. */
  #afterMark({ fate }: Side, other: Side): StepKind[] {
    if (fate === "mark") return [{ kind: "project", columns: [] }];
    const kept: StepKind = { kind: "filter", conditions: [fate === "semi" ? this.#mark : not(this.#mark)] };
    return fate === "padded"
      ? [
          kept,
          { kind: "project", columns: other.columns.map((column) => ({ column, value: constant(column.type, null) })) },
        ]
      : [kept];
  }

  /** A branch that already holds large tables is run to its end first, so that a thread never holds too many. */
  async *#withRoom(probe: Side, rows: Stream, bytes: number): Stream {
    const { stages } = this.#execution;
    for await (const branch of rows) {
      const held = [...branch.builds.values()].reduce((all, { pieces }) => all + tableBytes(pieces), 0);
      if (held === 0 || held + bytes <= stages.tableLimit) {
        yield branch;
        continue;
      }
      const exchange = await stages.collect(streamOfBranch(branch), { columns: probe.columns });
      try {
        yield reread(stages, { columns: probe.columns, node: this.#node }, exchange.pieces);
      } finally {
        exchange.close();
      }
    }
  }

  async *#held(
    probe: Side,
    rows: Stream,
    build: Side,
    pieces: readonly Piece[],
    givesPairs = !["semi", "anti", "mark"].includes(this.#plan.type),
  ): Stream {
    const side = this.#buildSide(build, pieces);
    const marks = build.fate === "none" ? undefined : new Int32Array(Math.ceil(side.rows / 32));
    const isMarked = probe.fate !== "none" && probe.fate !== "padded";
    const step: StepKind = {
      kind: "probe",
      build: side,
      keys: defined(probe.keys),
      conditions: this.#conditions,
      givesPairs,
      givesUnmatched: probe.fate === "padded",
      mark: isMarked ? this.#mark : undefined,
      marksBuild: marks !== undefined,
    };
    for await (const branch of this.#withRoom(probe, rows, tableBytes(pieces))) {
      const builds = new Map(branch.builds).set(side.id, { pieces, marks });
      const probed = withSteps({ ...branch, builds }, this.#node, [
        step,
        ...(isMarked ? this.#afterMark(probe, build) : []),
      ]);
      // A pass that only marks gives no rows, so the steps that come after the join have no part in it.
      if (givesPairs || probe.fate !== "none") yield probed;
      else (await this.#execution.stages.collect(streamOfBranch(probed), { columns: [] })).close();
    }
    if (marks)
      yield withSteps(
        this.#marked(build, pieces, new Uint8Array(marks.buffer)),
        this.#node,
        this.#afterMark(build, probe),
      );
  }

  /** The rows of a build side, each with whether it found a partner. */
  #marked({ columns }: Side, pieces: readonly Piece[], bits: Uint8Array): Branch {
    const { stages } = this.#execution;
    let row = 0;
    const placed = pieces.map((piece) => {
      row += piece.rows;
      return [
        {
          piece,
          marks: { bits: bits.slice((row - piece.rows) >>> 3, Math.ceil(row / 8)), first: (row - piece.rows) % 8 },
        },
      ];
    });
    const sizeOf = (group: readonly { piece: Piece }[]): number => bytesIn(group.map(({ piece }) => piece));
    const shares = stages.pack(placed, sizeOf).map(
      (group): Share => ({
        bytes: sizeOf(group),
        load: () => ({ inputs: group.map(({ piece, marks }) => ({ chunk: piece.peek(), marks })), transfer: [] }),
      }),
    );
    return stages.branchOf({ columns: [...columns, this.#mark], node: this.#node }, shares, bytesIn(pieces));
  }

  #reread({ columns }: Side, pieces: readonly Piece[], areKept = false): Stream {
    return streamOfBranch(reread(this.#execution.stages, { columns, node: this.#node }, pieces, areKept));
  }

  async *#inParts(probe: Side, rows: Stream, build: Side, pieces: readonly Piece[], seed: number): Stream {
    const { stages } = this.#execution;
    const bytes = tableBytes(pieces);
    const parts = build.keys.length > 0 ? partCount(bytes * 0.75, stages.tableLimit, 2) : 1;
    const sinkOf = ({ columns, keys }: Side) => ({
      columns,
      split: { by: "hash", keys: defined(keys), parts, seed, exact: true } satisfies Split,
    });
    const [built, probing] = [new Exchange(stages.memory), await stages.collect(rows, sinkOf(probe))];
    try {
      // The sides were chosen by a guess at their rows. If the other fits after all, they change places.
      if (tableBytes(probing.pieces) <= stages.tableLimit) {
        remark(this.#execution, this.#plan, "sides swapped");
        return yield* this.#held(build, this.#reread(build, pieces), probe, probing.pieces);
      }
      remark(this.#execution, this.#plan, "in parts");
      await stages.collect(this.#reread(build, pieces), sinkOf(build), built);
      for (let part = 0; part < parts; part++) {
        const [held, passing] = [built.parts.get(part) ?? [], probing.parts.get(part) ?? []];
        if (tableBytes(held) <= stages.tableLimit) yield* this.#held(probe, this.#reread(probe, passing), build, held);
        else if (rowsIn(held) < rowsIn(pieces) * STUCK)
          yield* this.#inParts(probe, this.#reread(probe, passing), build, held, seed + 1);
        else yield* this.#inBlocks(probe, passing, build, held);
      }
    } finally {
      built.close();
      probing.close();
    }
  }

  /**
   * For rows that mostly have one key. A side is held a block at a time, and all of the other is streamed past each block.
   * That settles the fate of the held rows alone, so a side whose rows have one must take its turn at being held.
   */
  async *#inBlocks(probe: Side, passing: readonly Piece[], build: Side, held: readonly Piece[]): Stream {
    const { tableLimit } = this.#execution.stages;
    const passes = [[probe, passing, build, held] as const, [build, held, probe, passing] as const];
    const needed = passes.filter(([, , side]) => side.fate !== "none");
    for (const [at, [streamed, all, side, pieces]] of (needed.length > 0 ? needed : passes.slice(0, 1)).entries()) {
      for (let rest = [...pieces]; rest.length > 0; ) {
        const block = rest.splice(0, 1);
        while (rest.length > 0 && tableBytes([...block, rest[0]!]) <= tableLimit) block.push(rest.shift()!);
        yield* this.#held(
          { ...streamed, fate: "none" },
          this.#reread(streamed, all, true),
          side,
          block,
          at === 0 ? undefined : false,
        );
      }
    }
  }
}

export function runJoin(execution: Execution, plan: JoinPlan, demand: Demand): Stream {
  return new JoinRun(execution, plan, demand).run();
}

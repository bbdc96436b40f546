// Conditions, and the operations that choose which of their arguments a row needs.
import { hasCode } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import type { Direction } from "../../columns/sort-order.ts";
import { Frame } from "../../columns/vectors/frame.ts";
import { KeyShape, KeyTable } from "../../columns/vectors/key-table.ts";
import { sortKeysOf } from "../../columns/vectors/sort-keys.ts";
import { layoutOf, type Vector } from "../../columns/vectors/vector.ts";
import { AND_NOT, type Indexes, NOT, OR, SAME, type Workspace } from "../../columns/vectors/workspace.ts";
import type { Call, InValues, Lambda, LogicOp } from "../../expr/expression.ts";
import { EQUAL } from "../../expr/filter.ts";
import { type Evaluate, invalidValue, type Operation, strict, vectorOfCells } from "./operation.ts";

export function compareVectors(accept: number, left: Vector, right: Vector, space: Workspace): number {
  const to = space.take(left.count);
  space.kernels.compareValues(left.layout, left.data, right.data, left.count, accept, to);
  return to;
}

/** Three-valued AND or OR. An operand is not held to account for rows that earlier ones have decided. */
function connective(isOr: boolean): Operation {
  return ({ args }, frame, evaluate) => {
    const { rows, space } = frame;
    let [decided, valid] = [space.filled(rows, 0), 0];
    for (const arg of args) {
      let operand: Vector;
      try {
        operand = evaluate(arg, frame);
      } catch (error) {
        if (!hasCode(error, "invalid-value")) throw error;
        const open = space.where(decided, rows, 0);
        operand = space.constant(Layout.Byte, null, rows);
        if (open.count > 0) space.scatter(evaluate(arg, frame.select(open)), open, operand);
      }
      const decides = isOr
        ? space.trueBytes(operand)
        : space.combine(AND_NOT, space.validBytes(operand), operand.data, rows);
      decided = space.combine(OR, decided, decides, rows);
      valid = space.bothValid(valid, operand.valid, rows);
    }
    return space.booleans(
      isOr ? decided : space.combine(NOT, decided, decided, rows),
      rows,
      valid && space.combine(OR, valid, decided, rows),
    );
  };
}

/** Fills a result piece by piece, while the rows that are still open grow fewer. */
class Choice {
  readonly result: Vector;
  open: Frame;
  #rows: Indexes | undefined;

  constructor({ type }: Call, frame: Frame) {
    this.result = frame.space.constant(layoutOf(type), null, frame.rows);
    this.open = frame;
  }

  /** Settles the open rows whose byte is set. */
  take(bytes: number, valuesOf: (rows: Indexes) => Vector): void {
    const { space, rows } = this.open;
    const chosen = space.where(bytes, rows);
    if (chosen.count === 0) return;
    const inWhole = (some: Indexes): Indexes => (this.#rows ? space.within(this.#rows, some) : some);
    space.scatter(valuesOf(chosen), inWhole(chosen), this.result);
    const rest = space.where(bytes, rows, 0);
    [this.open, this.#rows] = [this.open.select(rest), inWhole(rest)];
  }

  finish(values: () => Vector): Vector {
    const { space, rows } = this.open;
    if (!this.#rows) return values();
    if (rows > 0) space.scatter(values(), this.#rows, this.result);
    return this.result;
  }
}

function chooseCase(call: Call, frame: Frame, evaluate: Evaluate): Vector {
  const [choice, { args }] = [new Choice(call, frame), call];
  for (let at = 0; at + 1 < args.length && choice.open.rows > 0; at += 2) {
    const { open } = choice;
    choice.take(frame.space.trueBytes(evaluate(args[at]!, open)), (rows) =>
      evaluate(args[at + 1]!, rows.count === open.rows ? open : open.select(rows)),
    );
  }
  return choice.finish(() => evaluate(args.at(-1)!, choice.open));
}

function chooseFirst(call: Call, frame: Frame, evaluate: Evaluate): Vector {
  const choice = new Choice(call, frame);
  for (const arg of call.args.slice(0, -1)) {
    if (choice.open.rows === 0) break;
    const values = evaluate(arg, choice.open);
    if (!values.valid) return choice.finish(() => values);
    choice.take(values.valid, (rows) => frame.space.gather(values, rows));
  }
  return choice.finish(() => evaluate(call.args.at(-1)!, choice.open));
}

export const LOGIC: Record<LogicOp, Operation> = {
  and: connective(false),
  or: connective(true),
  case: chooseCase,
  coalesce: chooseFirst,
  not: strict(({ args: [{ data }], count, valid, space }) =>
    space.booleans(space.combine(NOT, data, data, count), count, valid),
  ),
  isNull: strict(({ count, valid, space }) =>
    space.booleans(valid ? space.combine(NOT, valid, valid, count) : space.filled(count, 0), count),
  ),
  compare: strict(({ call, args: [left, right], count, valid, space }) =>
    space.booleans(compareVectors(call.detail as number, left, right, space), count, valid),
  ),

  same: strict(({ args: [left, right], count, valid, space }) => {
    const equal = compareVectors(EQUAL, left, right, space);
    if (!valid) return space.booleans(equal, count);
    const alike = space.combine(SAME, space.validBytes(left), space.validBytes(right), count);
    return space.booleans(space.combine(AND_NOT, alike, space.combine(AND_NOT, valid, equal, count), count), count);
  }),

  in: strict(({ call, args: [values], count, valid, space }) => {
    const list = call.detail as InValues;
    const set = remember(space.heap.lasting, list.id, () => {
      const table = new KeyTable(new KeyShape([values.layout], false), space.heap);
      space.scoped(() => table.add([vectorOfCells(call.args[0]!.type, list.values, space)], list.values.length, space));
      return table;
    }) as KeyTable;
    const found = space.take(count);
    space.kernels.markFound(set.find([values], count, space), count, found);
    return space.booleans(found, count, valid);
  }),

  fail({ detail, type }, { rows, space }) {
    if (rows > 0) throw invalidValue(detail as string);
    return space.blank(layoutOf(type), 0);
  },

  macro: (call, frame, evaluate) =>
    evaluate((call.detail as Lambda).body, new Frame(frame.rows, frame.space, (id) => evaluate(call.args[id]!, frame))),

  sortKey: strict(({ call, args, count, space }) => sortKeysOf(args, call.detail as Direction[], count, space)),
};

// What the implementations of an expression's operations have in common.
import { decodeUtf8, encodeUtf8 } from "../../base/bytes.ts";
import { type DataType, STRING } from "../../base/data-type.ts";
import { LakeError } from "../../base/lake-error.ts";
import type { Scalar } from "../../base/scalar.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import type { Frame } from "../../columns/vectors/frame.ts";
import { listsOf } from "../../columns/vectors/nested.ts";
import { layoutOf, type Vector } from "../../columns/vectors/vector.ts";
import type { Workspace } from "../../columns/vectors/workspace.ts";
import type { Call, Expr } from "../../expr/expression.ts";

export type Evaluate = (expr: Expr, frame: Frame) => Vector;
/** It evaluates the arguments that it needs, for the rows that need them. */
export type Operation = (call: Call, frame: Frame, evaluate: Evaluate) => Vector;

/** A call with its arguments' values. */
export interface Operands {
  readonly call: Call;
  readonly args: readonly [Vector, Vector, Vector, ...Vector[]];
  readonly count: number;
  /** Of a result that is null where any argument is. */
  readonly valid: number;
  readonly space: Workspace;
}

export function strict(compute: (operands: Operands) => Vector): Operation {
  return (call, frame, evaluate) => {
    const { rows: count, space } = frame;
    const args = call.args.map((arg) => evaluate(arg, frame)) as unknown as Operands["args"];
    const valid = args.reduce((all, arg) => space.bothValid(all, arg.valid, count), 0);
    return compute({ call, args, count, valid, space });
  };
}

export function invalidValue(reason: string): LakeError {
  return new LakeError("invalid-value", reason);
}

const SHOWN_CHARACTERS = 60;

export function quoted(text: string): string {
  return JSON.stringify(text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text);
}

/** Text is a string, and a list of text an array. */
type Cell = Scalar | string | readonly string[];

export function vectorOfCells(type: DataType, cells: readonly (Cell | null)[], space: Workspace): Vector {
  const { length: count } = cells;
  const valid = cells.includes(null) ? space.copyIn(Uint8Array.from(cells, (cell) => Number(cell !== null))) : 0;
  if (type.kind === "list") {
    const offsets = new Int32Array(count + 1);
    for (const [at, cell] of cells.entries()) offsets[at + 1] = offsets[at]! + ((cell as string[] | null)?.length ?? 0);
    const items = vectorOfCells(
      STRING,
      cells.flatMap((cell) => cell ?? []),
      space,
    );
    return listsOf(items, space.copyIn(new Uint8Array(offsets.buffer)), count, space, valid);
  }
  const vector = space.zeros(layoutOf(type), count, valid);
  if (vector.layout !== Layout.View) {
    for (let at = 0; at < count; at++) if (cells[at] !== null) space.write(vector, at, cells[at] as Scalar);
    return vector;
  }
  const parts = cells.map((cell) => (typeof cell === "string" ? encodeUtf8(cell) : (cell as Uint8Array | null)));
  let next = space.takeBytes(parts.reduce((size, part) => size + (part?.length ?? 0), 0));
  const { heap } = space;
  for (const [at, part] of parts.entries()) {
    if (!part) continue;
    heap.bytes.set(part, next);
    heap.setUint32(vector.data + at * 8, next);
    heap.setUint32(vector.data + at * 8 + 4, part.length);
    next += part.length;
  }
  return vector;
}

/** For what no kernel does. `compute` is called for each row whose arguments are all there, and may give null. */
export function mapValues(
  { call, args, count, valid, space }: Operands,
  compute: (...cells: never[]) => Cell | null,
): Vector {
  const readers = call.args.map(({ kind, type }, at) => {
    const read = (row: number): Cell =>
      type.kind === "string" ? decodeUtf8(space.read(args[at]!, row) as Uint8Array) : space.read(args[at]!, row);
    const fixed = kind === "constant" && count > 0 ? read(0) : undefined;
    return fixed === undefined ? read : () => fixed;
  });
  const cells = Array.from({ length: count }, (_, row) =>
    valid && !space.heap.bytes[valid + row] ? null : compute(...(readers.map((read) => read(row)) as never[])),
  );
  return vectorOfCells(call.type, cells, space);
}

/** `prepare` is called once for some thousands of rows. */
export function perValue(prepare: (call: Call) => Parameters<typeof mapValues>[1]): Operation {
  return strict((operands) => mapValues(operands, prepare(operands.call)));
}

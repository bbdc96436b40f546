// The operations on text that have kernels.
import type { Arena } from "../../columns/kernels/arena.ts";
import { Layout } from "../../columns/kernels/layout.ts";
import type { Vector } from "../../columns/vectors/vector.ts";
import type { TextOp } from "../../expr/expression.ts";
import { mapValues, type Operands, type Operation, strict } from "./operation.ts";

function into(layout: Layout, write: (operands: Operands, to: number) => void): Operation {
  return strict((operands) => {
    const result = operands.space.blank(layout, operands.count, operands.valid);
    write(operands, result.data);
    return result;
  });
}

/** As in DuckDB, a letter stays one letter, whatever stands beside it. */
function changeLetters(text: string, isUpper: boolean): string {
  return text.replace(/./gsu, (letter) => {
    const [first, second] = isUpper ? letter.toUpperCase() : letter.toLowerCase();
    return !second || !isUpper ? first! : letter === "ß" ? "ẞ" : letter;
  });
}

function changeCase(operands: Operands): Vector {
  const { call, args, space } = operands;
  const isUpper = call.detail === "upper";
  const { views, data, size } = space.joined(args[0]);
  if (space.kernels.flipCase(data, size, (isUpper ? "a" : "A").charCodeAt(0))) return views;
  return mapValues(operands, (text: string) => changeLetters(text, isUpper));
}

export function copyInPattern(tokens: readonly number[], arena: Arena): number {
  return arena.copyIn(new Uint8Array(Uint16Array.from(tokens).buffer));
}

export const TEXT: Record<TextOp, Operation> = {
  like: into(Layout.Byte, ({ call, args, count, space }, to) => {
    const tokens = call.detail as number[];
    space.kernels.likeTexts(args[0].data, count, copyInPattern(tokens, space), tokens.length, to);
  }),
  length: into(Layout.Long, ({ call, args, count, space }, to) =>
    space.kernels.textLengths(args[0].data, count, call.detail === "bytes", to),
  ),
  substring: into(Layout.View, ({ args: [text, start, length], count, space }, to) =>
    space.kernels.sliceTexts(text.data, start.data, length.data, count, to),
  ),
  position: into(Layout.Long, ({ args: [text, part], count, space }, to) =>
    space.kernels.findTexts(text.data, part.data, count, to),
  ),
  trimSpaces: into(Layout.View, ({ call: { detail }, args, count, space }, to) =>
    space.kernels.trimSpaces(args[0].data, count, detail !== "end", detail !== "start", to),
  ),
  changeCase: strict(changeCase),
  concat: strict(({ args, count, valid, space }) =>
    space.concatenate(
      count,
      (writes, to) =>
        args.reduce((size, { data }) => size + space.kernels.appendViews(0, data, valid, count, writes, to), 0),
      valid,
    ),
  ),
};

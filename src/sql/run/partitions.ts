// Dealing rows into parts that each fit one job.
import { compareBytes } from "../../base/bytes.ts";
import { MIB } from "../../base/limits.ts";
import { bytesIn, type Piece } from "../../engine/query/exchange.ts";
import type { Split, StepKind } from "../../engine/query/pipeline.ts";
import type { Branch, Stages, Stream } from "../../engine/query/stages.ts";
import type { ColumnRef, Expr } from "../../expr/expression.ts";
import { streamOfBranch, withSteps } from "./execution.ts";

const [LEAST_PARTS, MOST_PARTS] = [16, 256];
/** A part that is this share of what it was dealt from has mostly one key, and dealing it again will not help. */
export const STUCK = 0.9;
const LOOSE = -1;

/** The rows of an exchange, and the part of the plan that moving them counts toward. */
export interface Held {
  readonly columns: readonly ColumnRef[];
  readonly node: number;
}

export function partCount(bytes: number, partBytes: number, least = LEAST_PARTS): number {
  return Math.max(least, Math.min(MOST_PARTS, Math.ceil((bytes * 2) / partBytes)));
}

export function reread(stages: Stages, held: Held, pieces: readonly Piece[], areKept = false): Branch {
  return stages.branchOfPieces(
    held,
    pieces.map((piece) => [piece]),
    areKept,
  );
}

/** So few bytes are worked on sooner in one job than they could be shared out. */
function isSmall({ allowance }: Stages, pieces: readonly Piece[]): boolean {
  return bytesIn(pieces) <= Math.min(allowance.step, MIB);
}

export interface Grouping extends Held {
  readonly keys: readonly Expr[];
  /** Shrinks rows with equal keys, where that can be done to some of them. */
  readonly reduce?: StepKind | undefined;
}

/**
 * Gives lists of parts. Rows with equal keys are in one part, which fits a job unless one key alone does not. A list is
 * good until the next is asked for.
 */
export async function* hashedParts(
  stages: Stages,
  stream: Stream,
  grouping: Grouping,
  likelyBytes: number,
  seed = 1,
): AsyncGenerator<Piece[][]> {
  const [{ columns, keys, node, reduce }, { step }] = [grouping, stages.allowance];
  const split: Split = { by: "hash", keys, parts: partCount(likelyBytes, step), seed, exact: seed > 1 };
  const exchange = await stages.collect(stream, { columns, split });
  try {
    if (isSmall(stages, exchange.pieces)) return yield [exchange.pieces];
    const loose = exchange.parts.get(LOOSE) ?? [];
    exchange.parts.delete(LOOSE);
    await stages.collect(
      streamOfBranch(reread(stages, grouping, loose)),
      { columns, split: { ...split, exact: true } },
      exchange,
    );
    const parts = [...exchange.parts].sort(([a], [b]) => a - b).map(([, pieces]) => pieces);
    const isTooLarge = (part: Piece[]): boolean =>
      bytesIn(part) > step && (seed === 1 || bytesIn(part) < likelyBytes * STUCK);
    yield parts.filter((part) => !isTooLarge(part));
    for (const part of parts.filter(isTooLarge)) {
      const again = withSteps(reread(stages, grouping, part), node, reduce ? [reduce] : [], false);
      yield* hashedParts(stages, streamOfBranch(again), grouping, bytesIn(part), seed + 1);
    }
  } finally {
    exchange.close();
  }
}

/** Stretches of rows in the order of a key. One either fits a job or has one key throughout, and so `isSorted`. */
export async function* rangedParts(
  stages: Stages,
  pieces: Piece[],
  held: Held,
  key: ColumnRef,
): AsyncGenerator<{ parts: Piece[][]; isSorted: boolean }> {
  const [{ step }, bytes] = [stages.allowance, bytesIn(pieces)];
  const [{ threads }, samples] = [stages.options, pieces.flatMap((piece) => piece.samples)];
  if (isSmall(stages, pieces) || (threads === 1 && bytes <= step) || samples.length < 2)
    return yield { parts: [pieces], isSorted: false };
  const count = partCount(bytes, step, threads * 4);
  const stride = Math.ceil(samples.length / (count * 32));
  const sorted = samples.filter((_, at) => at % stride === 0).sort(compareBytes);
  const picked = Array.from({ length: count - 1 }, (_, at) => sorted[Math.floor(((at + 1) * sorted.length) / count)]!);
  const bounds = picked.filter((bound, at) => at === 0 || compareBytes(bound, picked[at - 1]!) !== 0);
  const exchange = await stages.collect(streamOfBranch(reread(stages, held, pieces)), {
    columns: held.columns,
    split: { by: "range", key, bounds },
    sampled: key,
  });
  try {
    let waiting: Piece[][] = [];
    for (const [number, part] of [...exchange.parts].sort(([a], [b]) => a - b)) {
      if (bytesIn(part) <= step) {
        waiting.push(part);
        continue;
      }
      yield { parts: waiting, isSorted: false };
      waiting = [];
      if (number % 2 === 1) yield { parts: part.map((piece) => [piece]), isSorted: true };
      else yield* rangedParts(stages, part, held, key);
    }
    yield { parts: waiting, isSorted: false };
  } finally {
    exchange.close();
  }
}

// The formats of strftime and strptime.
import { floorDivide } from "../../base/scalar.ts";
import { fromEpochDay, parseTimestamp, toEpochDay } from "../../base/temporal.ts";
import { MICROS } from "../../expr/interval.ts";
import { invalidValue, quoted } from "./operation.ts";

const MONTHS = "January February March April May June July August September October November December".split(" ");
const DAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const SHORTHANDS: Readonly<Record<string, string>> = { "%F": "%Y-%m-%d", "%T": "%H:%M:%S" };
/** Of the fields that are numbers. */
const DIGITS: Readonly<Record<string, number>> = {
  Y: 4,
  y: 2,
  m: 2,
  d: 2,
  H: 2,
  I: 2,
  M: 2,
  S: 2,
  f: 6,
  g: 3,
  j: 3,
  u: 1,
  w: 1,
};
const WORDS: Readonly<Record<string, RegExp>> = {
  a: /^[a-z]{3}/i,
  b: /^[a-z]{3}/i,
  A: /^[a-z]+/i,
  B: /^[a-z]+/i,
  p: /^[ap]m/i,
  z: /^(Z|[+-]\d\d(:?\d\d)?)/,
};

/** Literal text and fields in turn. */
function piecesOf(format: string): string[] {
  const pieces = format.replace(/%./g, (field) => SHORTHANDS[field] ?? field).split(/%(-?.?)/s);
  const unknown = pieces.find(
    (piece, at) => at % 2 === 1 && piece !== "%" && !Object.hasOwn({ ...DIGITS, ...WORDS }, piece.replace("-", "")),
  );
  if (unknown !== undefined) throw invalidValue(`the format ${quoted(format)} has the unknown field %${unknown}`);
  return pieces;
}

/** Remembers the last format, which is mostly the only one. */
function withPieces<A, R>(use: (value: A, pieces: readonly string[]) => R): (value: A, format: string) => R {
  let last = { format: "", pieces: [""] };
  return (value, format) => {
    if (format !== last.format) last = { format, pieces: piecesOf(format) };
    return use(value, last.pieces);
  };
}

export const strftime = withPieces((micros: bigint, pieces): string => {
  const day = Number(floorDivide(micros, MICROS.day));
  const time = Number(micros - BigInt(day) * MICROS.day);
  const [[Y, m, d], w, H] = [fromEpochDay(day), (((day + 4) % 7) + 7) % 7, Math.floor(time / 3.6e9)];
  const fields: Record<string, number | string> = {
    Y,
    m,
    d,
    H,
    w,
    y: Math.abs(Y) % 100,
    I: H % 12 || 12,
    M: Math.floor(time / 6e7) % 60,
    S: Math.floor(time / 1e6) % 60,
    f: time % 1e6,
    g: Math.floor(time / 1000) % 1000,
    j: day - toEpochDay(Y, 1, 1) + 1,
    u: w || 7,
    A: DAYS[w]!,
    a: DAYS[w]!.slice(0, 3),
    B: MONTHS[m - 1]!,
    b: MONTHS[m - 1]!.slice(0, 3),
    p: H < 12 ? "AM" : "PM",
    z: "+00",
    "%": "%",
  };
  return pieces
    .map((piece, at) => (at % 2 === 0 ? piece : String(fields[piece.at(-1)!]).padStart(DIGITS[piece] ?? 0, "0")))
    .join("");
});

function readFields(text: string, pieces: readonly string[]): Record<string, string> | undefined {
  const found: Record<string, string> = {};
  let rest = text.trim();
  for (const [at, piece] of pieces.entries()) {
    const name = at % 2 === 1 && piece !== "%" ? piece.at(-1)! : undefined;
    const taken = name
      ? (WORDS[name] ?? /^\d+/).exec(rest)?.[0].slice(0, DIGITS[name])
      : rest.startsWith(piece)
        ? piece
        : undefined;
    if (taken === undefined) return undefined;
    if (name) found[name] = taken;
    rest = rest.slice(taken.length);
  }
  return rest === "" ? found : undefined;
}

/** `undefined` if the text does not have the format. */
export const strptime = withPieces((text: string, pieces): bigint | undefined => {
  const fields = readFields(text, pieces);
  if (!fields) return undefined;
  const {
    Y = "1900",
    y,
    b,
    B = b,
    d = "1",
    j = "1",
    H = "0",
    I,
    p = "am",
    M = "0",
    S = "0",
    g = "0",
    f = g,
    z = "",
  } = fields;
  const year = y === undefined ? Y.padStart(4, "0") : Number(y) + (Number(y) < 69 ? 2000 : 1900);
  const month =
    B === undefined
      ? (fields.m ?? 1)
      : MONTHS.findIndex((name) => (b ? name.slice(0, 3) : name).toLowerCase() === B.toLowerCase()) + 1;
  const hour = I === undefined ? H : Number(I) > 12 ? 24 : (Number(I) % 12) + (p.toLowerCase() === "pm" ? 12 : 0);
  const nanos = parseTimestamp(`${year}-${month}-${d} ${hour}:${M.padStart(2, "0")}:${S.padStart(2, "0")}.${f}${z}`);
  return nanos === undefined ? undefined : nanos / 1000n + (BigInt(j) - 1n) * MICROS.day;
});

// A function is a row of a table. The same rows bind calls, complete names in the shell, and make the manual's reference.
import {
  BOOLEAN,
  DATE,
  type DataType,
  DOUBLE,
  INT,
  isInterval,
  isVariant,
  LONG,
  STRING,
  TIMESTAMP,
  typeName,
} from "../../base/data-type.ts";
import { cast, coerce, isTextLiteral, textOf } from "../coerce.ts";
import { BindError, call, type Expr } from "../expression.ts";
import { isInstant, isNumber } from "../types.ts";

export interface FunctionRow<Bind = (args: Expr[], now: bigint) => Expr> {
  /** Its name and then its other names, with spaces between them. */
  readonly names: string;
  /** Such as `text, integer?`. Each ends with a word of `PARAMETERS`; `?` makes it optional, and `...` repeats it. */
  readonly takes: string;
  readonly gives: string;
  readonly bind: Bind;
}

const isUntyped = (value: Expr): boolean => value.type.kind === "null" || isTextLiteral(value);

/** Takes a value as it is, if it is of the right kind. */
function either(accepts: (type: DataType) => boolean, fallback?: DataType): (value: Expr) => Expr {
  return (value) => {
    if (accepts(value.type)) return value;
    if (fallback && isUntyped(value)) return cast(value, fallback);
    throw new BindError(typeName(value.type));
  };
}

const PARAMETERS: Readonly<Record<string, (value: Expr) => Expr>> = {
  value: (value) => value,
  text: (value) => coerce(value, STRING),
  boolean: (value) => coerce(value, BOOLEAN),
  integer: (value) =>
    coerce(value, LONG, (type) => type.kind === "integer" || (type.kind === "decimal" && type.scale === 0)),
  double: (value) => coerce(value, DOUBLE, isNumber),
  number: either(isNumber, INT),
  date: (value) => coerce(value, DATE, isInstant),
  timestamp: either(isInstant, TIMESTAMP),
  time: either((type) => isInstant(type) || type.kind === "time" || isInterval(type), TIMESTAMP),
  list: either(({ kind }) => kind === "list"),
  map: either(({ kind }) => kind === "map"),
  json: (value) => (isVariant(value.type) ? call("toJson", STRING, [value]) : coerce(value, STRING)),
};

/** The arguments, each cast to what the function takes. */
export function argumentsFor(name: string, { takes }: FunctionRow<unknown>, args: readonly Expr[]): Expr[] {
  const parameters = takes ? takes.split(", ") : [];
  const least = parameters.filter((parameter) => !parameter.includes("?")).length;
  try {
    if (args.length < least || (args.length > parameters.length && !takes.endsWith("..."))) throw new BindError(name);
    return args.map((arg, at) => PARAMETERS[/(\w+)\W*$/.exec(parameters[at] ?? takes)![1]!]!(arg));
  } catch (error) {
    if (!(error instanceof BindError)) throw error;
    throw new BindError(
      `${name} takes (${takes}), but was given (${args.map(({ type }) => typeName(type)).join(", ")})`,
    );
  }
}

export function byName<Row extends FunctionRow<unknown>>(rows: readonly Row[]): Map<string, Row> {
  return new Map(rows.flatMap((row) => row.names.split(" ").map((name) => [name, row] as const)));
}

export function knownText(value: Expr, what: string): string {
  const text = textOf(value);
  if (text === undefined) throw new BindError(`${what} must be written out as text`);
  return text;
}
